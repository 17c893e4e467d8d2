"""Bounds the reading of one body, without harm to the other streams of its connection.

httpcore fails every stream of an HTTP/2 connection when one read times out, and neither resets a
stream that is closed early nor returns its share of the window. This relies on its private parts.
"""

import asyncio
import threading
import time
import traceback
import types
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import anyio

from .._call import loops, nesting

#: A write that is longer is an upload, and may have to wait for the peer.
_FRAME = 2**14
#: With the task or the thread that is reading, since those that it starts inherit its context.
_ENDS_AT: ContextVar[tuple[float, object] | None] = ContextVar("relance.reading", default=None)


class _OutOfTime(BaseException):
    """No `Exception`, so httpcore takes it for a cancellation and spares the connection."""


def _reader() -> object:
    return loops.current_task() or threading.get_ident()


def _left(own: float | None) -> float | None:
    """Our time, if it ends before the library's own."""
    if (limit := _ENDS_AT.get()) is None or limit[1] != _reader():
        return None
    if (left := limit[0] - time.monotonic()) <= 0:
        raise _OutOfTime
    return left if own is None or left < own else None


@contextmanager
def _ours(left: float | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if left is not None and type(error).__name__ in ("ReadTimeout", "TimeoutError"):
            raise _OutOfTime from None
        raise


def _read(read: Any, max_bytes: int, timeout: float | None = None) -> Any:
    with _ours(left := _left(timeout)):
        return read(max_bytes, left or timeout)


async def _read_async(read: Any, max_bytes: int, timeout: float | None = None) -> Any:
    with _ours(left := _left(timeout)):
        return await read(max_bytes, left or timeout)


async def _write_whole(write: Any, buffer: bytes, timeout: float | None = None) -> None:
    """The buffer holds other streams' frames too, and a cancellation would drop them."""
    with anyio.CancelScope(shield=len(buffer) <= _FRAME):
        await write(buffer, timeout)


class _ReadLock:
    """Another stream may hold the lock for as long as its own answer takes."""

    def __init__(self, lock: Any) -> None:
        self._inner = lock

    def __enter__(self) -> None:
        if not self._inner._lock.acquire(timeout=_left(None) or -1):
            raise _OutOfTime

    def __exit__(self, *error: Any) -> None:
        self._inner.__exit__(*error)

    async def __aenter__(self) -> None:
        with _ours(left := _left(None)), loops.within(left):
            await self._inner.__aenter__()

    async def __aexit__(self, *error: Any) -> None:
        await self._inner.__aexit__(*error)


def _reset_unanswered(error: BaseException) -> None:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name in ("handle_request", "handle_async_request"):
            owner, number = frame.f_locals.get("self"), frame.f_locals.get("stream_id")
            if number is not None and hasattr(owner, "_h2_state"):
                _reset(owner, number, [])


@contextmanager
def reads_within(
    seconds: float | None, reset: Callable[[BaseException], None] = _reset_unanswered
) -> Iterator[None]:
    """Raises TimeoutError, on a connection that has had a `Body`. The next write resets."""
    token = _ENDS_AT.set(None if seconds is None else (time.monotonic() + seconds, _reader()))
    try:
        yield
    except BaseException as error:
        reset(error)
        if isinstance(error, _OutOfTime):
            raise TimeoutError from None
        raise
    finally:
        nesting.reset(token)


class Body:
    """The body of an httpx response that is still open."""

    def __init__(self, response: Any, is_async: bool) -> None:
        self.network = network = response.extensions.get("network_stream")
        stream = response.stream
        while stream is not None and not hasattr(stream, "_stream_id"):
            stream = getattr(stream, "_stream", None) or getattr(stream, "_httpcore_stream", None)
        self._stream = stream
        if stream is not None:
            self._unread = stream._connection._events.get(stream._stream_id, [])
            if not isinstance(lock := stream._connection._read_lock, _ReadLock):
                stream._connection._read_lock = _ReadLock(lock)
                if is_async:
                    network.write = partial(_write_whole, network.write)
        if network is not None and not isinstance(network.read, partial):
            network.read = partial(_read_async if is_async else _read, network.read)

    def within(self, seconds: float | None) -> AbstractContextManager[None]:
        return reads_within(seconds, lambda _: self.reset())

    def reset(self) -> None:
        if self._stream is not None:
            _reset(self._stream._connection, self._stream._stream_id, self._unread)


def _reset(connection: Any, number: int, unread: list[Any]) -> None:
    state = connection._h2_state
    try:
        while unread:
            size = getattr(unread.pop(), "flow_controlled_length", 0)
            state.acknowledge_received_data(size, number)
        if number in state.streams and not state.streams[number].closed:
            state.reset_stream(number, 8)  # CANCEL, of RFC 9113 section 7.
    except Exception:
        pass  # h2 refuses both on a connection that has ended, which needs neither.


async def _finish_cleanup(error: BaseException) -> None:
    if isinstance(error, GeneratorExit):
        return
    _reset_unanswered(error)
    for frame, _ in list(traceback.walk_tb(error.__traceback__)):
        owner: Any = frame.f_code.co_name == "aclose" and frame.f_locals.get("self")
        if hasattr(owner, "_pool_request") and owner._pool_request in owner._pool._requests:
            owner._closed = False  # It was cancelled while it waited for a lock.
            await owner.aclose()


@types.coroutine
def carefully(coroutine: Any) -> Generator[Any, Any, Any]:
    """Awaits httpcore, and lets a cancellation in only where that waits for the network.

    asyncio's cancellation passes httpcore's shields, and on a checkpoint in its cleanup loses a
    pooled connection for good.
    """
    resume, value, held = coroutine.send, None, None
    while True:
        try:
            awaited = resume(value)
        except StopIteration as end:
            result = end.value
            break
        except BaseException as error:
            yield from _finish_cleanup(error).__await__()
            if held is not None:
                raise held from None
            raise
        if held is not None and awaited is not None:
            awaited.cancel()
            resume, value, held = coroutine.throw, held, None
            continue
        try:
            resume, value = coroutine.send, (yield awaited)
        except BaseException as thrown:
            # anyio asks again and again, so a second cancellation is not put off.
            if awaited is None and held is None and isinstance(thrown, asyncio.CancelledError):
                resume, value, held = coroutine.send, None, thrown
            else:
                resume, value, held = coroutine.throw, thrown, None
    if held is None:
        return result
    if hasattr(result, "aclose"):
        yield from discard(result).__await__()
    raise held


async def discard(response: Any) -> None:
    if not response.is_closed:
        Body(response, True).reset()
        await carefully(response.aclose())
