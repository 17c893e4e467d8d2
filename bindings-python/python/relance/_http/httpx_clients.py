"""The clients and the transport of httpx and httpx2, less their base classes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Self

from .._call.policy import Policy
from .exchange import relay, relay_async
from .httpcore import carefully
from .httpx_exchange import Async, Blocking, read, read_async
from .rules import Rules

#: Extensions are all that a redirect takes over from the request before it.
_BUFFERS = "relance.buffers"


class _Retrying:
    _library: Any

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
        self._bytes = self._library.ByteStream
        self._check()
        super().__init__(**options)

    def _check(self) -> None:
        pass

    @property
    def retry(self) -> Policy:
        return self._rules.policy


class Client(_Retrying):
    """Retries under `_send_single_request`, which leaves proxies, TLS and limits to the library."""

    def _check(self) -> None:
        self._rules.plan.require_blocking()

    def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        request.extensions[_BUFFERS] = not stream
        base: Any = super()
        return base.send(request, stream=stream, **options)

    def _send_single_request(self, request: Any) -> Any:
        base: Any = super()
        buffer = read if request.extensions.get(_BUFFERS) else None
        is_bytes = type(request.stream) is self._bytes
        return relay(Blocking, self._rules, base._send_single_request, buffer, request, is_bytes)


class AsyncClient(_Retrying):
    def _check(self) -> None:
        self._rules.plan.require_async()

    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        request.extensions[_BUFFERS] = not stream
        base: Any = super()
        return await base.send(request, stream=stream, **options)

    async def _send_single_request(self, request: Any) -> Any:
        base: Any = super()
        is_bytes = type(request.stream) is self._bytes

        def send(request: Any) -> Any:
            return carefully(base._send_single_request(request))

        buffer = read_async if request.extensions.get(_BUFFERS) else None
        return await relay_async(Async, self._rules, send, buffer, request, is_bytes)


class Transport(_Retrying):
    def __init__(
        self,
        inner: Any = None,
        *,
        retry: Policy | None = None,
        statuses: Iterable[int] | None = None,
        idempotency_key: bool = False,
        budget_key: str | Callable[[Any], object] | None = None,
    ) -> None:
        super().__init__(
            retry=retry, statuses=statuses, idempotency_key=idempotency_key, budget_key=budget_key
        )
        library = self._library
        if not isinstance(inner, library.BaseTransport | library.AsyncBaseTransport | None):
            raise TypeError(f"inner must be a transport of {library.__name__}, got {inner!r}")
        self._blocking: Any = library.HTTPTransport() if inner is None else inner
        self._async: Any = library.AsyncHTTPTransport() if inner is None else inner
        if not isinstance(self._async, library.AsyncBaseTransport):
            self._rules.plan.require_blocking()

    def handle_request(self, request: Any) -> Any:
        is_bytes = type(request.stream) is self._bytes
        return relay(Blocking, self._rules, self._blocking.handle_request, None, request, is_bytes)

    async def handle_async_request(self, request: Any) -> Any:
        send, is_bytes = self._async.handle_async_request, type(request.stream) is self._bytes
        return await relay_async(Async, self._rules, send, None, request, is_bytes)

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
