"""requests, retrying. Needs the `requests` extra."""

from __future__ import annotations

import functools
import io
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter
from urllib3.exceptions import ProtocolError, ReadTimeoutError
from urllib3.util import parse_url

from ._call.policy import Policy
from ._http import exchange
from ._http.bodies import Replay, keep
from ._http.held import CUT, START, Held
from ._http.rules import Rules

__all__ = ["Adapter", "Session"]

_FIRST_REDIRECT_STATUS = 300


class _HeldFile(io.RawIOBase):
    def __init__(self, held: Held) -> None:
        self._chunks, self._rest = iter(held), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or next(self._chunks, b"")
        size = min(len(rest), len(buffer))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _socket_file(response: requests.Response) -> Any:
    """What reads the response's socket, while that is open."""
    file = getattr(getattr(getattr(response.raw, "_fp", None), "fp", None), "raw", None)
    return file if isinstance(file, socket.SocketIO) else None


def _read_until(ends_at: float, file: Any, own: float | None, buffer: Any) -> int | None:
    if (left := ends_at - time.monotonic()) <= 0:
        raise TimeoutError
    file._sock.settimeout(left if own is None else min(own, left))
    return socket.SocketIO.readinto(file, buffer)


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
        if (file := _socket_file(response)) is not None:
            self._own.start_connect()
            file._sock.settimeout(self._own.read_timeout)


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
        if (seconds := self.time_limit()) is None:
            return self.send(request)
        limit = _Limit(seconds)
        response = self.send(request, limit)
        limit.lift(response)
        return response

    @contextmanager
    def reading(self, response: Any, seconds: float | None) -> Iterator[None]:
        if seconds is not None and (file := _socket_file(response)) is not None:
            ends_at, own = time.monotonic() + seconds, file._sock.gettimeout()
            file.readinto = functools.partial(_read_until, ends_at, file, own)
        yield

    def hold(self, seconds: float | None, is_cut: bool) -> None:
        raw, self.held = self.result.raw, Held(is_cut)
        if not isinstance(raw, urllib3.HTTPResponse) or raw.closed or raw.tell():
            return
        try:
            with self.reading(self.result, seconds):
                while chunk := raw.read1(START, decode_content=False):
                    self.held.add(chunk)
        except Exception as error:
            is_ours = is_cut and isinstance(error, TimeoutError | ReadTimeoutError)
            self.held.error = ProtocolError(CUT) if is_ours else error
        finally:
            self.result.close()
        self.result.raw = _replayed(raw, self.held)

    def body_start(self) -> bytes:
        start = io.BytesIO(b"".join(self.held.chunks)[:START])
        try:
            options: Any = {"preload_content": False, "enforce_content_length": False}
            return urllib3.HTTPResponse(start, self.result.headers, **options).read(START)
        except urllib3.exceptions.HTTPError:
            return b""


def _replayed(raw: Any, held: Held) -> urllib3.HTTPResponse:
    replayed = urllib3.HTTPResponse(
        io.BufferedReader(_HeldFile(held)),
        raw.headers,
        raw.status,
        raw.version,
        reason=raw.reason,
        preload_content=False,
        decode_content=False,
        enforce_content_length=False,
    )
    if raw._original_response is not None:
        # requests takes cookies from here. The real one is closed, which would end the replay.
        cookies: Any = SimpleNamespace(msg=raw._original_response.msg, close=bool, isclosed=bool)
        replayed._original_response = cookies
    return replayed


def _read(response: requests.Response) -> None:
    """An error's body is left to the machine, and requests forgives a redirect's being broken."""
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
