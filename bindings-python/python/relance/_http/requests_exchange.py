"""Exchanges over requests. They rely on private parts of urllib3."""

import functools
import io
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar, get_cookie_header
from requests.hooks import default_hooks, dispatch_hook
from urllib3.exceptions import ProtocolError, ReadTimeoutError
from urllib3.util import parse_url

from . import cookies, exchange
from .bodies import Replay, keep
from .held import CUT, START, Held
from .rules import Rules
from .transfer import buffer
from .transfer.body import Once
from .transfer.requests_wire import WIRE, raw_of

_FIRST_REDIRECT_STATUS = 300
#: The cookies of the session that is sending.
JAR: ContextVar[Any] = ContextVar("relance.jar", default=None)
#: A prepared request's auth, and copies of it from before and after that signed it.
SIGNED: WeakKeyDictionary[Any, tuple[Any, Any, Any]] = WeakKeyDictionary()
_POOL_LIMIT: ContextVar["_Limit | None"] = ContextVar("relance.pool_limit", default=None)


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
        self._own: urllib3.Timeout | None = None

    def __call__(self, own: Any) -> Any:
        if not isinstance(own, urllib3.Timeout):
            connect, read = own if isinstance(own, tuple) else (own, own)
            own = urllib3.Timeout(connect=connect, read=read)
        self._own, lowered = own.clone(), own.clone()
        total = own.total if isinstance(own.total, int | float) else self._seconds
        lowered.total = min(total, self._seconds)
        return lowered

    def lift(self, response: requests.Response) -> None:
        if self._own is not None and (file := _socket_file(response)) is not None:
            self._own.start_connect()
            file._sock.settimeout(self._own.read_timeout)


def _limited_pool(find: Any, *args: Any, **options: Any) -> Any:
    pool = find(*args, **options)
    if not isinstance(pool.urlopen, functools.partial):
        pool.urlopen = functools.partial(_limited_urlopen, pool.urlopen)
    return pool


def _limited_urlopen(urlopen: Any, *args: Any, **options: Any) -> Any:
    if (limit := _POOL_LIMIT.get()) is not None and "timeout" in options:
        options["timeout"] = limit(options["timeout"])
    return urlopen(*args, **options)


class Sender:
    """One call of an adapter's `send`, to be made for each attempt."""

    __slots__ = ("adapter", "options", "send")

    def __init__(self, adapter: Any, send: Any, options: dict[str, Any]) -> None:
        self.adapter, self.send, self.options = adapter, send, options

    def __call__(self, request: Any) -> Any:
        return self.send(request, **self.options)

    def within(self, request: Any, limit: _Limit) -> Any:
        adapter, own = self.adapter, self.options.get("timeout")
        if own is not None or not isinstance(adapter, HTTPAdapter):
            return self.send(request, **self.options | {"timeout": limit(own)})
        # An adapter may put a default of its own in the place of None, so the limit goes under it.
        if not isinstance(find := adapter.get_connection_with_tls_context, functools.partial):
            vars(adapter)[find.__name__] = functools.partial(_limited_pool, find)
        token = _POOL_LIMIT.set(limit)
        try:
            return self(request)
        finally:
            _POOL_LIMIT.reset(token)


def _is_bytes(body: Any) -> bool:
    return body is None or type(body) in (bytes, str)


def _content(request: Any) -> object:
    return request.method, request.url, request.headers, request.body


class Exchange(exchange.BlockingExchange):
    _jar: Any = None
    _cookies: frozenset[str] = frozenset()

    def origin(self) -> str:
        try:
            url = parse_url(self.request.url)
        except ValueError:
            return ""
        return exchange.origin(url.scheme or "", (url.host or "").strip("[]"), url.port)

    def sender(self) -> Any:
        return self.send

    def keep_bodies(self) -> list[Replay | None]:
        return [keep(self.request.body)]

    def own_headers(self) -> Any:
        self.request = self.request.copy()
        return self.request.headers

    def take_leave(self, response: Any) -> Any:
        """Does for a failed response what the session does for the last.

        Returns the response of a hook that has sent the request again itself.
        """
        given = response
        with suppress(requests.HTTPError):
            given = dispatch_hook("response", self.request.hooks, response, **self.send.options)
        if "set-cookie" in response.headers and hasattr(response.raw, "headers"):
            self._jar = self._jar or self.request.copy()._cookies or RequestsCookieJar()
            self._cookies |= cookies.names_in(response.raw.headers.getlist("set-cookie"))
            for jar in (self._jar, JAR.get()):
                if jar is not None:
                    extract_cookies_to_jar(jar, self.request, response.raw)
        return None if getattr(given, "raw", None) in (None, response.raw) else given

    def renewed(self) -> Any:
        given = self.unkeyed or self.request
        auth, unsigned, signed = SIGNED.get(given, (None, None, None))
        # What the user changed after preparing it would be lost.
        signs = auth is not None and _content(signed) == _content(given)
        # A stream that the auth has read and replaced is spent.
        signs = signs and (unsigned.body is given.body or _is_bytes(unsigned.body))
        request = (unsigned if signs else self.request).copy()
        if request.body is self.request.body:
            [request.body] = self.rewound() or [request.body]
        exchange.keep_key(self.request, request)
        if self._cookies:
            probe = requests.Request("GET", request.url).prepare()
            cookies.renew(request.headers, set(self._cookies), get_cookie_header(self._jar, probe))
        if signs:
            request.hooks = default_hooks()  # An auth's own hooks are there from the first time.
            request.prepare_auth(auth)
            request.hooks = given.hooks
        return exchange.keep_key(self.request, request)

    def transmit(self) -> Any:
        request, failed, self.failed = self.request, self.failed, None
        if self.attempt > 1:
            try:
                if failed is not None and (resent := self.take_leave(failed)) is not None:
                    return resent
                request = self.renewed()
            except Exception as error:
                self.hooks_error = error
                raise
        if (seconds := self.time_limit()) is None:
            return self.send(request)
        response = self.send.within(request, limit := _Limit(seconds))
        limit.lift(response)
        return response

    @contextmanager
    def reading(self, response: Any, seconds: float | None) -> Iterator[None]:
        if seconds is None or (file := _socket_file(response)) is None:
            yield
            return
        ends_at, own = time.monotonic() + seconds, file._sock.gettimeout()
        file.readinto = functools.partial(_read_until, ends_at, file, own)
        yield
        if not file.closed:  # A resumed stream is read on, with no limit.
            del file.readinto
            file._sock.settimeout(own)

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
    replayed = raw_of(iter(held), raw)
    if raw._original_response is not None:
        # requests takes cookies from here. The real one is closed, which would end the replay.
        cookies: Any = SimpleNamespace(msg=raw._original_response.msg, close=bool, isclosed=bool)
        replayed._original_response = cookies
    return replayed


def _read(response: requests.Response) -> None:
    """An error's body is left to the machine, and requests forgives a redirect's being broken."""
    is_unread = response.raw is not None and response._content is False
    if is_unread and response.status_code < _FIRST_REDIRECT_STATUS:
        chunks: list[bytes] = []
        try:
            chunks.extend(response.iter_content(requests.models.CONTENT_CHUNK_SIZE))
        except Exception as error:
            buffer.note(error, WIRE, response, chunks)
            raise
        response._content = b"".join(chunks)


def relay(rules: Rules, send: Sender, request: Any) -> Any:
    if getattr(getattr(send.adapter, "max_retries", None), "total", 0) not in (0, False):
        rules.warn_of_retries("HTTPAdapter(max_retries=)")
    if (stream := send.options.get("stream")) is Once:
        return send(request)
    read = None if stream else _read
    return exchange.relay(Exchange, rules, send, read, request, _is_bytes(request.body))
