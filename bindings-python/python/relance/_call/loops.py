"""What differs between asyncio and trio: sleeping, time limits and cancellation."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any


def current_task() -> Any:
    try:
        if (task := asyncio.current_task()) is not None:
            return task
    except RuntimeError:
        pass
    try:
        return sys.modules["trio"].lowlevel.current_task()
    except (AttributeError, KeyError, RuntimeError):
        return None


def trio_of(task: Any) -> Any:
    """The trio module, if it runs `task`."""
    return sys.modules["trio"] if hasattr(task, "parent_nursery") else None


def sleep(seconds: float) -> Awaitable[None]:
    sleeping: Awaitable[None] = (trio_of(current_task()) or asyncio).sleep(seconds)
    return sleeping


def is_cancelling() -> bool:
    """Whether somebody has asked the current task to stop."""
    task = current_task()
    if trio := trio_of(task):
        return bool(trio.current_effective_deadline() == float("-inf"))
    return task is not None and task.cancelling() > 0


def within(seconds: float | None) -> AbstractContextManager[None]:
    return nullcontext() if seconds is None else TimeLimit(seconds)


class TimeLimit:
    """Cancels the body of a `with` after `seconds`, and raises TimeoutError.

    `asyncio.timeout` would need `async with`, which the block form does not have.
    """

    __slots__ = ("_cancelling", "_has_fired", "_task", "_timer", "is_open", "seconds")

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __enter__(self) -> None:
        self._task = task = current_task()
        self._has_fired, self.is_open = False, True
        if type(task) is not asyncio.Task and (trio := trio_of(task)):
            self._cancelling = None
            self._timer: Any = trio.move_on_after(self.seconds).__enter__()
        else:
            self._cancelling, loop = task.cancelling(), task.get_loop()
            self._timer = loop.call_at(loop.time() + self.seconds, self.fire)

    def firing(self) -> Callable[[], object]:
        """A function that ends the time early, from any thread."""
        if trio := trio_of(self._task):
            return partial(trio.lowlevel.current_trio_token().run_sync_soon, self.fire)
        return partial(self._task.get_loop().call_soon_threadsafe, self.fire)

    def fire(self) -> None:
        if self.is_open and not self._has_fired:
            self._has_fired = True
            (self._timer if self._cancelling is None else self._task).cancel()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self.is_open = False
        if self._cancelling is None:
            is_ours = self._timer.__exit__(kind, error, traceback)
        else:
            self._timer.cancel()
            is_alone = self._has_fired and self._task.uncancel() <= self._cancelling
            is_ours = is_alone and isinstance(error, asyncio.CancelledError)
        if is_ours and error is not None:
            raise TimeoutError from error
