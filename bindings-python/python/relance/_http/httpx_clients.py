"""The clients and the transport of httpx and httpx2, less their base classes."""

from __future__ import annotations

from typing import Any, Self, Unpack

from .._call import nesting
from .._call.plan import Plan
from .download import httpx as transfers
from .download.file import Destination, File, OnProgress
from .exchange import relay, relay_async
from .httpcore import carefully
from .httpx_exchange import Async, Blocking, copy_of, read, read_async
from .httpx_renewal import SENDING, AsyncRenewing, BlockingRenewing
from .library_options import HttpxOptions
from .rules import ClientOptions, Retrying, Rules
from .transfer.body import Once

#: Extensions are all that a redirect takes over from the request before it.
_BUFFERS = "relance.buffers"


class _Retrying(Retrying):
    _library: Any

    def __init__(self, **options: Unpack[HttpxOptions]) -> None:
        self._rules = Rules.taken_from(options)
        self._bytes = self._library.ByteStream
        self._check(self._rules.plan)
        self._look_under(options.get("transport"), *(options.get("mounts") or {}).values())
        base: Any = super()
        base.__init__(**options)

    def _look_under(self, *transports: Any) -> None:
        if any(getattr(getattr(it, "_pool", None), "_retries", 0) for it in transports):
            self._rules.warn_of_retries("HTTPTransport(retries=)")


class _Sending(_Retrying):
    def _sending(self, request: Any, auth: Any, history: Any) -> Any:
        client: Any = self
        signs = type(auth) not in (self._library.Auth, self._library.BasicAuth)
        may_change = signs or client.event_hooks["request"]
        return SENDING.set((self, auth, copy_of(request) if may_change else None, history))

    def _build_redirect_request(self, request: Any, response: Any) -> Any:
        SENDING.set((self, None, None, None))  # A hop is not ours to sign.
        base: Any = super()
        return base._build_redirect_request(request, response)


class Client(_Sending):
    """Retries under `_send_single_request`, which leaves proxies, TLS and limits to the library."""

    def _check(self, plan: Plan) -> None:
        plan.require_blocking()

    def _send_handling_auth(self, request: Any, auth: Any, *args: Any, **options: Any) -> Any:
        base: Any = super()
        if auth.requires_request_body:
            request.read()
        token = self._sending(request, auth, options.get("history"))
        try:
            return base._send_handling_auth(request, auth, *args, **options)
        finally:
            nesting.reset(token)

    def send(self, request: Any, *, stream: Any = False, **options: Any) -> Any:
        request.extensions[_BUFFERS] = mode = Once if stream is Once else not stream
        base: Any = super()
        response = base.send(request, stream=stream, **options)
        if mode is False and self._rules.current().resume:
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

    def _send_single_request(self, request: Any) -> Any:
        base: Any = super()
        if (mode := request.extensions.get(_BUFFERS)) is Once:
            return base._send_single_request(request)
        buffer = read if mode else None
        is_bytes = type(request.stream) is self._bytes
        return relay(
            BlockingRenewing, self._rules, base._send_single_request, buffer, request, is_bytes
        )


class AsyncClient(_Sending):
    def _check(self, plan: Plan) -> None:
        plan.require_async()

    async def _send_handling_auth(self, request: Any, auth: Any, *args: Any, **options: Any) -> Any:
        base: Any = super()
        if auth.requires_request_body:
            await request.aread()
        token = self._sending(request, auth, options.get("history"))
        try:
            return await base._send_handling_auth(request, auth, *args, **options)
        finally:
            nesting.reset(token)

    async def send(self, request: Any, *, stream: Any = False, **options: Any) -> Any:
        request.extensions[_BUFFERS] = mode = Once if stream is Once else not stream
        base: Any = super()
        response = await base.send(request, stream=stream, **options)
        if mode is False and self._rules.current().resume:
            transfers.resume(self, request, response, options)
        return response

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
        await transfers.save(self, url, File(path, sha256, on_progress), options)

    async def _send_single_request(self, request: Any) -> Any:
        base: Any = super()
        is_bytes = type(request.stream) is self._bytes

        def send(request: Any) -> Any:
            return carefully(base._send_single_request(request))

        if (mode := request.extensions.get(_BUFFERS)) is Once:
            return await base._send_single_request(request)
        buffer = read_async if mode else None
        return await relay_async(AsyncRenewing, self._rules, send, buffer, request, is_bytes)


class Transport(_Retrying):
    def __init__(self, inner: Any = None, **options: Unpack[ClientOptions]) -> None:
        self._rules, self._bytes = Rules(**options), self._library.ByteStream
        self._rules.refuse_resume("a transport", "Client")
        self._look_under(inner)
        library = self._library
        if not isinstance(inner, library.BaseTransport | library.AsyncBaseTransport | None):
            raise TypeError(f"inner must be a transport of {library.__name__}, got {inner!r}")
        self._blocking: Any = library.HTTPTransport() if inner is None else inner
        self._async: Any = library.AsyncHTTPTransport() if inner is None else inner
        self._check(self._rules.plan)

    def _check(self, plan: Plan) -> None:
        if not isinstance(self._async, self._library.AsyncBaseTransport):
            plan.require_blocking()

    def handle_request(self, request: Any) -> Any:
        is_bytes = type(request.stream) is self._bytes
        return relay(Blocking, self._rules, self._blocking.handle_request, None, request, is_bytes)

    def handle_async_request(self, request: Any) -> Any:
        send, is_bytes = self._async.handle_async_request, type(request.stream) is self._bytes
        return relay_async(Async, self._rules, send, None, request, is_bytes)

    def __enter__(self) -> Self:
        self._blocking.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._blocking.__exit__(*error)

    async def __aenter__(self) -> Self:
        await self._async.__aenter__()
        return self

    async def __aexit__(self, *error: Any) -> None:
        await self._async.__aexit__(*error)

    def close(self) -> None:
        self._blocking.close()

    async def aclose(self) -> None:
        await self._async.aclose()
