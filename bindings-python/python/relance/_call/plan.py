"""A policy's options, checked and laid out for the drivers."""

from typing import Any

from .._errors.exceptions import TryAgain
from .._guards.guards import Breaker, Budget, Bulkhead, Hedge, RateLimit
from .._native import Engine, transient
from .._settings.functions import COROUTINE, check_function, name_of, shape

_COLLECTIONS = (tuple, list, set, frozenset)
_HOOKS = ("on_retry", "on_give_up", "on_event", "fallback")
_GUARDS = {"budget": Budget, "breaker": Breaker, "bulkhead": Bulkhead, "hedge": Hedge}
_TYPES: dict[str, type[Any]] = {"name": str, "idempotent": bool, **_GUARDS}
_NOT_SETTINGS = frozenset((*_HOOKS, *_TYPES, "on", "until", "classify", "cancel", "rate_limit"))


def _are_errors(listed: Any) -> bool:
    for kind in listed:
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            return False
    return bool(listed)


class Plan:
    """An option that was not given reads as its default here. The core reads some of them too."""

    name: Any = None
    on: Any = None
    until: Any = None
    classify: Any = None
    backoff: Any = None
    on_retry: Any = None
    on_give_up: Any = None
    on_event: Any = None
    fallback: Any = None
    cancel: Any = None
    budget: Any = None
    breaker: Any = None
    bulkhead: Any = None
    hedge: Any = None
    rate_limit: Any = None
    #: The `cost` of each rate limit, if any has one.
    costs: tuple[Any, ...] = ()
    idempotent = only_transient = has_hooks = False
    #: Those of `on=`, if it is no function.
    classes: tuple[type, ...] | None = None
    async_hook: str | None = None
    #: The async driver cancels an attempt at its limit. An HTTP client does that itself.
    cancels = True

    def __init__(
        self, document: dict[str, Any], options: dict[str, Any], counted_with: Engine | None = None
    ) -> None:
        self.document, self.options = document, options
        settings = {}
        for name, value in options.items():
            if name not in _NOT_SETTINGS and not (name == "backoff" and callable(value)):
                settings[name] = value
            elif value is not None:
                setattr(self, name, self._checked(name, value))
        self.engine = Engine(document, settings, _NOT_SETTINGS, self, counted_with)
        #: A first attempt needs no state.
        self.quick = self.engine.is_unguarded() and self.cancel is None

    def _checked(self, name: str, value: Any) -> Any:
        if name == "on":
            return self._rule(value)
        if name == "rate_limit":
            return self._limits(value if isinstance(value, list | tuple) else [value])
        if name in _TYPES:
            if not isinstance(value, kind := _TYPES[name]):
                raise TypeError(f"{name} must be an instance of {kind.__name__}, got {value!r}")
            return value._core if name in _GUARDS else value
        if name != "cancel":
            check_function(name, value, may_be_async=name in _HOOKS)
            self.has_hooks |= name in _HOOKS
            self.async_hook = name if shape(value) == COROUTINE else self.async_hook
        elif not hasattr(value, "is_set") or shape(getattr(value, "wait", len)) == COROUTINE:
            raise TypeError(f"cancel must be a threading.Event, got {value!r}")
        return value

    def _limits(self, limits: Any) -> Any:
        if not all(isinstance(it, RateLimit) for it in limits):
            given = self.options["rate_limit"]
            raise TypeError(f"rate_limit must be a RateLimit, or a list of them, got {given!r}")
        limits = dict.fromkeys(limits)
        costs = tuple(it._arguments["cost"] for it in limits)
        self.costs = costs if any(costs) else ()
        return [it._core for it in limits]

    def _rule(self, on: Any) -> Any:
        if on is transient:
            self.only_transient = True
            return None
        listed = on if isinstance(on, _COLLECTIONS) else getattr(on, "__args__", (on,))
        if _are_errors(listed):
            self.classes = tuple(listed)
        elif isinstance(on, type) or not callable(on):
            raise TypeError(f"on must be one or more exception classes, or a predicate, got {on!r}")
        else:
            check_function("on", on)
        return on

    def wants(self, error: BaseException) -> bool:
        """What `on=` says. Of a group it must want the whole, or every leaf."""
        if self.classes is not None and isinstance(error, self.classes):
            return True
        if isinstance(error, BaseExceptionGroup):
            return all(isinstance(it, TryAgain) or self.wants(it) for it in error.exceptions)
        return self.classes is None and bool(self.on(error))

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.document, self.options)

    def behaviour(self) -> tuple[object, ...]:
        others = {name: value for name, value in self.options.items() if name in _NOT_SETTINGS}
        return self.engine.document(), self.backoff, others

    def require_blocking(self) -> None:
        if self.hedge is not None:
            self.refuse("hedge", "blocking code, which cannot be cancelled", "use async code")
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
