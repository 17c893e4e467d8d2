"""aiohttp, retrying. Needs the `aiohttp` extra."""

import functools
import time
import warnings
from types import SimpleNamespace
from typing import Any, Unpack

import aiohttp
from multidict import CIMultiDict

from ._call import nesting
from ._call.plan import Plan
from ._http.aiohttp_exchange import ENDS_AT, innermost, relay
from ._http.download import aiohttp as transfers
from ._http.download.file import Destination, File, OnProgress
from ._http.library_options import AiohttpOptions
from ._http.rules import Retrying, Rules

__all__ = ["ClientSession"]

with warnings.catch_warnings():
    # Only a subclass can keep retrying when a request brings middlewares of its own.
    warnings.filterwarnings("ignore", "Inheritance class", DeprecationWarning)

    class ClientSession(Retrying, aiohttp.ClientSession):
        """An `aiohttp.ClientSession` that retries. The user's middlewares see each attempt."""

        ATTRS = aiohttp.ClientSession.ATTRS | {"_rules"}

        def __init__(self, base_url: Any = None, **options: Unpack[AiohttpOptions]) -> None:
            self._rules = Rules.taken_from(options)
            self._check(self._rules.plan)
            others: dict[str, Any] = {"response_class": transfers.Response, **options}
            super().__init__(base_url, **others)
            # aiohttp's own resend would run all our attempts a second time.
            self._retry_connection = False

        def _check(self, plan: Plan) -> None:
            plan.require_async()

        async def _request(
            self, method: str, str_or_url: Any, **options: Any
        ) -> aiohttp.ClientResponse:
            timeout = options.get("timeout", aiohttp.helpers.sentinel)
            timeout = self.timeout if timeout is aiohttp.helpers.sentinel else timeout
            total: Any = getattr(timeout, "total", timeout)
            send: Any = functools.partial(super()._request, method, str_or_url, **options)
            token = ENDS_AT.set(time.monotonic() + total if total and total > 0 else None)
            try:
                if hasattr(aiohttp.ClientSession._request, "mock"):
                    return await self._request_of_mock(method, str_or_url, options, send)
                own = options.get("middlewares")
                own = (self._middlewares or ()) if own is None else own
                ours = functools.partial(relay, self._rules, bool(own))
                chain = (ours, *own, innermost) if own else (ours,)
                response: aiohttp.ClientResponse = await send(middlewares=chain)
                if not response.content.is_eof() and method.upper() == "GET":
                    self._offer_resume(send, options, response)
                return response
            finally:
                nesting.reset(token)

        def _offer_resume(self, send: Any, options: dict[str, Any], response: Any) -> None:
            if options.get("data") is not None or options.get("json") is not None:
                return
            if options.get("auto_decompress") is None:
                options = options | {"auto_decompress": self.auto_decompress}
            rules = self._rules.current()
            resume = functools.partial(transfers.resume, rules, send, options, ENDS_AT.get())
            if rules.resume:
                resume(response)
            elif isinstance(response, transfers.Response):
                response.resume = resume

        async def download(
            self,
            url: Any,
            path: Destination,
            *,
            sha256: str | None = None,
            on_progress: OnProgress | None = None,
            **options: Any,
        ) -> None:
            """Saves `url` as `path`, which is not touched unless the whole file is right.

            `on_progress` gets the bytes so far, and any total. `options` are those of `get`.
            """
            send = functools.partial(super()._request, "GET", url)
            file = File(path, sha256, on_progress)
            options["headers"] = headers = CIMultiDict[str](options.get("headers") or {})
            if "Range" in self.headers:
                headers.setdefault("Range", self.headers["Range"])
            await transfers.save(self._rules, send, self._build_url(url), file, options)

        async def _request_of_mock(
            self, method: str, url: Any, options: dict[str, Any], send: Any
        ) -> aiohttp.ClientResponse:
            """aioresponses replaces the method that runs the middlewares."""
            headers = self._prepare_headers(options.get("headers"))
            request = SimpleNamespace(
                method=method.upper(),
                url=self._build_url(url),
                headers=headers,
                body=b"",
                session=self,
            )
            response: aiohttp.ClientResponse = await relay(
                self._rules, True, request, lambda _: send()
            )
            return response
