"""The guards: shared by threads, and separate in each process unless they have a store."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypedDict, Unpack
from weakref import ref

from .._native import Breaker as BreakerCore
from .._native import Budget as BudgetCore
from .._native import Bulkhead as BulkheadCore
from .._native import Hedge as HedgeCore
from .._native import RateLimit as RateLimitCore
from .._settings.functions import check_function
from .._settings.types import CircuitState, Seconds
from .store import BaseStore, attach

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
    """Bounds the attempts in flight. Up to `queue` more wait, and the rest are refused."""

    __slots__ = ("_core",)

    def __init__(self, limit: int, *, queue: int | None = None) -> None:
        self._core = BulkheadCore(limit, queue)
        self._register({"limit": limit, "queue": queue})

    @property
    def in_flight(self) -> int:
        return self._core.in_flight()

    @property
    def waiting(self) -> int:
        return self._core.waiting()


class RateLimit(_Guard):
    """Every attempt takes its turn: `limit` in each `per`, or else at a rate that it learns.

    `cost` gets the request, or the function's arguments, and gives what an attempt uses up.
    """

    __slots__ = ("_core",)

    def __init__(
        self,
        limit: float | None = None,
        *,
        per: Seconds | None = None,
        burst: float | None = None,
        queue: int | None = None,
        cost: Callable[..., float] | None = None,
        store: BaseStore | None = None,
    ) -> None:
        if cost is not None:
            check_function("cost", cost)
        settings = {"limit": limit, "per": per, "burst": burst, "queue": queue}
        self._core = RateLimitCore(settings, cost is not None)
        self._register({**settings, "cost": cost, "store": store})
        attach(store, self._core)

    @property
    def rate(self) -> float | None:
        """What it admits in a second, or None until it knows of a limit."""
        return self._core.rate()

    @property
    def waiting(self) -> int:
        return self._core.waiting()

    def reset(self) -> None:
        """Forgets what it has learnt, and every turn taken."""
        self._core.reset()


class Hedge(_Guard):
    """Sends one copy of a slow async attempt: `after` this long, or else a time that it learns."""

    __slots__ = ("_core",)

    def __init__(self, *, after: Seconds | None = None) -> None:
        self._core = HedgeCore(after)
        self._register({"after": after})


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
    store: BaseStore | None


class Breaker(_Guard):
    """After too many failures it refuses attempts for a time, then lets probes through."""

    __slots__ = ("_core",)

    def __init__(self, **options: Unpack[BreakerOptions]) -> None:
        settings: dict[str, Any] = dict(options)
        if (on_change := settings.pop("on_change", None)) is not None:
            check_function("on_change", on_change)
        store = settings.pop("store", None)
        self._core = BreakerCore(settings)
        self._register(dict(options))
        attach(store, self._core, self._changed)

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


def tell_all(method: str) -> None:
    """Calls this method of the core of each guard that has it."""
    for known in _alive.copy().values():
        if (found := getattr(getattr(known(), "_core", None), method, None)) is not None:
            found()


if hasattr(os, "register_at_fork"):
    # A breaker keeps what it knows about the dependency. Its lost probes expire.
    os.register_at_fork(after_in_child=lambda: tell_all("after_fork"))
