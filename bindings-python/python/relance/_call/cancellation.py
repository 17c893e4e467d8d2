"""Tells a cancellation from a failure."""

from collections.abc import Iterator
from concurrent.futures import CancelledError

from .._observe.records import LONGEST_CHAIN
from . import loops


def is_cancellation(error: BaseException, handled: BaseException | None) -> bool:
    """Whether `error` is a cancellation, or was raised in the place of one by some cleanup.

    The caller already knows about `handled`: its cleanup after a cancellation may retry.
    """
    if not isinstance(error, Exception) or isinstance(error, CancelledError):
        return True
    for interruption in _replaced(error, handled):
        if isinstance(interruption, KeyboardInterrupt | SystemExit):
            return True
        if not isinstance(interruption, GeneratorExit) and loops.is_cancelling():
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
        is_timeouts_own = isinstance(error, TimeoutError) and "Cancelled" in type(context).__name__
        if not isinstance(context, Exception) and not is_timeouts_own:
            yield context
        error = context
