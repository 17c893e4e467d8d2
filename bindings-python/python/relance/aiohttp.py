"""aiohttp, retrying. Needs the `aiohttp` extra."""

from __future__ import annotations

import asyncio
import copy
import functools
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp.base_protocol import BaseProtocol

from ._call import loops, nesting
from ._call.policy import Policy
from ._http import exchange
from ._http.bodies import Replay, keep
from ._http.held import CUT, START, Held
from ._http.rules import Rules
from ._native import IDEMPOTENCY_KEY
from ._observe.records import ATTRIBUTE

__all__ = ["ClientSession"]

#: When the `ClientTimeout.total` of the request that is being made ends.
_ENDS_AT: ContextVar[float | None] = ContextVar("relance.total")


def _payloads(body: Any) -> Iterator[Any]:
    if isinstance(body, aiohttp.MultipartWriter):
        for part, _, _ in body:
            yield from _payloads(part)
    elif isinstance(body, aiohttp.Payload):
        yield body


def _is_bytes(body: Any) -> bool:
    return not body or (isinstance(body, aiohttp.BytesPayload) and type(body._value) is bytes)


def _mark_error(raise_for_status: Callable[[], None], info: object) -> None:
    """aiohttp's error does not keep its response, where `retry_info` would look."""
    try:
        raise_for_status()
    except aiohttp.ClientResponseError as error:
        vars(error)[ATTRIBUTE] = info
        raise


class _Exchange(exchange.AsyncExchange):
    _start = b""

    async def complete(self, step: Any) -> Any:
        if (ends_at := _ENDS_AT.get()) is not None:
            self.end_within(ends_at - time.monotonic())
        response = await super().complete(step)
        if response is self.result and self.stake():
            response.content.on_eof(nesting.stake(self.around, self.stake()))
        if (info := vars(response).get(ATTRIBUTE)) is not None:
            own = response.raise_for_status
            response.raise_for_status = functools.partial(_mark_error, own, info)
        return response

    def origin(self) -> str:
        url = self.request.url
        return exchange.origin(url.scheme, url.host or "", url.port)

    @staticmethod
    def status_of(response: Any) -> int:
        return int(response.status)

    def status_error(self, response: Any) -> Exception:
        """`raise_for_status` would release the response."""
        error = aiohttp.ClientResponseError(
            response.request_info,
            response.history,
            status=response.status,
            message=response.reason,
            headers=response.headers,
        )
        vars(error)[ATTRIBUTE] = vars(response).get(ATTRIBUTE)
        return error

    def keep_bodies(self) -> list[Replay | None]:
        self.payloads = list(_payloads(self.request.body))
        known = (aiohttp.BytesPayload, aiohttp.IOBasePayload)
        for payload in self.payloads:
            # A payload that was sent before goes back to where it started, not where it is.
            if getattr(payload, "_start_position", None) is not None:
                payload._set_or_restore_start_position()
        return [keep(it._value) if isinstance(it, known) else None for it in self.payloads]

    def own_headers(self) -> Any:
        return self.request.headers

    def may_send_twice(self) -> bool:
        return _is_bytes(self.request.body)

    def hide_key(self, response: Any) -> None:
        del self.request.headers[IDEMPOTENCY_KEY]

    async def transmit(self) -> Any:
        request = self.request
        if self.attempt > 1 and _is_bytes(request.body):
            # A hedge's original is still using its writer.
            request = copy.copy(request)
            vars(request).pop("_ClientRequest__writer", None)
        elif parts := self.rewound():
            await self.request.close()  # Its writer may still be sending the last attempt's body.
            for payload, part in zip(self.payloads, parts, strict=True):
                payload._value = part
        with loops.within(self.time_limit()):
            return await self.send(request)

    async def hold(self, seconds: float | None, is_cut: bool) -> None:
        response, held = self.result, Held(is_cut)
        try:
            with loops.within(seconds):
                while chunk := await response.content.readany():
                    held.add(chunk)
        except Exception as error:
            is_ours = is_cut and type(error) is TimeoutError
            held.error = aiohttp.ClientPayloadError(CUT) if is_ours else error
        body, loop = b"".join(held.chunks), asyncio.get_running_loop()
        self._start = body[:START]
        response.content = aiohttp.StreamReader(BaseProtocol(loop), len(body) + 1, loop=loop)
        if held.error is None:
            response.content.feed_data(body)
            response.content.feed_eof()
        else:
            response.content.set_exception(held.error)
            response.close()

    def body_start(self) -> bytes:
        return self._start

    async def discard(self, result: Any) -> None:
        if result is not None:
            result.close()


def _middleware(rules: Rules, request: Any, handler: Any) -> Any:
    return exchange.relay_async(_Exchange, rules, handler, None, request, _is_bytes(request.body))


with warnings.catch_warnings():
    # Only a subclass can keep retrying when a request brings middlewares of its own.
    warnings.filterwarnings("ignore", "Inheritance class", DeprecationWarning)

    class ClientSession(aiohttp.ClientSession):
        """An `aiohttp.ClientSession` that retries, inside all of the user's middlewares."""

        ATTRS = aiohttp.ClientSession.ATTRS | {"_rules"}

        def __init__(
            self,
            *args: Any,
            retry: Policy | None = None,
            statuses: Iterable[int] | None = None,
            idempotency_key: bool = False,
            budget_key: str | Callable[[Any], object] | None = None,
            **options: Any,
        ) -> None:
            self._rules = Rules(retry, statuses, idempotency_key, budget_key)
            self._rules.plan.require_async()
            super().__init__(*args, **options)
            # aiohttp's own resend would run all our attempts a second time.
            self._retry_connection = False

        @property
        def retry(self) -> Policy:
            return self._rules.policy

        async def _request(self, *args: Any, **options: Any) -> aiohttp.ClientResponse:
            timeout = options.get("timeout", aiohttp.helpers.sentinel)
            timeout = self.timeout if timeout is aiohttp.helpers.sentinel else timeout
            total: Any = getattr(timeout, "total", timeout)
            ends_at = time.monotonic() + total if total and total > 0 else None
            own = options.get("middlewares")
            ours = functools.partial(_middleware, self._rules)
            options["middlewares"] = (*((self._middlewares or ()) if own is None else own), ours)
            token = _ENDS_AT.set(ends_at)
            try:
                return await super()._request(*args, **options)
            finally:
                nesting.reset(token)
