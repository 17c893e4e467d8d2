"""A policy's options, checked and laid out for the loops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._guards.guards import Breaker, Budget, Bulkhead
from .._native import Engine
from .._settings.functions import COROUTINE, check_function, name_of, shape
from .judge import Rule, rule_for

if TYPE_CHECKING:
    import threading
    from collections.abc import Callable
    from typing import Any

    from .._observe.records import Event

_HOOKS = ("on_retry", "on_give_up", "fallback")
_TYPES: dict[str, type[Any]] = {
    "name": str,
    "idempotent": bool,
    "budget": Budget,
    "breaker": Breaker,
    "bulkhead": Bulkhead,
}
_NOT_SETTINGS = frozenset((*_HOOKS, *_TYPES, "on", "until", "cancel"))


def _check(name: str, value: Any) -> None:
    if name in _HOOKS or name == "until":
        check_function(name, value, may_be_async=name != "until")
    elif name == "cancel":
        if not hasattr(value, "is_set") or shape(getattr(value, "wait", len)) == COROUTINE:
            raise TypeError(f"cancel must be a threading.Event, got {value!r}")
    elif name != "on" and not isinstance(value, _TYPES[name]):
        raise TypeError(f"{name} must be an instance of {_TYPES[name].__name__}, got {value!r}")


class Plan:
    __slots__ = (
        "async_hook",
        "backoff",
        "cancel",
        "document",
        "engine",
        "fallback",
        "has_budget",
        "idempotent",
        "name",
        "on_give_up",
        "on_retry",
        "options",
        "quick",
        "rule",
        "until",
    )

    def __init__(self, document: dict[str, Any], options: dict[str, Any]) -> None:
        self.document = document
        self.options = options
        self.async_hook: str | None = None
        settings = {}
        for name, value in options.items():
            if name not in _NOT_SETTINGS:
                settings[name] = value
            elif value is not None:
                _check(name, value)
                if name in _HOOKS and shape(value) == COROUTINE:
                    self.async_hook = name
        self.backoff: Callable[[int], object] | None = None
        if callable(settings.get("backoff")):
            self.backoff = settings.pop("backoff")
            check_function("backoff", self.backoff)

        get = options.get
        self.name: str | None = get("name")
        self.rule: Rule | None = rule_for(get("on"))
        self.until: Callable[[Any], object] | None = get("until")
        self.idempotent = bool(get("idempotent"))
        self.on_retry: Callable[[Event], object] | None = get("on_retry")
        self.on_give_up: Callable[[Event], object] | None = get("on_give_up")
        self.fallback: Callable[[Exception], object] | None = get("fallback")
        self.cancel: threading.Event | None = get("cancel")
        budget, breaker, bulkhead = get("budget"), get("breaker"), get("bulkhead")
        guards = (budget and budget._core, breaker and breaker._core, bulkhead and bulkhead._core)
        self.engine = Engine(document, settings, _NOT_SETTINGS, self.until is not None, guards)
        self.has_budget = budget is not None
        #: A first attempt needs no state.
        self.quick = self.engine.is_unguarded() and self.until is None and self.cancel is None

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.document, self.options)

    def behaviour(self) -> tuple[object, ...]:
        others = {name: value for name, value in self.options.items() if name in _NOT_SETTINGS}
        return self.engine.document(), self.backoff, others

    def with_default_budget(self, budget: Budget) -> Plan:
        """This plan, counted in the same stats. `budget=None` says that it wants no budget."""
        if "budget" in self.options:
            return self
        plan = Plan(self.document, {**self.options, "budget": budget})
        plan.engine = self.engine.with_budget(budget._core)
        return plan

    def require_blocking(self) -> None:
        if hook := self.async_hook:
            raise TypeError(
                f"{hook} is the async {name_of(self.options[hook])}, which blocking code cannot"
                " await; use a plain function, or retry an async one"
            )

    def require_async(self) -> None:
        if self.cancel is not None:
            raise TypeError("cancel is for blocking code; cancel the task of an async call instead")

    def refuse(self, option: str, where: str, fix: str) -> None:
        if self.options.get(option) is not None:
            raise TypeError(f"{option} does not apply to {where}; {fix}")
