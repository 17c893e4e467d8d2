"""Policy, and the decorator."""

import functools
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, ParamSpec, Self, TypeVar, Unpack, cast, overload

from .._observe.records import Stats
from .._settings.functions import ASYNC_GENERATOR, COROUTINE, GENERATOR, shape
from . import generators
from .block import Attempt, Block
from .options import Options
from .plan import Plan
from .wrap import awaited, plain

_P = ParamSpec("_P")
_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., Any])
_MANAGERS: dict[str, Any] = {
    "contextmanager.<locals>.helper": contextmanager,
    "asynccontextmanager.<locals>.helper": asynccontextmanager,
}


def wrap(plan: Plan, function: Any) -> Any:
    kind = shape(function)
    if kind == COROUTINE:
        return awaited(plan, function)
    if kind in (GENERATOR, ASYNC_GENERATOR):
        plan.refuse("until", "a generator", "raise TryAgain before its first item instead")
        return (generators.plain if kind == GENERATOR else generators.awaited)(plan, function)
    return plain(plan, function)


def _decorate(plan: Plan, function: Any) -> Any:
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(_decorate(plan, function.__func__))
    if not callable(function) or (
        isinstance(function, type) and issubclass(function, BaseException)
    ):
        raise TypeError(
            f"retry takes the function to retry, got {function!r}; options are keywords,"
            " and the errors to retry go in on="
        )
    code = getattr(function, "__code__", None)
    if (manager := _MANAGERS.get(getattr(code, "co_qualname", ""))) is not None:
        # Calling it only makes the manager. What can fail is its generator, up to the `yield`.
        return manager(_decorate(plan, cast("Any", function).__wrapped__))
    # The attributes of a callable object are its state, not metadata.
    attributes = ("__dict__",) if code else ()
    return functools.update_wrapper(wrap(plan, function), function, updated=attributes)


class Policy:
    """When to retry, and how long to wait. It is immutable, picklable, and a decorator.

    By default a call gets 4 attempts, with fully jittered delays that start at 0.5 s and double.
    Durations are seconds or a `timedelta`.
    """

    __slots__ = ("_plan",)

    def __init__(self, **options: Unpack[Options]) -> None:
        self._plan = Plan({}, dict(options))

    @classmethod
    def _from(
        cls, document: dict[str, Any], options: dict[str, Any], counted_with: Any = None
    ) -> Self:
        policy = cls.__new__(cls)
        policy._plan = Plan(document, options, counted_with)
        return policy

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], /, **options: Unpack[Options]) -> Self:
        """Reads the document that Rust and JavaScript read too. `options` override it."""
        if not hasattr(document, "keys"):
            raise TypeError(f"from_dict takes a mapping, got a {type(document).__name__}")
        return cls._from(dict(document), dict(options))

    def to_dict(self) -> dict[str, Any]:
        """The settings as the portable document. Hooks, rules and guards are not part of it."""
        if self._plan.backoff is not None:
            raise ValueError("a backoff function cannot be written to a document")
        return self._plan.engine.document()

    def replace(self, **options: Unpack[Options]) -> Self:
        """A policy with these options changed. It has the same guards, and stats of its own."""
        return self._from(self._plan.document, {**self._plan.options, **options})

    def schedule(self, seed: int | None = None) -> list[float]:
        """The delays, in seconds, of a call whose attempts all fail at once."""
        return self._plan.engine.schedule(seed, self._plan.backoff)

    def stats(self) -> Stats:
        calls, give_ups, *others = self._plan.engine.stats()
        return Stats(calls, dict(give_ups), *others)

    def call(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Calls `function` under this policy. If it is async, await the result."""
        result: _T = wrap(self._plan, function)(*args, **kwargs)
        return result

    def __call__(self, function: _F, /) -> _F:
        decorated: _F = _decorate(self._plan, function)
        return decorated

    def __iter__(self) -> Iterator[Attempt]:
        self._plan.require_blocking()
        return Block(self._plan, False)

    def __aiter__(self) -> AsyncIterator[Attempt]:
        self._plan.require_async()
        return Block(self._plan, True)

    def __eq__(self, other: object) -> bool:
        """Policies are equal when they behave alike, whatever their stats."""
        if not isinstance(other, Policy):
            return NotImplemented
        return self._plan.behaviour() == other._plan.behaviour()

    def __hash__(self) -> int:
        return hash(tuple(self._plan.engine.document().items()))

    def __repr__(self) -> str:
        document = self._plan.document
        options = [f"{name}={value!r}" for name, value in self._plan.options.items()]
        if document:
            return f"Policy.from_dict({', '.join([repr(document), *options])})"
        return f"Policy({', '.join(options)})"


@overload
def retry(function: _F, /, **options: Unpack[Options]) -> _F: ...
@overload
def retry(**options: Unpack[Options]) -> Policy: ...


def retry(function: Any = ..., /, **options: Unpack[Options]) -> Any:
    """Retries a function, which must be safe to run again. It takes the options of Policy."""
    policy = Policy(**options)
    return policy if function is ... else policy(function)
