"""What a guard knows of a store, so that `relance.redis` is imported only by those who use it."""

from __future__ import annotations

from collections.abc import Callable

from .._native import Breaker, RateLimit
from .._settings.types import CircuitState

Changed = Callable[[CircuitState], None]


class BaseStore:
    __slots__ = ()

    def _attach(self, core: Breaker | RateLimit, changed: Changed | None) -> None:
        raise NotImplementedError


def attach(store: object, core: Breaker | RateLimit, changed: Changed | None = None) -> None:
    if isinstance(store, BaseStore):
        store._attach(core, changed)
    elif store is not None:
        raise TypeError(
            f"store must be a relance.redis.Store, got {type(store).__name__}; "
            'use relance.redis.Store(client, "the dependency\'s name")'
        )
