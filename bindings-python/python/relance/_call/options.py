"""A policy's options, for type checkers."""

import threading
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, Literal, TypedDict

from .._guards.guards import Breaker, Budget, Bulkhead, Hedge, RateLimit
from .._observe.records import Event
from .._settings.types import Seconds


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
    classify: Callable[[Any], Literal["transient", "permanent"] | Seconds | None] | None
    idempotent: bool
    on_retry: Callable[[Event], object] | None
    on_give_up: Callable[[Event], object] | None
    on_event: Callable[[Event], object] | None
    fallback: Callable[[Exception], object] | None
    budget: Budget | None
    breaker: Breaker | None
    bulkhead: Bulkhead | None
    rate_limit: RateLimit | Sequence[RateLimit] | None
    hedge: Hedge | None
    cancel: threading.Event | None
