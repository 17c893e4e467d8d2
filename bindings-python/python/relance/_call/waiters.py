"""What a call waits on until a queue, or an attempt of its own, wakes it.

`wake` may come from any thread, and before `wait`. `wait` says whether it came in time.
"""

import asyncio
import queue
import threading
from functools import partial
from typing import Any

from . import loops

#: A blocked thread may be running the event loop of the calls ahead, which the core then passes.
_LONGEST_BLOCK = 1.0
#: The `cancel` event cannot wake it.
_CANCEL_CHECK = 0.05


class Blocking:
    def __init__(self, is_cancellable: bool) -> None:
        self._longest = _CANCEL_CHECK if is_cancellable else _LONGEST_BLOCK
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.wake = partial(self._wakes.put, None)

    def wait(self, seconds: float | None) -> bool:
        is_whole = seconds is not None and seconds <= self._longest
        try:
            self._wakes.get(timeout=seconds if is_whole else self._longest)
        except queue.Empty:
            return not is_whole
        return True


class Async:
    __slots__ = ("_is_woken", "_loop", "_resume", "_thread", "_trio")

    def __init__(self) -> None:
        self._thread, self._is_woken = threading.get_ident(), False
        self._resume: Any = None
        self._trio = trio = loops.trio_of(loops.current_task())
        self._loop: Any = trio.lowlevel.current_trio_token() if trio else asyncio.get_running_loop()

    def wake(self) -> None:
        try:
            if threading.get_ident() == self._thread:
                self._end_wait(True)
            elif self._trio:
                self._loop.run_sync_soon(self._end_wait, True)
            else:
                self._loop.call_soon_threadsafe(self._end_wait, True)
        except RuntimeError:
            pass  # Its event loop has closed.

    def _end_wait(self, is_woken: bool) -> None:
        self._is_woken |= is_woken
        if (resume := self._resume) is not None:
            self._resume = None
            if self._trio:
                resume.set()
            elif not resume.done():
                resume.set_result(None)

    async def wait(self, seconds: float | None) -> bool:
        if self._is_woken:
            pass
        elif self._trio:
            self._resume = self._trio.Event()
            with self._trio.move_on_after(float("inf") if seconds is None else seconds):
                await self._resume.wait()
        else:
            self._resume = self._loop.create_future()
            timer = seconds is not None and self._loop.call_later(seconds, self._end_wait, False)
            try:
                await self._resume
            finally:
                if timer:
                    timer.cancel()
        is_woken, self._is_woken = self._is_woken, False
        return is_woken
