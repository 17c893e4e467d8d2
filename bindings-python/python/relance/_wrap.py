"""The functions that stand in for decorated ones. A first attempt that succeeds ends here."""

from __future__ import annotations

from . import _awaiting, _blocking, _state
from ._call import Call
from ._shapes import ASYNC_GENERATOR, COROUTINE, GENERATOR, shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._plan import Plan


def plain(plan: Plan, function: Any) -> Any:
    plan.require_blocking()

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not plan.quick or _state.inject:
            return _blocking.run(Call(plan, function), function, args, kwargs)
        mark = _state.mark
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            call = Call(plan, function, mark)
            call.error = error
        else:
            if plan.engine.finish(result):
                return result
            return _awaiting.run(Call(plan, function, mark), function, args, kwargs, result)
        return _blocking.run(call, function, args, kwargs)

    return wrapper


def awaited(plan: Plan, function: Any) -> Any:
    plan.require_async()

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not plan.quick or _state.inject:
            return await _awaiting.run(Call(plan, function), function, args, kwargs)
        mark = _state.mark
        try:
            result = await function(*args, **kwargs)
        except BaseException as error:
            call = Call(plan, function, mark)
            call.error = error
        else:
            plan.engine.finish(None)
            return result
        return await _awaiting.run(call, function, args, kwargs)

    return wrapper


def wrap(plan: Plan, function: Any) -> Any:
    kind = shape(function)
    if kind == COROUTINE:
        return awaited(plan, function)
    if kind in (GENERATOR, ASYNC_GENERATOR):
        from . import _generators

        plan.refuse("until", "a generator", "raise TryAgain before its first item instead")
        return (_generators.plain if kind == GENERATOR else _generators.awaited)(plan, function)
    return plain(plan, function)
