"""Tells plain, async and generator functions apart."""

import functools
import inspect
from typing import Any

PLAIN, GENERATOR = 0, inspect.CO_GENERATOR
COROUTINE, ASYNC_GENERATOR = inspect.CO_COROUTINE, inspect.CO_ASYNC_GENERATOR
_ANY = GENERATOR | COROUTINE | ASYNC_GENERATOR


def _target(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def shape(function: Any) -> int:
    try:
        flags: int = function.__code__.co_flags & _ANY
    except (AttributeError, TypeError):
        function = _target(function)
        code = getattr(function, "__code__", None) or getattr(
            type(function).__call__, "__code__", None
        )
        flags = code.co_flags & _ANY if code else PLAIN
    return flags


def name_of(function: Any) -> str:
    """Never a repr, which for a partial would show its arguments."""
    function = _target(function)
    if not hasattr(function, "__qualname__"):
        function = type(function)
    module = getattr(function, "__module__", None)
    return f"{module}.{function.__qualname__}" if module else str(function.__qualname__)


def check_function(name: str, value: object, *, may_be_async: bool = False) -> None:
    if not callable(value):
        raise TypeError(f"{name} must be a function, got {value!r}")
    if not may_be_async and shape(value) == COROUTINE:
        raise TypeError(f"{name} must be a plain function, got the async {name_of(value)}")
