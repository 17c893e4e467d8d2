"""Runs the attempts of a hedged call as tasks. The async driver still takes every step."""

import asyncio
from collections import deque
from contextlib import nullcontext
from typing import Any

from .._observe import state
from . import awaiting, loops, nesting, waiters
from .call import Call


class Race:
    def __init__(self, call: Call, attempt: Any, group: Any, trio: Any) -> None:
        self._call, self._attempt, self._group, self._trio = call, attempt, group, trio
        self._waiter = waiters.Async()
        #: What cancels each attempt that the machine has yet to hear from.
        self.flights: dict[int, Any] = {}
        #: The attempts that have ended unheard: each one's number, mark, scope, error and result.
        self.ended: deque[tuple[int, int, nesting.Scope, BaseException | None, Any]] = deque()

    def send(self, limit: Any) -> Any:
        number = self._call.attempt
        if self._trio:
            self.flights[number] = flight = self._trio.CancelScope()
            self._group.start_soon(self._fly, number, limit, flight)
        else:
            self.flights[number] = self._group.create_task(self._fly(number, limit, nullcontext()))
        return self.wait(self._call.detail)

    async def _fly(self, number: int, limit: Any, flight: Any) -> None:
        scope: nesting.Scope = {}
        mark, error, result = state.mark, None, None
        token, cancels = nesting.SCOPE.set(scope), self._call.plan.cancels
        try:
            with flight, nullcontext() if limit is True else awaiting.Limited(limit, cancels):
                if state.inject is not None:
                    state.inject()
                result = await self._attempt()
        except BaseException as raised:
            error = raised
        nesting.close(scope, token)
        self.ended.append((number, mark, scope, error, result))
        self._waiter.wake()

    async def wait(self, hedge_after: float | None = None) -> Any:
        call = self._call
        while not self.ended or self.ended[0][0] not in self.flights:
            if self.ended:
                await call.discard(self.ended.popleft()[-1])
            elif not await self._waiter.wait(hedge_after) and not self.ended:
                return call.woke()
        call.attempt, mark, scope, error, result = self.ended.popleft()
        del self.flights[call.attempt]
        if error is None:
            return call.returned(result, mark)
        return call.raised(error, mark, state.mark, scope)

    async def abort(self) -> Any:
        call = self._call
        if (flight := self.flights.pop(call.detail, None)) is not None:
            flight.cancel()
        else:
            await call.discard(call.result)
            call.result = call.error = None
        return call.next()


async def drive(call: Call, step: Any, function: Any, args: Any, kwargs: Any) -> Any:
    trio, raised, result = loops.trio_of(loops.current_task()), None, None
    try:
        async with trio.open_nursery() if trio else asyncio.TaskGroup() as group:
            call.race = race = Race(call, lambda: function(*args, **kwargs), group, trio)
            try:
                result = await awaiting.drive(call, step, function, args, kwargs)
            except BaseException as error:
                raised = error  # The group would wrap it.
            for flight in race.flights.values():
                flight.cancel()
    finally:
        ended, call.race = call.race.ended, None
        for *_, loser in ended:
            await call.discard(loser)
    if raised is not None:
        call.error = raised
        call.raise_error()
    return result
