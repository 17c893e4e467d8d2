"""The loop for blocking code."""

from __future__ import annotations

import time

from . import _awaiting, _state
from ._native import is_coroutine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._call import Call


def retries_after(call: Call, delay: float | bool) -> bool:
    """Sleeps, and says whether the next attempt may start."""
    call.announce(delay)
    cancel = call.plan.cancel
    while delay is not True:
        if delay is False:
            return False
        call.before_sleep(delay)
        if _state.clock is not None:
            _state.clock._sleep(delay)
        elif cancel is not None:
            cancel.wait(delay)
        elif delay:
            time.sleep(delay)
        if cancel is not None and cancel.is_set():
            call.cancel()
            return False
        delay = call.admit()
    call.error = call.result = None
    call.mark = _state.mark
    return True


def run(call: Call, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Takes over at the start of a call, or after its first attempt has failed."""
    handed_over = False
    try:
        while (
            (delay := call.decide()) is not None and retries_after(call, delay)
            if call.begun
            else call.begin()
        ):
            try:
                if _state.inject is not None:
                    _state.inject()
                result = function(*args, **kwargs)
            except BaseException as error:
                call.error = error
                continue
            if is_coroutine(result):
                handed_over = True
                return _awaiting.run(call, function, args, kwargs, result)
            if call.accepts(result):
                return result
        call.give_up()
        return call.outcome()
    except BaseException as raised:
        call.interrupted_by(raised)
        raise
    finally:
        if not handed_over:
            call.close()
