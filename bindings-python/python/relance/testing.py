"""Tests of retrying code that take no time, and rehearsals of failure."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._call import loops
from ._guards.guards import tell_all
from ._native import advance_to, cap_attempts, now
from ._native import seconds as in_seconds
from ._observe import state
from ._settings.types import Seconds

__all__ = ["Clock", "max_attempts", "virtual_time"]

_HURRY = 1000


class Clock:
    """The clock of time limits and guards. `sleeps` lists the waits, in seconds."""

    def __init__(self) -> None:
        self.sleeps: list[float] = []
        self._limits: dict[loops.TimeLimit, tuple[float, Callable[[], object]]] = {}
        self._moves = 0

    def advance(self, by: Seconds) -> None:
        """Lets time pass, as a slow attempt or a quiet hour would."""
        self._move_to(now() + in_seconds("by", by))

    def _move_to(self, instant: float) -> None:
        advance_to(instant)
        self._moves += 1
        for limit, (ends_at, fire) in self._limits.copy().items():
            if not limit.is_open or ends_at <= now():
                self._limits.pop(limit, None)
                if limit.is_open:
                    fire()

    def _watch(self, limit: loops.TimeLimit) -> None:
        self._limits[limit] = now() + limit.seconds, limit.firing()

    def _hurried(self, seconds: float) -> tuple[float, Callable[[], None]]:
        """How long to really wait in line, and what to do then. The shortest wait ends first."""
        moves, wake = self._moves, now() + seconds
        return seconds / _HURRY, lambda: self._move_to(wake) if moves == self._moves else None

    def _sleep(self, seconds: float) -> None:
        self.sleeps.append(seconds)
        self.advance(seconds)

    async def _sleep_async(self, seconds: float) -> None:
        self.sleeps.append(seconds)
        # The other tasks start their sleeps from the same instant, so that they overlap.
        wake = now() + seconds
        await loops.sleep(0)
        self._move_to(wake)


@contextmanager
def virtual_time(
    *,
    failure_rate: float = 0,
    seed: int | None = None,
    error: Exception | Callable[[], Exception] = ConnectionError,
) -> Iterator[Clock]:
    """Replaces every sleep of relance, in all threads, and gives fresh guards.

    With a `failure_rate`, that share of the attempts raises `error` instead of running.
    """
    if not isinstance(failure_rate, int | float) or not 0 <= failure_rate <= 1:
        raise ValueError(f"failure_rate must be from 0 to 1, got {failure_rate!r}")
    if not isinstance(error, Exception) and not callable(error):
        raise TypeError(f"error must be an exception, or make one, got {error!r}")
    draw = random.Random(seed).random

    def inject() -> None:
        if draw() < failure_rate:
            raise error if isinstance(error, Exception) else error()

    outer = state.clock, state.inject
    clock = Clock()
    state.clock, state.inject = clock, inject if failure_rate else None
    tell_all("reset")
    try:
        yield clock
    finally:
        state.clock, state.inject = outer
        tell_all("reset")


@contextmanager
def max_attempts(most: int) -> Iterator[None]:
    """No call makes more attempts, in any thread, so 1 turns retries off. Polls keep their own."""
    if type(most) is not int or not 1 <= most <= 10**9:
        raise ValueError(f"max_attempts must be from 1 to 10**9, got {most!r}; 1 means no retries")
    outer = cap_attempts(most)
    try:
        yield
    finally:
        cap_attempts(outer)
