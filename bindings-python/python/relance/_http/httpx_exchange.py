"""Exchanges over httpx and httpx2, which differ only in the module that holds their classes."""

from __future__ import annotations

import copy
import functools
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

from .._call import loops as _loops
from .._native import FIRST_ERROR_STATUS
from . import exchange
from .bodies import Replay, keep
from .drain import AsyncDrain, Drain

_PHASES = ("connect", "read", "write", "pool")


def _library(message: Any) -> Any:
    """The package that a request or a response is from."""
    return sys.modules[type(message).__mro__[-2].__module__.partition(".")[0]]


def _copy(request: Any) -> Any:
    """`copy.copy` would drop the stream and the extensions."""
    twin = object.__new__(type(request))
    vars(twin).update(vars(request))
    return twin


@functools.cache
def _drained_stream(library: Any) -> type:
    class Drained(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, original: Any, drain: Any) -> None:
            self._original, self._drain = original, drain

        @property
        def elapsed(self) -> Any:
            return self._original.elapsed  # Where httpx2 keeps `Response.elapsed`.

        def __iter__(self) -> Iterator[bytes]:
            yield from self._drain

        def __aiter__(self) -> AsyncIterator[bytes]:
            chunks: AsyncIterator[bytes] = aiter(self._drain)
            return chunks

        def close(self) -> None:
            self._drain.close()

        async def aclose(self) -> None:
            await self._drain.aclose()

    return Drained


class _Requests(exchange.Exchange):
    def origin(self) -> str:
        url = self.request.url
        return exchange.origin(url.scheme, url.host, url.port)

    def keep_bodies(self) -> list[Replay | None]:
        self.stream = stream = self.request.stream
        kind = type(stream).__name__ if type(stream).__module__.startswith("httpx") else None
        if kind == "ByteStream":
            return []
        if kind == "IteratorByteStream":
            return [keep(stream._stream)]
        if kind == "MultipartStream":
            return [keep(getattr(field, "file", None)) for field in stream.fields]
        return [None]

    def own_headers(self) -> Any:
        self.request = _copy(self.request)
        self.request.headers = self.request.headers.copy()
        return self.request.headers

    def next_request(self) -> Any:
        if not (parts := self.rewound()):
            return self.request
        request = _copy(self.request)
        if not hasattr(self.stream, "fields"):
            request.stream = type(self.stream)(*parts)
            return request
        request.stream = copy.copy(self.stream)
        request.stream.fields = [copy.copy(field) for field in self.stream.fields]
        for field, part in zip(request.stream.fields, parts, strict=True):
            if part is not None:
                field.file = part
        return request

    def outcome(self) -> Any:
        response = super().outcome()
        if self.error is not None:
            response.request = self.request  # The fallback's has none.
        return response


class Blocking(_Requests, exchange.BlockingExchange):
    def transmit(self) -> Any:
        request, seconds = self.next_request(), self.socket_timeout()
        if seconds is None:
            return self.send(request)
        own = dict.fromkeys(_PHASES) | request.extensions.get("timeout", {})
        limits = {phase: seconds if it is None else min(it, seconds) for phase, it in own.items()}
        request = _copy(request)
        request.extensions = {**request.extensions, "timeout": limits}
        response = self.send(request)
        limits.update(own)  # httpcore looks again when it starts on the body.
        return response

    def drain(self) -> None:
        response = self.response
        if response.is_closed or response.is_stream_consumed:
            return
        # An HTTP/2 socket carries other requests too.
        is_ours = response.http_version.startswith("HTTP/1")
        network = response.extensions.get("network_stream") if is_ours else None
        connected = network and network.get_extra_info("socket")
        interrupt = connected and functools.partial(
            socket.socket.shutdown, connected, socket.SHUT_RDWR
        )
        stream = response.stream
        drain = Drain(iter(stream), stream.close, interrupt)
        response.stream = _drained_stream(_library(response))(stream, drain)


class Async(_Requests, exchange.AsyncExchange):
    async def transmit(self) -> Any:
        request, seconds = self.next_request(), self.run.timeout()
        if seconds is None:
            return await self.send(request)
        try:
            with _loops.TimeLimit(seconds):
                return await self.send(request)
        except TimeoutError as error:
            raise _library(request).ReadTimeout("timed out", request=request) from error

    def drain(self) -> None:
        response = self.response
        if not (response.is_closed or response.is_stream_consumed):
            stream = response.stream
            drain = AsyncDrain(aiter(stream), stream.aclose)
            response.stream = _drained_stream(_library(response))(stream, drain)

    async def discard(self) -> None:
        if (response := self.take_response()) is not None:
            await response.aclose()


def read(response: Any) -> None:
    """An error's body waits for the backoff, since it may never end."""
    if response.status_code < FIRST_ERROR_STATUS:
        try:
            response.read()
        except BaseException:
            response.close()
            raise


async def read_async(response: Any) -> None:
    if response.status_code < FIRST_ERROR_STATUS:
        try:
            await response.aread()
        except BaseException:
            await response.aclose()
            raise
