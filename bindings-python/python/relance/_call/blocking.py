"""The driver of blocking calls."""

import time
from concurrent.futures import CancelledError
from typing import Any

from .._observe import state
from . import awaiting, nesting
from .call import Call


def drive(call: Call, step: Any, function: Any, args: Any, kwargs: Any) -> Any:
    """Takes `step` and those that follow. Without a `function` it returns the step to send."""
    cancel = call.plan.cancel
    try:
        while step is not None:
            if cancel is not None and step in ("start", "woke") and cancel.is_set():
                raise CancelledError("the event given as cancel= was set") from call.error
            if type(step) is str:
                if step == "hand_over":
                    return awaiting.take_over(call, function, args, kwargs)
                step = getattr(call, step)()
            elif type(step) is float:
                if state.clock is not None:
                    state.clock._sleep(step)
                elif step:
                    (time.sleep if cancel is None else cancel.wait)(step)
                step = "woke"
            elif step is False:
                return call.outcome()
            elif function is None:
                return step
            else:
                mark, limit = state.mark, step
                token = None if limit is True else nesting.LIMIT.set(limit)
                try:
                    if state.inject is not None:
                        state.inject()
                    result = function(*args, **kwargs)
                except BaseException as error:
                    step = call.raised(error, mark, state.mark)
                else:
                    step = call.returned(result, mark)
                finally:
                    if token is not None:
                        nesting.LIMIT.reset(token)
                        limit.close()
    except BaseException as raised:
        call.abandon(raised)
        raise
    return call.result
