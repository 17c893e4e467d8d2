"""requests, retrying. Needs the `requests` extra."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable, Iterable
from typing import Any

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter
from urllib3.util import parse_url

from ._call.policy import Policy
from ._http import exchange
from ._http.bodies import Replay, keep
from ._http.drain import Drain
from ._http.exchange import Rules

__all__ = ["Adapter", "Session"]

_FIRST_REDIRECT_STATUS = 300


class _DrainedFile(io.RawIOBase):
    def __init__(self, drain: Drain) -> None:
        self._drain = drain
        self._chunks = iter(drain)
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or next(self._chunks, b"")
        size = min(len(rest), len(buffer))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

    def close(self) -> None:
        self._drain.close()
        super().close()


class _Limit:
    """Lowers the user's timeout to `seconds`, until the headers have come."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __call__(self, own: Any) -> Any:
        if not isinstance(own, urllib3.Timeout):
            connect, read = own if isinstance(own, tuple) else (own, own)
            own = urllib3.Timeout(connect=connect, read=read)
        self._own, lowered = own.clone(), own.clone()
        total = own.total if isinstance(own.total, int | float) else self._seconds
        lowered.total = min(total, self._seconds)
        return lowered

    def lift(self, response: requests.Response) -> None:
        shutdown = getattr(response.raw, "_sock_shutdown", None)
        if shutdown is not None and shutdown.__self__.fileno() >= 0:
            self._own.start_connect()
            shutdown.__self__.settimeout(self._own.read_timeout)


class _Exchange(exchange.BlockingExchange):
    def origin(self) -> str:
        try:
            url = parse_url(self.request.url)
        except ValueError:
            return ""
        return exchange.origin(url.scheme or "", (url.host or "").strip("[]"), url.port)

    def keep_bodies(self) -> list[Replay | None]:
        return [keep(self.request.body)]

    def own_headers(self) -> Any:
        self.request = self.request.copy()
        return self.request.headers

    def transmit(self) -> Any:
        request = self.request
        if (parts := self.rewound()) and parts[0] is not request.body:
            request = request.copy()
            request.body = parts[0]
        if (seconds := self.socket_timeout()) is None:
            return self.send(request)
        limit = _Limit(seconds)
        response = self.send(request, limit)
        limit.lift(response)
        return response

    def drain(self) -> None:
        raw: Any = self.response.raw
        if not isinstance(raw, urllib3.HTTPResponse) or raw.closed or raw.tell():
            return
        self.response.raw = _drained(raw)


def _drained(raw: Any) -> urllib3.HTTPResponse:
    # urllib3 would free the connection in mid-read, where Drain cannot guard it.
    release_conn, raw.release_conn = raw.release_conn, lambda: None

    def release() -> None:
        if not raw.closed:
            raw.close()
        release_conn()

    chunks = iter(functools.partial(raw.read1, io.DEFAULT_BUFFER_SIZE, decode_content=False), b"")
    drained = urllib3.HTTPResponse(
        io.BufferedReader(_DrainedFile(Drain(chunks, release, raw.shutdown))),
        raw.headers,
        raw.status,
        raw.version,
        reason=raw.reason,
        preload_content=False,
        decode_content=False,
        enforce_content_length=False,
    )
    # requests takes cookies from here, and urllib3 would close the real one behind Drain's back.
    original = raw._original_response
    drained._original_response = original and _Cookies(original.msg)  # type: ignore[assignment]
    return drained


class _Cookies:
    def __init__(self, headers: object) -> None:
        self.msg = headers

    def close(self) -> None:
        pass

    def isclosed(self) -> bool:
        return False


def _read(response: requests.Response) -> None:
    """An error's body waits for the backoff, and requests forgives a redirect's being broken."""
    if response.status_code < _FIRST_REDIRECT_STATUS:
        _ = response.content


def _relay(rules: Rules, send: Callable[..., Any], request: Any, stream: bool) -> Any:
    is_bytes = request.body is None or type(request.body) in (bytes, str)
    return exchange.relay(_Exchange, rules, send, None if stream else _read, request, is_bytes)


class Adapter(HTTPAdapter):
    """An `HTTPAdapter` that retries, for a session that is made elsewhere."""

    __attrs__ = [*HTTPAdapter.__attrs__, "_rules"]  # noqa: RUF012

    def __init__(
        self,
        *,
        retry: Policy | None = None,
        statuses: Iterable[int] | None = None,
        idempotency_key: bool = False,
        budget_key: str | Callable[[Any], object] | None = None,
        **options: Any,
    ) -> None:
        self._rules = Rules(retry, statuses, idempotency_key, budget_key)
        self._rules.plan.require_blocking()
        super().__init__(**options)

    @property
    def retry(self) -> Policy:
        return self._rules.policy

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: Any = True,
        cert: Any = None,
        proxies: Any = None,
    ) -> requests.Response:
        once = super().send

        def send(request: Any, limit: _Limit | None = None) -> requests.Response:
            own = limit(timeout) if limit else timeout
            return once(
                request, stream=stream, timeout=own, verify=verify, cert=cert, proxies=proxies
            )

        response: requests.Response = _relay(self._rules, send, request, stream)
        return response


class _Mounted:
    """Retries over an adapter that the user has mounted, and is otherwise that adapter."""

    def __init__(self, adapter: BaseAdapter, rules: Rules) -> None:
        vars(self).update(_adapter=adapter, _rules=rules)

    def send(self, request: requests.PreparedRequest, timeout: Any = None, **options: Any) -> Any:
        def send(request: Any, limit: _Limit | None = None) -> Any:
            return self._adapter.send(
                request, timeout=limit(timeout) if limit else timeout, **options
            )

        return _relay(self._rules, send, request, options.get("stream", False))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._adapter, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._adapter, name, value)


class Session(requests.Session):
    """A `requests.Session` that retries, also through adapters that are mounted later."""

    __attrs__ = [*requests.Session.__attrs__, "_rules"]  # noqa: RUF012

    def __init__(
        self,
        *,
        retry: Policy | None = None,
        statuses: Iterable[int] | None = None,
        idempotency_key: bool = False,
        budget_key: str | Callable[[Any], object] | None = None,
    ) -> None:
        super().__init__()
        adapter = Adapter(
            retry=retry, statuses=statuses, idempotency_key=idempotency_key, budget_key=budget_key
        )
        self._rules = adapter._rules
        for prefix in list(self.adapters):
            self.mount(prefix, adapter)

    @property
    def retry(self) -> Policy:
        return self._rules.policy

    def get_adapter(self, url: str) -> Any:
        adapter = super().get_adapter(url)
        return adapter if isinstance(adapter, Adapter) else _Mounted(adapter, self._rules)
