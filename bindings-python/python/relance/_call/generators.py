"""Generators are retried up to their first item. After it, everything passes through."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._settings.functions import name_of
from . import wrap as _wrap

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Generator
    from typing import Any

    from .plan import Plan


class _Started:
    """A generator and its first item, or None and what an empty one returned."""

    __slots__ = ("generator", "value")

    def __init__(self, generator: Any, value: Any) -> None:
        self.generator = generator
        self.value = value


def _named_after(function: Any, start: Any) -> Any:
    start.__module__, start.__qualname__ = None, name_of(function)
    return start


def plain(plan: Plan, function: Any) -> Any:
    def start(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Started:
        generator = function(*args, **kwargs)
        try:
            return _Started(generator, next(generator))
        except StopIteration as end:
            return _Started(None, end.value)

    retried_start = _wrap.plain(plan, _named_after(function, start))

    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        started = retried_start(args, kwargs)
        if not isinstance(started, _Started):
            return (yield from started)  # The fallback's items.
        generator, item = started.generator, started.value
        del started
        if generator is None:
            return item
        # `yield from` can only resume with None, so anything else is passed on by hand.
        while True:
            try:
                resume, value = generator.send, (yield item)
            except GeneratorExit:
                generator.close()
                raise
            except BaseException as thrown:
                resume, value = generator.throw, thrown
            if value is None:
                del item
                return (yield from generator)
            try:
                item = resume(value)
            except StopIteration as end:
                return end.value

    return wrapper


def awaited(plan: Plan, function: Any) -> Any:
    async def start(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Started:
        generator = function(*args, **kwargs)
        try:
            return _Started(generator, await anext(generator))
        except StopAsyncIteration:
            return _Started(None, None)

    retried_start = _wrap.awaited(plan, _named_after(function, start))

    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        started = await retried_start(args, kwargs)
        if not isinstance(started, _Started):
            if hasattr(started, "__aiter__"):
                async for item in started:
                    yield item
            else:
                for item in started:
                    yield item
            return
        generator, item = started.generator, started.value
        del started
        while generator is not None:
            try:
                resume, value = generator.asend, (yield item)
            except GeneratorExit:
                await generator.aclose()
                raise
            except BaseException as thrown:
                resume, value = generator.athrow, thrown
            try:
                item = await resume(value)
            except StopAsyncIteration:
                return

    return wrapper
