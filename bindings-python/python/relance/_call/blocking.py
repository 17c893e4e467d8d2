"""The loop for blocking code."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from .._native import is_coroutine
from .._observe import state as _state
from . import awaiting as _awaiting

if TYPE_CHECKING:
    from typing import Any

    from .call import Call, Step


def wait(call: Call, step: Step) -> bool:
    """Sleeps for as long as it is told to, and says whether an attempt may start."""
    if type(step) is float:
        call.announce(step)
    cancel = call.plan.cancel
    while type(step) is float:
        call.before_sleep(step)
        if _state.clock is not None:
            _state.clock._sleep(step)
        elif cancel is not None:
            cancel.wait(step)
        elif step:
            time.sleep(step)
        if cancel is not None and cancel.is_set():
            call.cancel()
            return False
        step = call.admit()
    return step is True


def run(call: Call, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Takes over at the start of a call, or after its first attempt has failed."""
    handed_over = False
    try:
        while wait(call, call.decide()) if call.begun else call.begin():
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
