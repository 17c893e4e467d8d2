"""The driver of async calls, on asyncio and trio."""

from asyncio import iscoroutine
from collections.abc import Awaitable
from types import CoroutineType
from typing import Any

from .._native import Limit
from .._observe import state
from . import loops, nesting
from .call import Call


class Limited:
    """Surrounds an attempt that has a time limit, which the calls inside it inherit."""

    __slots__ = ("_limit", "_timer", "_token")

    def __init__(self, limit: Limit, cancels: bool) -> None:
        self._limit = limit
        self._timer = loops.TimeLimit(limit.left()) if cancels else None

    def __enter__(self) -> None:
        self._token = nesting.LIMIT.set(self._limit)
        if self._timer is not None:
            self._timer.__enter__()
            if state.clock is not None:
                state.clock._watch(self._timer)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._limit.close()
        nesting.reset(self._token)
        if self._timer is not None:
            self._timer.__exit__(kind, error, traceback)


async def drive(
    call: Call, step: Any, function: Any, args: Any, kwargs: Any, pending: Any = None
) -> Any:
    """Like the blocking `drive`. `pending` is the coroutine of the attempt that `step` sends."""
    try:
        if step == "start":
            step = call.start()
        while step is not None:
            if step is True or type(step) is Limit:
                if function is None:
                    return step
                if (plan := call.plan).hedge and (call.detail is not None or call.race.flights):
                    step = call.race.send(step)
                    continue
                scope: nesting.Scope = {}
                mark, token = state.mark, nesting.SCOPE.set(scope)
                try:
                    if pending is None:
                        if state.inject is not None:
                            state.inject()
                        pending = function(*args, **kwargs)
                    if type(pending) is not CoroutineType and not iscoroutine(pending):
                        result = pending
                    elif step is True:
                        result = await pending
                    else:
                        with Limited(step, plan.cancels):
                            result = await pending
                except BaseException as error:
                    step = call.raised(error, mark, state.mark, scope)
                else:
                    if (step := call.returned(result, mark)) is None:
                        return result
                finally:
                    nesting.close(scope, token)
                pending = result = None
                del scope, token
            elif type(step) is str:
                step = getattr(call, step)()
            elif type(step) is float:
                await (state.clock._sleep_async if state.clock else loops.sleep)(step)
                step = call.woke()
            elif step is False:
                result = call.outcome()
                return await result if iscoroutine(result) else result
            else:
                step = await step
    except BaseException as raised:
        call.abandon(raised)
        raise
    return call.result


def take_over(call: Call, function: Any, args: Any, kwargs: Any) -> Awaitable[Any]:
    """Goes on with a call whose plain function has turned out to give a coroutine."""
    call.is_async = True
    return drive(call, call.renewed_limit() or True, function, args, kwargs, call.result)
