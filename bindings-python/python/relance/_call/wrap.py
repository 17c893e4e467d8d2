"""The functions that stand in for decorated ones. A first attempt that succeeds ends here."""

from typing import Any

from .._observe import state
from . import awaiting, blocking, hedging, nesting
from .call import Call
from .plan import Plan


def plain(plan: Plan, function: Any) -> Any:
    plan.require_blocking()

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not plan.quick or state.inject:
            call = Call(plan, function, nesting.LIMIT.get(), False)
            if plan.costs:
                call.price(args, kwargs)
            return blocking.drive(call, "start", function, args, kwargs)
        mark = state.mark
        try:
            # `**` copies even an empty dict.
            result = function(*args, **kwargs) if kwargs else function(*args)
        except BaseException as error:
            call = Call(plan, function, nesting.LIMIT.get(), False)
            step = call.raised(error, mark, state.mark)
        else:
            if plan.engine.finish_with(result):
                return result
            call = Call(plan, function, nesting.LIMIT.get(), False)
            step = call.returned(result, mark)
        return blocking.drive(call, step, function, args, kwargs)

    return wrapper


def awaited(plan: Plan, function: Any) -> Any:
    plan.require_async()

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not plan.quick or state.inject:
            call = Call(plan, function, nesting.LIMIT.get(), True)
            if plan.costs:
                call.price(args, kwargs)
            return await (hedging if plan.hedge else awaiting).drive(
                call, "start", function, args, kwargs
            )
        scope: nesting.Scope = {}
        mark, token = state.mark, nesting.SCOPE.set(scope)
        try:
            result = await (function(*args, **kwargs) if kwargs else function(*args))
        except BaseException as error:
            call = Call(plan, function, nesting.LIMIT.get(), True)
            step = call.raised(error, mark, state.mark, scope)
            nesting.close(scope, token)
        else:
            plan.engine.finish()
            try:
                nesting.SCOPE.reset(token)
            except ValueError:
                pass  # Another context has resumed it.
            if scope:
                nesting.pass_on(scope)
            return result
        del scope, token
        return await awaiting.drive(call, step, function, args, kwargs)

    return wrapper
