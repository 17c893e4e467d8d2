"""The `on=` option."""

from __future__ import annotations

import sys

from ._shapes import check_function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Rule:
    """The user's `on=`. With neither classes nor a predicate, it is `on=transient`."""

    __slots__ = ("classes", "predicate")

    def __init__(
        self, classes: tuple[type, ...] = (), predicate: Callable[[Any], object] | None = None
    ) -> None:
        self.classes = classes
        self.predicate = predicate

    def verdict(self, error: BaseException) -> bool | None:
        if self.predicate is not None:
            return bool(self.predicate(error))
        return isinstance(error, self.classes) if self.classes else None


def rule_for(on: Any) -> Rule | None:
    if on is None:
        return None
    if on is transient:
        return Rule()
    if isinstance(on, type) and issubclass(on, BaseException):
        return Rule((on,))
    listed = on if isinstance(on, tuple | list | set | frozenset) else getattr(on, "__args__", ())
    if listed and all(isinstance(it, type) and issubclass(it, BaseException) for it in listed):
        return Rule(tuple(listed))
    if isinstance(on, type) or not callable(on):
        raise TypeError(f"on must be one or more exception classes, or a predicate, got {on!r}")
    check_function("on", on)
    return Rule(predicate=on)


def transient(error: BaseException, /) -> bool:
    """Whether `error` is known to pass: refused, reset, timed out, or a retryable status.

    `on=transient` is the default rule without the errors that nothing is known about.
    """
    from ._judge import judge

    return judge(error, Rule(), False, sys.maxsize).stop_reason() is None
