"""Names for type checkers. Nothing imports this module at run time."""

import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from types import UnionType
from typing import Any, Literal, TypeAlias, TypedDict

from ._guards import Breaker, Budget, Bulkhead
from ._records import Event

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
]


class Options(TypedDict, total=False):
    attempts: int | float | Literal["unlimited"] | None
    backoff: (
        Literal["exponential", "linear", "constant", "fibonacci"] | Callable[[int], Seconds] | None
    )
    delay: Seconds | None
    multiplier: float | None
    max_delay: Seconds | None
    min_delay: Seconds | None
    jitter: Literal["full", "equal", "decorrelated", "none"] | float | None
    deadline: Seconds | None
    attempt_timeout: Seconds | None
    timeout_multiplier: float | None
    max_retry_after: Seconds | None
    seed: int | None
    name: str | None
    on: (
        type[BaseException]
        | Sequence[type[BaseException]]
        | UnionType
        | Callable[[Any], object]
        | None
    )
    until: Callable[[Any], object] | None
    idempotent: bool
    on_retry: Callable[[Event], object] | None
    on_give_up: Callable[[Event], object] | None
    fallback: Callable[[Exception], object] | None
    budget: Budget | None
    breaker: Breaker | None
    bulkhead: Bulkhead | None
    cancel: threading.Event | None


class BreakerOptions(TypedDict, total=False):
    failure_rate: float | None
    window: Seconds | None
    min_calls: int | None
    consecutive_failures: int | None
    slow_call: Seconds | None
    open_for: Seconds | None
    max_open_for: Seconds | None
    probes: int | None
    probe_timeout: Seconds | None
    on_change: Callable[[CircuitState], object] | None
