"""One quota and one breaker for a whole fleet, on Redis or Valkey."""

from __future__ import annotations

import asyncio
import os
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NoReturn
from weakref import WeakMethod

from ._guards.couriers import Courier, LoopCourier, Reply, ThreadCourier
from ._guards.store import BaseStore, Changed
from ._native import Breaker, Ledger, Link, RateLimit
from ._observe.report import logger

__all__ = ["Store"]

#: How often a keeper with no event loop looks whether its guard is still in use, in seconds.
_DORMANT_LOOK = 5.0
_keepers: set[_Keeper] = set()


class Store(BaseStore):
    """Where the processes that call one dependency share a `RateLimit` and a `Breaker`.

    `client` is your own redis-py or valkey-py client, sync or async. `name` is the dependency's.
    """

    __slots__ = ("_client", "_is_closed", "_ledger", "_name")

    def __init__(self, client: object, name: str) -> None:
        is_client = all(callable(getattr(client, it, None)) for it in ("eval", "evalsha"))
        if not is_client or isinstance(client, type) or "Pipeline" in type(client).__name__:
            raise TypeError(
                f"client must be a redis-py or valkey-py client, got {type(client).__name__}; "
                "use one such as redis.Redis.from_url(url)"
            )
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, got {type(name).__name__}")
        self._client, self._name, self._ledger = client, name, Ledger(name)
        self._is_closed = False

    def close(self) -> None:
        """Stops using the client, which stays open. Its guards go on as with a lost store."""
        self._is_closed = True

    def _attach(self, core: Breaker | RateLimit, changed: Changed | None) -> None:
        _Keeper(self, core, changed).start()

    def __repr__(self) -> str:
        return f"Store({self._name!r})"

    def __deepcopy__(self, _: object) -> Store:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Store cannot be pickled; make it and its guards at a module's top level")


class _Keeper:
    """The thread that polls one guard's link, for as long as the guard is in use."""

    def __init__(self, store: Store, core: Breaker | RateLimit, changed: Changed | None) -> None:
        self._store = store
        self._changed = changed and WeakMethod(changed)
        self._inbox: SimpleQueue[Reply | asyncio.AbstractEventLoop | None] = SimpleQueue()
        self._link = Link(store._ledger, core, self._inbox.put, asyncio._get_running_loop)
        self._error: BaseException | None = None

    def start(self) -> None:
        _keepers.add(self)
        client = self._store._client
        kind = LoopCourier if hasattr(client, "__aenter__") else ThreadCourier
        courier: Courier = kind(client, self._inbox.put)
        if loop := asyncio._get_running_loop():
            courier.meet(loop)
        self._link.wake_on_use()
        Thread(target=self._keep, args=(courier,), name="relance", daemon=True).start()

    def restart(self) -> None:
        self._store._ledger.after_fork()
        self._inbox = SimpleQueue()
        self._link.after_fork(self._inbox.put)
        self.start()

    def _keep(self, courier: Courier) -> None:
        while not (self._store._is_closed or self._link.is_abandoned()):
            self._step(courier)
            if self._changed and (state := self._link.take_change()) and (tell := self._changed()):
                try:
                    tell(state)
                except Exception:
                    logger.exception("on_change failed")
        self._link.leave()
        courier.stop()
        _keepers.discard(self)

    def _step(self, courier: Courier) -> None:
        if courier.is_dormant:
            self._link.wake_on_use()
            self._wait(courier, _DORMANT_LOOK)
            return
        match self._link.poll():
            case str(message):
                # An error's own words can hold an address or a password.
                cause = f" ({type(self._error).__name__})" if self._error else ""
                logger.warning('store "%s" %s%s', self._store._name, message, cause)
            case tuple() as command:
                self._error = None
                courier.send(command)
            case seconds:
                self._wait(courier, seconds)

    def _wait(self, courier: Courier, seconds: float) -> None:
        try:
            news = self._inbox.get(timeout=seconds)
        except Empty:
            return
        if isinstance(news, list):
            self._link.hear(news)
        elif isinstance(news, BaseException):
            self._error = news
            self._link.hear([])
            self._link.wake_on_use()
        else:
            courier.meet(news)


def _restart_keepers() -> None:
    for keeper in _keepers.copy():
        keeper.restart()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_keepers)
