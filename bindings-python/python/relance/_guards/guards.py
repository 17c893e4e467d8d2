"""The budget, the breaker and the bulkhead: shared by threads, and separate in each process."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypedDict, Unpack
from weakref import ref

from .._native import Breaker as BreakerCore
from .._native import Budget as BudgetCore
from .._native import Bulkhead as BulkheadCore
from .._settings.functions import check_function
from .._settings.types import CircuitState, Seconds

_alive: dict[bytes, ref[_Guard]] = {}
#: A worker drops each task's objects. These stay, so that its tasks share their guards.
_unpickled: list[_Guard] = []
_KEPT_UNPICKLED = 1024


class _Guard:
    __slots__ = ("__weakref__", "_arguments", "_identity")

    def _register(self, arguments: dict[str, Any], identity: bytes | None = None) -> None:
        self._arguments = arguments
        self._identity = key = identity or os.urandom(16)
        forget = _alive.pop
        _alive[key] = ref(self, lambda _: forget(key, None))

    def __reduce__(self) -> tuple[Any, ...]:
        return _counterpart, (type(self), self._identity, self._arguments)

    def __repr__(self) -> str:
        given = (
            f"{name}={value!r}" for name, value in self._arguments.items() if value is not None
        )
        return f"{type(self).__name__}({', '.join(given)})"


def _counterpart(kind: type[_Guard], identity: bytes, arguments: dict[str, Any]) -> _Guard:
    """The one guard in this process that stands for the pickled one."""
    known = _alive.get(identity)
    guard = known() if known else None
    if guard is None:
        guard = kind(**arguments)
        _alive.pop(guard._identity)
        guard._register(arguments, identity)
        _unpickled[:] = [*_unpickled[1 - _KEPT_UNPICKLED :], guard]
    return guard


class Budget(_Guard):
    """Limits the retries that fail, across all calls that share it. `capacity` defaults to 50."""

    __slots__ = ("_core",)

    def __init__(self, capacity: int | None = None) -> None:
        self._core = BudgetCore(capacity)
        self._register({"capacity": capacity})

    @property
    def level(self) -> float:
        """From 0 to the capacity. HTTP clients do not use this level, but one for each origin."""
        return self._core.level()


class Bulkhead(_Guard):
    """Bounds the attempts in flight, and refuses the rest at once."""

    __slots__ = ("_core",)

    def __init__(self, limit: int) -> None:
        self._core = BulkheadCore(limit)
        self._register({"limit": limit})

    @property
    def in_flight(self) -> int:
        return self._core.in_flight()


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


class Breaker(_Guard):
    """After too many failures it refuses attempts for a time, then lets probes through."""

    __slots__ = ("_core",)

    def __init__(self, **options: Unpack[BreakerOptions]) -> None:
        settings: dict[str, Any] = dict(options)
        if (on_change := settings.pop("on_change", None)) is not None:
            check_function("on_change", on_change)
        self._core = BreakerCore(settings)
        self._register(dict(options))

    @property
    def state(self) -> CircuitState:
        return self._core.state()

    def force_open(self) -> None:
        """Refuses every attempt until `reset()`."""
        self._move(self._core.force_open)

    def reset(self) -> None:
        """Closes it and forgets every failure."""
        self._move(self._core.reset)

    def _move(self, change: Callable[[], None]) -> None:
        before = self.state
        change()
        if self.state != before:
            self._changed(self.state)

    def _changed(self, state: CircuitState) -> None:
        if (on_change := self._arguments.get("on_change")) is not None:
            on_change(state)


def renew(*kinds: type[Budget | Bulkhead]) -> None:
    for known in _alive.copy().values():
        guard = known()
        if isinstance(guard, kinds):
            guard._core.reset()


if hasattr(os, "register_at_fork"):
    # A breaker keeps what it knows about the dependency. Its lost probes expire.
    os.register_at_fork(after_in_child=lambda: renew(Budget, Bulkhead))
