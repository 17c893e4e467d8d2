"""Exchanges over httpx and httpx2, which differ only in the module that holds their classes."""

import asyncio
import copy
import functools
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from .._call import loops
from .._native import FIRST_ERROR_STATUS
from . import exchange
from .bodies import Replay, keep
from .held import CUT, START, Held
from .httpcore import Body, carefully, discard, reads_within
from .transfer import buffer
from .transfer.httpx_wire import AsyncWire, Wire

_PHASES = ("connect", "read", "write", "pool")


def _library(message: Any) -> Any:
    """The package that a request or a response is from."""
    return sys.modules[type(message).__mro__[-2].__module__.partition(".")[0]]


def copy_of(request: Any) -> Any:
    """`copy.copy` would drop the stream and the extensions."""
    twin = object.__new__(type(request))
    vars(twin).update(vars(request))
    twin.headers = request.headers.copy()
    return twin


@functools.cache
def _held_stream(library: Any) -> Any:
    class HeldStream(Held, library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        async def __aiter__(self) -> AsyncIterator[bytes]:
            for chunk in self:
                yield chunk

    return HeldStream


class Requests(exchange.Exchange):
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
        self.request = copy_of(self.request)
        return self.request.headers

    def next_request(self) -> Any:
        if not (parts := self.rewound()):
            return self.request
        request = copy_of(self.request)
        if not hasattr(self.stream, "fields"):
            request.stream = type(self.stream)(*parts)
            return request
        request.stream = copy.copy(self.stream)
        request.stream.fields = [copy.copy(field) for field in self.stream.fields]
        for field, part in zip(request.stream.fields, parts, strict=True):
            if part is not None:
                field.file = part
        return request

    @contextmanager
    def timing_out(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError as error:
            raise _library(self.request).ReadTimeout("timed out", request=self.request) from error

    def is_open(self) -> bool:
        response = self.result
        return not (
            response.is_closed or response.is_stream_consumed or isinstance(response.stream, Held)
        )

    @contextmanager
    def holding(self, is_cut: bool) -> Iterator[Held]:
        library = _library(self.result)
        held = _held_stream(library)(is_cut)
        try:
            yield held
        except TimeoutError:
            held.error = library.ReadError(CUT) if is_cut else library.ReadTimeout("timed out")
        except Exception as error:
            held.error = error

    def swap(self, held: Any) -> None:
        # This is where httpx2 keeps `Response.elapsed`.
        held.elapsed, self.result.stream = getattr(self.result.stream, "elapsed", None), held

    def body_start(self) -> bytes:
        response, library = self.result, _library(self.result)
        try:
            if not isinstance(response.stream, Held):
                return bytes(response.content[:START])
            start = library.ByteStream(b"".join(response.stream.chunks)[:START])
            twin = library.Response(200, headers=response.headers, stream=start)
            return next(twin.iter_bytes(), b"")
        except (library.DecodingError, library.StreamError):
            return b""

    def answered(self, response: Any) -> Any:
        if response is not self.result:
            response.request = self.request  # The fallback's has none.
        return response

    def outcome(self) -> Any:
        response = super().outcome()

        async def later() -> Any:
            return self.answered(await response)

        return later() if asyncio.iscoroutine(response) else self.answered(response)

    def status_error(self, response: Any) -> Exception:
        response.request = self.request  # A transport's has none yet.
        return super().status_error(response)


class Blocking(Requests, exchange.BlockingExchange):
    def renewed(self, request: Any) -> Any:
        return request

    def transmit(self) -> Any:
        request = self.next_request()
        if self.attempt > 1:
            try:
                request = self.renewed(request)
            except Exception as error:
                self.hooks_error = error
                raise
        if (seconds := self.time_limit()) is None:
            return self.send(request)
        own = dict.fromkeys(_PHASES) | request.extensions.get("timeout", {})
        limits = {phase: seconds if it is None else min(it, seconds) for phase, it in own.items()}
        request = copy_of(request)
        request.extensions = {**request.extensions, "timeout": limits}
        with self.timing_out(), reads_within(seconds):
            response = self.send(request)
        limits.update(own)  # httpcore looks again when it starts on the body.
        return response

    @contextmanager
    def reading(self, response: Any, seconds: float | None) -> Iterator[None]:
        with self.timing_out(), Body(response, False).within(seconds):
            yield

    def hold(self, seconds: float | None, is_cut: bool) -> None:
        if self.is_open():
            stream = self.result.stream
            with self.holding(is_cut) as held, Body(self.result, False).within(seconds):
                for chunk in stream:
                    held.add(chunk)
            stream.close()
            self.swap(held)


class Async(Requests, exchange.AsyncExchange):
    async def renewed(self, request: Any) -> Any:
        return request

    async def transmit(self) -> Any:
        request = self.next_request()
        with self.timing_out(), loops.within(self.time_limit()):
            if self.attempt > 1:
                try:
                    request = await self.renewed(request)
                except Exception as error:
                    self.hooks_error = error
                    raise
            return await carefully(self.send(request))

    @contextmanager
    def reading(self, response: Any, seconds: float | None) -> Iterator[None]:
        # A cancellation can strike while httpcore writes or tidies up, so it is the last resort.
        body = Body(response, True)
        with body.within(seconds), loops.within(seconds if body.network is None else None):
            yield

    async def buffer(self, response: Any, read: exchange.Send, seconds: float | None) -> Any:
        with self.timing_out(), self.reading(response, seconds):
            return await read(response)

    async def hold(self, seconds: float | None, is_cut: bool) -> None:
        if self.is_open():
            stream = self.result.stream
            with self.holding(is_cut) as held, self.reading(self.result, seconds):
                await carefully(_fill(held, stream))
            await carefully(stream.aclose())
            self.swap(held)

    async def discard(self, result: Any) -> None:
        if result is not None:
            await discard(result)


async def _fill(held: Held, stream: Any) -> None:
    async for chunk in stream:
        held.add(chunk)


def read(response: Any) -> None:
    """An error's body may never end, so it is left to the machine."""
    if response.status_code < FIRST_ERROR_STATUS:
        chunks: list[bytes] = []
        try:
            chunks.extend(response.iter_bytes())
            response._content = b"".join(chunks)
        except BaseException as error:
            buffer.note(error, Wire(_library(response)), response, chunks)
            response.close()
            raise


async def _gather(chunks: list[bytes], response: Any) -> None:
    async for chunk in response.aiter_bytes():
        chunks.append(chunk)
    response._content = b"".join(chunks)


async def read_async(response: Any) -> None:
    if response.status_code < FIRST_ERROR_STATUS:
        body = Body(response, True) if "stream_id" in response.extensions else None
        chunks: list[bytes] = []
        try:
            await carefully(_gather(chunks, response))
        except BaseException as error:
            buffer.note(error, AsyncWire(_library(response)), response, chunks)
            if body is not None:
                body.reset()
            await carefully(response.aclose())
            raise
