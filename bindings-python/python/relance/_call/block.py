"""The block form: `for attempt in policy`, and `async for`."""

import sys
from typing import Any, Self

from .._observe import state
from . import awaiting, blocking, nesting
from .call import Call
from .plan import Plan

_ADMITTED, _RUNNING = object(), object()


class _BlockCall(Call):
    __slots__ = ("before", "step")
    before: BaseException | None
    step: Any

    def handled(self) -> BaseException | None:
        return self.before

    def settle(self, step: Any) -> None:
        """Takes the steps that need no wait, so that the last error is raised by its `with`."""
        self.step = None
        try:
            while type(step) is str and step != "retry":
                step = getattr(self, step)()
            if step is False:
                self.raise_error()
        except BaseException as raised:
            self.abandon(raised)
            raise
        self.step = step


class Attempt:
    """One attempt of a block. `with attempt:` catches a failure that is to be retried."""

    __slots__ = ("_call", "_limit", "_limited", "_mark", "_scope", "_token", "number")

    def __init__(self, call: _BlockCall, limit: Any) -> None:
        self._call, self._limit = call, limit
        #: Counts from 1.
        self.number = call.attempt

    @property
    def timeout(self) -> float | None:
        """The seconds that this attempt may take. Blocking code has to keep to them itself."""
        return None if self._limit is True else float(self._limit.left())

    def __enter__(self) -> Self:
        if self._call.step is not _ADMITTED:
            raise RuntimeError("an attempt can be entered only once")
        self._call.step = _RUNNING
        self._scope: nesting.Scope = {}
        self._mark, self._token = state.mark, nesting.SCOPE.set(self._scope)
        if self._limit is not True:
            self._limited = awaiting.Limited(self._limit, self._call.is_async)
            self._limited.__enter__()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> bool:
        call = self._call
        nesting.close(self._scope, self._token)
        if self._limit is not True:
            try:
                self._limited.__exit__(kind, error, traceback)
            except BaseException as timed_out:
                error = timed_out
        if error is not None:
            call.settle(call.raised(error, self._mark, state.mark, self._scope))
        elif (step := call.succeed()) is None:
            call.step = None
        else:
            call.settle(step)
        return error is not None


class Block:
    __slots__ = ("_call",)

    def __init__(self, plan: Plan, is_async: bool) -> None:
        self._call = _BlockCall(plan, None, nesting.LIMIT.get(), is_async)
        self._call.step = "start"
        if plan.until or plan.fallback or plan.hedge or plan.costs:
            plan.refuse("until", "a block, which has no result", "raise TryAgain instead")
            plan.refuse("fallback", "a block, which has no result", "catch the error instead")
            plan.refuse("hedge", "a block, which cannot run twice at once", "use an async function")
            self._call.price((), {})

    def __del__(self) -> None:
        """The loop was left before `with`, as by Ctrl-C, and a traceback may keep the attempt."""
        if self._call.step is _ADMITTED:
            self._call.step = None
            self._call.cancel()

    def _take_step(self) -> Any:
        step, self._call.step = self._call.step, None
        if step is _ADMITTED or step is _RUNNING:
            self._call.cancel()
            raise RuntimeError("put the work of each attempt in `with attempt:`")
        return step

    def _admitted(self, limit: Any) -> Attempt | None:
        """The next attempt, unless the call is over or a rehearsed fault has taken its place."""
        if limit is None:
            return None
        call = self._call
        call.before = sys.exception()
        try:
            if state.inject is not None:
                state.inject()
        except Exception as error:
            call.settle(call.raised(error, 0, 0))
            return None
        call.step = _ADMITTED
        return Attempt(call, limit)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Attempt:
        while self._call.step is not None:
            if attempt := self._admitted(
                blocking.drive(self._call, self._take_step(), None, None, None)
            ):
                return attempt
        raise StopIteration

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Attempt:
        while self._call.step is not None:
            step = self._take_step()
            if attempt := self._admitted(await awaiting.drive(self._call, step, None, None, None)):
                return attempt
        raise StopAsyncIteration
