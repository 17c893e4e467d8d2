"""The types of the values that the core takes and gives."""

from datetime import timedelta
from typing import Literal, TypeAlias

Seconds: TypeAlias = float | timedelta
CircuitState: TypeAlias = Literal["closed", "open", "half_open", "forced_open"]
Reason: TypeAlias = Literal[
    "attempts",
    "deadline",
    "permanent",
    "not_idempotent",
    "body_not_replayable",
    "retry_after_too_long",
    "budget",
    "circuit_open",
    "bulkhead_full",
    "rate_limited",
]
#: What a call leaves for the attempt around it: reason, kind of failure, whether the deadline was
#: inherited, and hint.
Report: TypeAlias = tuple[Reason, int, bool, float | None]
