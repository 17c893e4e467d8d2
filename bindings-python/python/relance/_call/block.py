"""The block form: `for attempt in policy`, and `async for`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from .._observe import state as _state
from . import awaiting as _awaiting
from . import blocking as _blocking
from . import loops as _loops
from .call import Call

if TYPE_CHECKING:
    from types import TracebackType
    from typing import Self

    from .call import Step
    from .plan import Plan


class Attempt:
    """One attempt of a block. `with attempt:` catches a failure that is to be retried."""

    __slots__ = ("_block", "_limit", "number")

    def __init__(self, block: _Block) -> None:
        self._block = block
        self._limit: _loops.TimeLimit | None = None
        #: Counts from 1.
        self.number = block.call.run.made()

    @property
    def timeout(self) -> float | None:
        """The seconds that this attempt may take. Blocking code has to keep to them itself."""
        return self._block.call.run.timeout()

    def __enter__(self) -> Self:
        block = self._block
        if block.stage != _ADMITTED:
            raise RuntimeError("an attempt can be entered only once")
        block.stage = _RUNNING
        if block.is_async and (seconds := self.timeout) is not None:
            self._limit = _loops.TimeLimit(seconds)
            self._limit.__enter__()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        if self._limit is not None:
            try:
                self._limit.__exit__(kind, error, traceback)
            except BaseException as timed_out:
                error = timed_out
        return self._block.ended(error)


_NEW, _ADMITTED, _RUNNING, _FAILED, _DONE = range(5)


class _Block:
    __slots__ = ("call", "handled", "stage", "step")
    is_async = False

    def __init__(self, plan: Plan) -> None:
        if plan.until or plan.fallback:
            plan.refuse("until", "a block, which has no result", "raise TryAgain instead")
            plan.refuse("fallback", "a block, which has no result", "catch the error instead")
        self.call = Call(plan, None)
        self.stage = _NEW
        self.step: Step = False
        self.handled: BaseException | None = None

    def ended(self, error: BaseException | None) -> bool:
        """Whether to swallow `error`. One that ends the call is raised from the `with` itself."""
        call, self.stage = self.call, _DONE
        if error is None:
            call.run.succeed()
            return False
        call.error = error
        try:
            self.step = call.decide(self.handled)
            # Only `__anext__` can await `on_give_up`.
            awaits_hook = self.is_async and call.plan.on_give_up and call.run.reason()
            if self.step is not False or awaits_hook:
                self.stage = _FAILED
            else:
                call.give_up()
                call.raise_error()
        finally:
            if self.stage == _DONE:
                call.close()
        return True

    def admitted(self) -> Attempt | None:
        """The next attempt, or None if a rehearsed fault has taken its place."""
        self.handled = sys.exception()
        if _state.inject is not None:
            try:
                _state.inject()
            except Exception as error:
                self.ended(error)
                return None
        self.stage = _ADMITTED
        return Attempt(self)

    def is_over(self) -> bool:
        if self.stage in (_ADMITTED, _RUNNING):
            self.call.close()
            raise RuntimeError("put the work of each attempt in `with attempt:`")
        return self.stage == _DONE

    def abandon(self, raised: BaseException) -> None:
        self.stage = _DONE
        self.call.interrupted_by(raised)
        self.call.close()


class Block(_Block):
    __slots__ = ()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Attempt:
        call = self.call
        while not self.is_over():
            try:
                if not (_blocking.wait(call, self.step) if call.begun else call.begin()):
                    call.give_up()
                    call.raise_error()
            except BaseException as raised:
                self.abandon(raised)
                raise
            if (attempt := self.admitted()) is not None:
                return attempt
        raise StopIteration


class AsyncBlock(_Block):
    __slots__ = ()
    is_async = True

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Attempt:
        call = self.call
        while not self.is_over():
            try:
                step = self.step if call.begun else call.begin()
                if type(step) is float:
                    await _awaiting.settled(call.announce(step))
                while type(step) is float:
                    await _awaiting.sleep(call, step)
                    step = call.admit()
                if not step:
                    await _awaiting.settled(call.give_up())
                    call.raise_error()
            except BaseException as raised:
                self.abandon(raised)
                raise
            if (attempt := self.admitted()) is not None:
                return attempt
        raise StopAsyncIteration
