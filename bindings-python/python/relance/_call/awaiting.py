"""The loop for asyncio and trio."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._native import is_coroutine
from .._observe import state as _state
from . import loops as _loops

if TYPE_CHECKING:
    from collections.abc import Awaitable
    from typing import Any

    from .call import Call


async def settled(value: Any) -> Any:
    """What a hook gave, whether it was async or not."""
    return await value if is_coroutine(value) else value


def sleep(call: Call, seconds: float) -> Awaitable[None]:
    """No coroutine itself, since each waiting call would hold its frame."""
    call.before_sleep(seconds)
    return (_state.clock._sleep_async if _state.clock else _loops.sleep)(seconds)


async def run(
    call: Call, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], pending: Any = None
) -> Any:
    """Like the blocking `run`. `pending` is the coroutine of an attempt that has been admitted."""
    try:
        while True:
            step = pending is not None or (call.decide() if call.begun else call.begin())
            if type(step) is float:
                await settled(call.announce(step))
            while type(step) is float:
                await sleep(call, step)
                step = call.admit()
            if not step:
                break
            try:
                if pending is None:
                    if _state.inject is not None:
                        _state.inject()
                    pending = function(*args, **kwargs)
                if not is_coroutine(pending):
                    result = pending
                elif (limit := call.time_limit()) is None:
                    result = await pending
                else:
                    with _loops.TimeLimit(limit):
                        result = await pending
            except BaseException as error:
                call.error = error
                continue
            finally:
                pending = None
            if call.accepts(result):
                return result
        await settled(call.give_up())
        return await settled(call.outcome())
    except BaseException as raised:
        call.interrupted_by(raised)
        raise
    finally:
        call.close()
