"""Tests of retrying code that take no time, and rehearsals of failure."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._call import loops
from ._guards.guards import Budget, renew
from ._native import advance_to, now
from ._native import seconds as in_seconds
from ._observe import state
from ._settings.types import Seconds

__all__ = ["Clock", "virtual_time"]


class Clock:
    """The clock of deadlines, budgets and breakers. `sleeps` lists the waits, in seconds."""

    def __init__(self) -> None:
        self.sleeps: list[float] = []

    def advance(self, by: Seconds) -> None:
        """Lets time pass, as a slow attempt or a quiet hour would."""
        advance_to(now() + in_seconds("by", by))

    def _sleep(self, seconds: float) -> None:
        self.sleeps.append(seconds)
        self.advance(seconds)

    async def _sleep_async(self, seconds: float) -> None:
        self.sleeps.append(seconds)
        # The other tasks start their sleeps from the same instant, so that they overlap.
        wake = now() + seconds
        await loops.sleep(0)
        advance_to(wake)


@contextmanager
def virtual_time(
    *,
    failure_rate: float = 0,
    seed: int | None = None,
    error: Exception | Callable[[], Exception] = ConnectionError,
) -> Iterator[Clock]:
    """Replaces every sleep of relance, in all threads, and gives fresh budgets.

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
    renew(Budget)
    try:
        yield clock
    finally:
        state.clock, state.inject = outer
        renew(Budget)
