"""Turns an error into the core's facts, as the `on=` option sees them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from .._native import Failure
from .._observe.records import given_up_since
from .._settings.functions import check_function
from . import loops as _loops
from .recognise import LONGEST_CHAIN, is_known, recognise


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
    return judge(error, Rule(), False, sys.maxsize).stop_reason() is None


def judge(error: BaseException, rule: Rule | None, idempotent: bool, mark: int) -> Failure:
    # The user's own word overrules an unsafe request and an inner policy, so neither is looked for.
    is_users_word = rule is not None and bool(rule.classes or rule.predicate is not None)
    if isinstance(error, BaseExceptionGroup):
        if rule is not None and isinstance(error, rule.classes):
            rule = Rule((BaseException,))
        failure, *others = (judge(leaf, rule, idempotent, mark) for leaf in error.exceptions)
        for other in others:
            failure = failure.beside(other)
        return failure if is_users_word else nested(failure, error, idempotent, mark)

    failure = recognise(error, idempotent or is_users_word)
    if not is_users_word:
        failure = nested(failure, error, idempotent, mark)
    return failure if rule is None else failure.under(rule.verdict(error))


def nested(failure: Failure, subject: object, idempotent: bool, mark: int) -> Failure:
    """Notes it if an inner policy gave up on `subject`, or on what it wraps, since `mark`."""
    for _ in range(LONGEST_CHAIN):
        reason = given_up_since(subject, mark)
        if reason is not None and not (idempotent and reason == "not_idempotent"):
            failure = failure.given_up_inside(reason)
        if not isinstance(subject, BaseException):
            break
        # A failure in its own right may merely follow another, as when a cache is down too.
        subject = subject.__cause__ or (None if is_known(subject) else subject.__context__)
    return failure


def is_cancellation(error: BaseException, handled: BaseException | None = None) -> bool:
    """Whether `error` is a cancellation, or was raised in the place of one by some cleanup.

    The caller already knows about `handled`: its cleanup after a cancellation may retry.
    """
    if not isinstance(error, Exception):
        return True
    if isinstance(error, CancelledError):
        return True
    for interruption in _replaced(error, handled):
        if isinstance(interruption, KeyboardInterrupt | SystemExit):
            return True
        if not isinstance(interruption, GeneratorExit) and _loops.is_cancelling():
            return True
    # A task group raises its children's errors in the place of its own cancellation.
    return isinstance(error, ExceptionGroup) and all(
        is_cancellation(leaf, handled) for leaf in error.exceptions
    )


def _replaced(error: BaseException, handled: BaseException | None) -> Iterator[BaseException]:
    for _ in range(LONGEST_CHAIN):
        context = error.__context__
        if context is None or context is handled:
            return
        # A timeout works by cancelling, and has taken its own request back by now.
        is_timeouts_own = isinstance(error, TimeoutError) and type(context).__name__.startswith(
            "Cancelled"
        )
        if not isinstance(context, Exception) and not is_timeouts_own:
            yield context
        error = context
