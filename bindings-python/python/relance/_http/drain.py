"""Reads an error response's body during the backoff.

That frees the connection. The retry may yet be refused, and the response must then be whole, so a
read that outlasts the backoff is not timed out: it goes on in the background until the caller
takes the body or the retry closes it.
"""

from __future__ import annotations

import threading
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator

from .._call import loops as _loops
from .._native import ERROR_BODY_LIMIT

#: How long an interrupted reader gets to wake up and give its connection back, in seconds.
_WAKING = 0.25


class _ReadAhead:
    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._size = 0
        self._error: Exception | None = None
        #: The whole body has been read, or has failed, and the connection is free.
        self.ended = False

    def _wants_more(self, chunk: bytes) -> bool:
        self._chunks.append(chunk)
        self._size += len(chunk)
        return self._size <= ERROR_BODY_LIMIT

    def _replay(self) -> Iterator[bytes]:
        yield from self._chunks
        if self._error is not None:
            raise self._error


class Drain(_ReadAhead):
    """`release` gives the connection back; `interrupt` wakes a thread that is reading from it."""

    def __init__(
        self,
        source: Iterator[bytes],
        release: Callable[[], None],
        interrupt: Callable[[], None] | None,
    ) -> None:
        super().__init__()
        self._source = source
        self._release = release
        self._interrupt = interrupt
        # Keeps `interrupt` off a connection that is back in the pool, serving somebody else.
        # Re-entrant, because the garbage collector may call `close` on the reading thread.
        self._lock = threading.RLock()
        self._reading = True
        self._closed = False
        self._thread = threading.Thread(target=self._read, name="relance-drain", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # No thread starts once the interpreter is shutting down.
            self._reading = False

    def _read(self) -> None:
        ended = False
        try:
            for chunk in self._source:
                if self._closed or not self._wants_more(chunk):
                    break
            else:
                ended = True
        except Exception as error:
            self._error, ended = error, True
        with self._lock:
            self._reading = False
            if ended or self._closed:
                self._release()
            self.ended = ended

    def __iter__(self) -> Iterator[bytes]:
        if self._reading:
            self._thread.join()
        yield from self._replay()
        yield from self._source
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._closed or self.ended:
                return
            self._closed = True
            if not self._reading:
                self._release()
                return
            if self._interrupt is None:
                return
            try:
                self._interrupt()
            except (OSError, RuntimeError, ValueError):
                return  # The connection has just failed, which also ends the read.
        # A body that ended just now puts its dead socket back as idle. If that happened while the
        # next request looks through httpcore's pool, the request would be given that socket.
        if self._thread is not threading.current_thread():
            self._thread.join(_WAKING)


class AsyncDrain(_ReadAhead):
    def __init__(
        self, source: AsyncIterator[bytes], release: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__()
        self._source = source
        self._release = release
        self._task = _loops.Background(self._read)

    async def _read(self) -> None:
        try:
            async for chunk in self._source:
                if not self._wants_more(chunk):
                    return
            await self._release()
        except Exception as error:
            self._error = error
        self.ended = True

    async def __aiter__(self) -> AsyncIterator[bytes]:
        await self._task.join()
        for chunk in self._replay():
            yield chunk
        async for chunk in self._source:
            yield chunk

    async def aclose(self) -> None:
        self._task.cancel()
        try:
            await self._task.join()
            if isinstance(self._source, AsyncGenerator):
                await self._source.aclose()
        finally:
            await self._release()
