"""The driver of async calls, on asyncio and trio."""

from asyncio import iscoroutine
from collections.abc import Awaitable
from types import CoroutineType
from typing import Any

from .._observe import state
from . import loops, nesting
from .call import Call


class Inside:
    """Surrounds an attempt: calls inside it report to `scope`, and inherit its limit."""

    __slots__ = ("_limit", "_limit_token", "_timer", "_token", "mark", "scope")

    def __init__(self, limit: Any, cancels: bool) -> None:
        self.mark, self._limit = state.mark, limit
        self.scope: nesting.Scope = {}
        self._timer = loops.TimeLimit(limit.left()) if cancels and limit is not True else None

    def __enter__(self) -> None:
        self._token = nesting.SCOPE.set(self.scope)
        if self._limit is not True:
            self._limit_token = nesting.LIMIT.set(self._limit)
        if self._timer is not None:
            self._timer.__enter__()
            if state.clock is not None:
                state.clock._watch(self._timer)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        nesting.close(self.scope, self._token)
        if self._limit is not True:
            nesting.reset(self._limit_token)
            self._limit.close()
        if self._timer is not None:
            self._timer.__exit__(kind, error, traceback)


async def drive(
    call: Call, step: Any, function: Any, args: Any, kwargs: Any, pending: Any = None
) -> Any:
    """Like the blocking `drive`. `pending` is the coroutine of the attempt that `step` sends."""
    try:
        while step is not None:
            if type(step) is str:
                step = getattr(call, step)()
            elif type(step) is float:
                await (state.clock._sleep_async if state.clock else loops.sleep)(step)
                step = "woke"
            elif type(step) is CoroutineType:
                step = await step
            elif step is False:
                result = call.outcome()
                return await result if iscoroutine(result) else result
            elif function is None:
                return step
            elif call.plan.hedge and (call.detail is not None or call.race.flights):
                step = call.race.send(step)
            else:
                inside = Inside(step, call.plan.cancels)
                try:
                    with inside:
                        if pending is None:
                            if state.inject is not None:
                                state.inject()
                            pending = function(*args, **kwargs)
                        result = await pending if iscoroutine(pending) else pending
                except BaseException as error:
                    step = call.raised(error, inside.mark, state.mark, inside.scope)
                else:
                    step = call.returned(result, inside.mark)
                pending = result = None
                del inside
    except BaseException as raised:
        call.abandon(raised)
        raise
    return call.result


def take_over(call: Call, function: Any, args: Any, kwargs: Any) -> Awaitable[Any]:
    """Goes on with a call whose plain function has turned out to give a coroutine."""
    call.is_async = True
    return drive(call, call.renewed_limit() or True, function, args, kwargs, call.result)
