"""requests, retrying. Needs the `requests` extra."""

import copy
from typing import Any, Unpack

import requests
from requests.adapters import BaseAdapter, HTTPAdapter

from ._call.plan import Plan
from ._http.library_options import AdapterOptions
from ._http.requests_exchange import JAR, SIGNED, Sender, relay
from ._http.rules import ClientOptions, Retrying, Rules

__all__ = ["Adapter", "Session"]


class _Blocking(Retrying):
    def _check(self, plan: Plan) -> None:
        plan.require_blocking()


class Adapter(_Blocking, HTTPAdapter):
    """An `HTTPAdapter` that retries, for a session that is made elsewhere."""

    __attrs__ = [*HTTPAdapter.__attrs__, "_rules"]  # noqa: RUF012

    def __init__(self, *args: Any, **options: Unpack[AdapterOptions]) -> None:
        self._rules = Rules.taken_from(options)
        self._check(self._rules.plan)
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
        adapter = Adapter(**options)
        self._rules = adapter._rules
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
        try:
            return super().send(request, **options)
        finally:
            JAR.reset(token)
