"""Turns an error into the core's facts, as the `on=` option sees them."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from . import _loops
from ._native import Failure
from ._recognise import LONGEST_CHAIN, is_known, recognise, says_only_its_class
from ._records import given_up_since
from ._rule import Rule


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


def depends_on_class(error: BaseException, rule: Rule | None) -> bool:
    """Whether `judge` gives the same for every bare error of this class."""
    return says_only_its_class(error) and (rule is None or rule.predicate is None)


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
    futures = sys.modules.get("concurrent.futures")
    if futures is not None and isinstance(error, futures.CancelledError):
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
