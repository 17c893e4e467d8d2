"""The driver of blocking calls."""

import time
from typing import Any

from .._native import Limit
from .._observe import state
from . import awaiting, nesting
from .call import Call


def drive(call: Call, step: Any, function: Any, args: Any, kwargs: Any) -> Any:
    """Takes `step` and those that follow. Without a `function` it returns the step to send."""
    try:
        if step == "start":
            step = call.start()
        while step is not None:
            if step is True or type(step) is Limit:
                if function is None:
                    return step
                mark, limit = state.mark, None if step is True else step
                token = limit and nesting.LIMIT.set(limit)
                try:
                    if state.inject is not None:
                        state.inject()
                    result = function(*args, **kwargs) if kwargs else function(*args)
                except BaseException as error:
                    step = call.raised(error, mark, state.mark)
                else:
                    if (step := call.returned(result, mark)) is None:
                        return result
                finally:
                    if limit and token:
                        nesting.LIMIT.reset(token)
                        limit.close()
            elif step == "retry":
                step = call.retry()
            elif step == "check":
                step = call.check()
            elif type(step) is float:
                if state.clock is not None:
                    state.clock._sleep(step)
                elif step:
                    (time.sleep if (cancel := call.plan.cancel) is None else cancel.wait)(step)
                step = call.woke()
            elif step is False:
                return call.outcome()
            elif step == "hand_over":
                return awaiting.take_over(call, function, args, kwargs)
            else:
                step = getattr(call, step)()
    except BaseException as raised:
        call.abandon(raised)
        raise
    return call.result
