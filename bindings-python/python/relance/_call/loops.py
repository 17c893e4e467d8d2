"""What differs between asyncio and trio: sleeping, time limits, cancellation, background tasks."""

from __future__ import annotations

import asyncio
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Coroutine
    from types import TracebackType
    from typing import Any


def _trio() -> Any:
    """The trio module, if it runs the current task."""
    trio = sys.modules.get("trio")
    if trio is None or _asyncio_task() is not None:
        return None
    try:
        trio.lowlevel.current_task()
    except RuntimeError:
        return None
    return trio


def _asyncio_task() -> Any:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


def _library() -> Any:
    return _trio() or asyncio


def sleep(seconds: float) -> Awaitable[None]:
    sleeping: Awaitable[None] = _library().sleep(seconds)
    return sleeping


def is_cancelling() -> bool:
    """Whether somebody has asked the current task to stop."""
    task = _asyncio_task()
    if task is not None:
        return bool(task.cancelling())
    trio = _trio()
    return trio is not None and trio.current_effective_deadline() == float("-inf")


class TimeLimit:
    """Cancels the body of a `with` after `seconds`, and raises TimeoutError."""

    __slots__ = ("_scope", "_trio")

    def __init__(self, seconds: float) -> None:
        self._trio = _trio()
        self._scope: Any = (
            self._trio.move_on_after(seconds) if self._trio else _library().timeout(seconds)
        )

    def __enter__(self) -> None:
        if self._trio:
            self._scope.__enter__()
        else:
            _run_now(self._scope.__aenter__())

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if not self._trio:
            _run_now(self._scope.__aexit__(kind, error, traceback))
        elif self._scope.__exit__(kind, error, traceback) and error is not None:
            raise TimeoutError from error


def _run_now(coroutine: Coroutine[Any, Any, object]) -> None:
    """asyncio.timeout() never suspends, so a plain `with`, as in the block form, can use it."""
    try:
        coroutine.send(None)
    except StopIteration:
        return
    raise RuntimeError("asyncio.timeout() suspended, which relance does not expect")


class Background:
    """A task that outlives the call that starts it. `work` must raise nothing."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        trio = _trio()
        self._work = work
        self._done = _library().Event()
        if trio:
            self._scope = trio.CancelScope()
            trio.lowlevel.spawn_system_task(self._run_on_trio)
        else:
            self._scope = _library().ensure_future(work())
            self._scope.add_done_callback(lambda _: self._done.set())

    async def _run_on_trio(self) -> None:
        try:
            with self._scope:
                await self._work()
        finally:
            self._done.set()

    def cancel(self) -> None:
        self._scope.cancel()

    async def join(self) -> None:
        await self._done.wait()
