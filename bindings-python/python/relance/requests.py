"""requests, retrying. Needs the `requests` extra."""

import copy
from typing import Any, Unpack

import requests
from requests.adapters import BaseAdapter, HTTPAdapter

from ._call.plan import Plan
from ._http.download import requests as transfers
from ._http.download.file import Destination, File, OnProgress
from ._http.library_options import AdapterOptions
from ._http.requests_exchange import JAR, SIGNED, Sender, relay
from ._http.rules import ClientOptions, Retrying, Rules
from ._http.transfer.body import Once

__all__ = ["Adapter", "Session"]


class _Hop:
    """As `stream` it is true, and shows `send` that a redirect has led back to it."""


class _Blocking(Retrying):
    def _check(self, plan: Plan) -> None:
        plan.require_blocking()


class Adapter(_Blocking, HTTPAdapter):
    """An `HTTPAdapter` that retries, for a session that is made elsewhere."""

    __attrs__ = [*HTTPAdapter.__attrs__, "_rules"]  # noqa: RUF012

    def __init__(self, *args: Any, **options: Unpack[AdapterOptions]) -> None:
        self._rules = Rules.taken_from(options)
        self._check(self._rules.plan)
        self._rules.refuse_resume("an adapter", "Session")
        others: dict[str, Any] = dict(options)
        super().__init__(*args, **others)

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: Any = True,
        cert: Any = None,
        proxies: Any = None,
    ) -> requests.Response:
        options = dict(stream=stream, timeout=timeout, verify=verify, cert=cert, proxies=proxies)  # noqa: C408
        response: requests.Response = relay(
            self._rules, Sender(self, super().send, options), request
        )
        return response


class _Mounted:
    """Retries over an adapter that the user has mounted, and is otherwise that adapter."""

    def __init__(self, adapter: BaseAdapter, rules: Rules) -> None:
        vars(self).update(_adapter=adapter, _rules=rules)

    def send(self, request: requests.PreparedRequest, **options: Any) -> Any:
        return relay(self._rules, Sender(self._adapter, self._adapter.send, options), request)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._adapter, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._adapter, name, value)


class Session(_Blocking, requests.Session):
    """A `requests.Session` that retries, also through adapters that are mounted later."""

    __attrs__ = [*requests.Session.__attrs__, "_rules"]  # noqa: RUF012

    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        super().__init__()
        adapter = Adapter()
        self._rules = adapter._rules = Rules(**options)
        self._check(self._rules.plan)
        for prefix in list(self.adapters):
            self.mount(prefix, adapter)

    def _retrying(self, adapter: Any) -> Any:
        return (
            adapter if isinstance(adapter, Adapter | _Mounted) else _Mounted(adapter, self._rules)
        )

    def get_adapter(self, url: str) -> Any:
        return self._retrying(super().get_adapter(url))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "get_adapter":  # As requests-mock does.
            super().__setattr__(name, lambda url: self._retrying(value(url)))
        else:
            super().__setattr__(name, value)

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        if not callable(auth := self.auth if request.auth is None else request.auth):
            return super().prepare_request(request)
        unsigned = []

        def sign(prepared: requests.PreparedRequest) -> Any:
            unsigned.append(prepared.copy())
            return auth(prepared)

        request = copy.copy(request)
        request.auth = sign
        prepared = super().prepare_request(request)
        SIGNED[prepared] = auth, unsigned[0], prepared.copy()
        return prepared

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        token = JAR.set(self.cookies)
        stream = options.get("stream", self.stream)
        resumes = stream and stream not in (Once, _Hop) and self._rules.current().resume
        try:
            response = super().send(request, **options | {"stream": _Hop} if resumes else options)
        finally:
            JAR.reset(token)
        if resumes:
            transfers.resume(self, request, response, options)
        return response

    def download(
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
        transfers.save(self, url, File(path, sha256, on_progress), options)
