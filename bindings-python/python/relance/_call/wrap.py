"""The functions that stand in for decorated ones. A first attempt that succeeds ends here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._observe import state as _state
from . import awaiting as _awaiting
from . import blocking as _blocking
from .call import Call

if TYPE_CHECKING:
    from typing import Any

    from .plan import Plan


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
