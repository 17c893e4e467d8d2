"""Our exceptions. Each passes its arguments on to Exception, which is how it is pickled."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._native import seconds as in_seconds

if TYPE_CHECKING:
    from typing import Any

    from .._settings.types import Seconds


class TryAgain(Exception):
    """Raise it to ask for another attempt, no sooner than `after`. The limits still hold."""

    __module__ = "relance"

    def __init__(self, after: Seconds | None = None) -> None:
        self.after = None if after is None else in_seconds("after", after)
        super().__init__(self.after)

    def __str__(self) -> str:
        return "another attempt was asked for"


class GaveUp(Exception):
    """Polling ran out. `result` is the last value, which `until` did not accept."""

    __module__ = "relance"

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "no result satisfied until="

    def __repr__(self) -> str:
        return "GaveUp(...)"  # The result may be a secret, and errors end up in logs.


class CircuitOpen(Exception):
    """The breaker refused the call. It stays open for `retry_after` seconds, if that is known."""

    __module__ = "relance"

    def __init__(self, retry_after: float | None = None) -> None:
        super().__init__(retry_after)
        self.retry_after = retry_after

    def __str__(self) -> str:
        left = "" if self.retry_after is None else f" for another {self.retry_after:.3g} s"
        return f"the circuit is open{left}"


class BulkheadFull(Exception):
    """The bulkhead refused the call."""

    __module__ = "relance"

    def __str__(self) -> str:
        return "the bulkhead has no free slot"


class RateLimited(Exception):
    """The rate limit refused the call. Its turn was `retry_after` seconds off, if that is known."""

    __module__ = "relance"

    def __init__(self, retry_after: float | None = None) -> None:
        super().__init__(retry_after)
        self.retry_after = retry_after

    def __str__(self) -> str:
        return (
            "the rate limit has no turn for this call: it would come too late, the queue is full,"
            " or the cost is over the limit"
        )
