"""The steps of a call that need Python. Each returns the next, or a coroutine that does."""

import asyncio
import sys
from concurrent.futures import CancelledError
from typing import Any, NoReturn

from .._errors.exceptions import BulkheadFull, CircuitOpen, GaveUp, RateLimited
from .._native import Call as Machine
from .._observe import state
from .._observe.records import Event, attach, retry_info
from .._observe.report import logger, report
from .._settings.functions import name_of
from . import nesting, waiters
from .cancellation import is_cancellation


class Call(Machine):
    __slots__ = ("race", "waiter")
    race: Any
    waiter: Any

    def price(self, args: Any, kwargs: Any) -> None:
        for cost in self.plan.costs:
            self.add_cost(1 if cost is None else cost(*args, **kwargs))

    def name(self) -> str:
        return self.plan.name or ("block" if self.function is None else name_of(self.function))

    def handled(self) -> BaseException | None:
        """What the caller was handling when the attempt began."""
        return sys.exception()

    def note_inner_calls(self, subject: object) -> None:
        for found in nesting.inside(subject, self.mark, self.scope, False):
            self.note_inner(*found)

    def examine(self, is_late: bool = False) -> Any:
        error, classify = self.error, self.plan.classify
        if is_cancellation(error, self.handled()):
            self.raise_error()
        self.note_inner_calls(error)
        return self.fail(error, None if classify is None else classify(error), is_late)

    def check(self) -> Any:
        verdict = self.plan.until(self.result)
        if verdict is not True and asyncio.iscoroutine(verdict):
            raise TypeError("until must give its answer at once, but gave a coroutine")
        return self.succeed() if verdict else self.poll_again()

    def ask_predicate(self) -> Any:
        return self.hear(self.plan.wants(self.error))

    def ask_backoff(self) -> Any:
        return self.back_off(self.plan.backoff(self.detail))

    def check_cancel(self) -> Any:
        if self.plan.cancel.is_set():
            raise CancelledError("the event given as cancel= was set") from self.error
        return self.go_on()

    def park(self) -> Any:
        if not hasattr(self, "waiter"):
            is_cancellable = self.plan.cancel is not None
            self.waiter = waiters.Async() if self.is_async else waiters.Blocking(is_cancellable)
            self.listen(self.waiter.wake)
            return "woke"
        seconds, left, skip = self.detail, self.time_left(), None
        # The deadline alone is no reason to skip ahead of the attempts that are running.
        if state.clock is not None and seconds is not None and (left is None or seconds < left):
            seconds, skip = state.clock._hurried(seconds)
        if self.is_async:
            return self._park_async(seconds, skip)
        if not self.waiter.wait(seconds) and skip:
            skip()
        return "woke"

    async def _park_async(self, seconds: float | None, skip: Any) -> Any:
        if not await self.waiter.wait(seconds) and skip:
            skip()
        return "woke"

    def await_flights(self) -> Any:
        return self.race.wait()

    def abort(self) -> Any:
        return self.race.abort()

    async def discard(self, result: Any) -> None:
        """Closes what an attempt gave, if that is ours to close."""

    def retry(self) -> Any:
        if self.plan.has_hooks or state.telemetry or logger.isEnabledFor(self.level):
            return self.emit(self.plan.on_retry)
        return self.next()

    def give_up(self) -> Any:
        attempts, reason, retry_after, _ = info = self.info()
        if attempts == 0:
            refusal = {"circuit_open": CircuitOpen, "rate_limited": RateLimited}.get(reason or "")
            self.error = refusal(retry_after) if refusal else BulkheadFull()
        subject, found = self.subject(), self.report()
        assert found is not None
        left = nesting.leave(found, self.error)
        if not (self.only_relays() and retry_info(subject)):
            attach(subject, info, left, attempts == 0 or self.level > 0)
        return self.emit(self.plan.on_give_up)

    def subject(self) -> object:
        """What giving up hands to the caller."""
        if self.error is None:
            self.error = GaveUp(self.result)
        return self.error

    def emit(self, hook: Any = None) -> Any:
        kind, (attempt, reason, _, waited) = self.kind, self.info()
        delay, circuit = (None, self.detail) if kind == "breaker" else (self.detail, None)
        event = Event(kind, self.name(), attempt, delay, waited, *self.pace(), reason, circuit)
        event.error = self.error
        self.tell(event)
        if circuit is not None:
            self.plan.options["breaker"]._changed(circuit)
        return self.run_hooks([it for it in (hook, self.plan.on_event) if it is not None], event)

    def tell(self, event: Event) -> None:
        event.result = self.result
        report(event, self.level, event.name, None, None)

    def run_hooks(self, hooks: list[Any], event: Event) -> Any:
        while hooks:
            outcome = hooks.pop(0)(event)
            if self.is_async and asyncio.iscoroutine(outcome):
                return self._await_hook(outcome, hooks, event)
        return self.next()

    async def _await_hook(self, outcome: Any, others: list[Any], event: Event) -> Any:
        await outcome
        return self.run_hooks(others, event)

    def outcome(self) -> Any:
        """What a call that has failed returns, unless it raises."""
        if self.plan.fallback is None or self.info()[1] is None:
            self.raise_error()
        result, self.error = self.plan.fallback(self.error), None
        return result

    def raise_error(self) -> NoReturn:
        context = self.error.__context__
        try:
            raise self.error
        finally:
            # `raise` has replaced it by whatever our caller is handling. It may be frozen.
            object.__setattr__(self.error, "__context__", context)

    def abandon(self, raised: BaseException) -> None:
        """Ends the call, and keeps its failure in sight if a hook or a predicate has raised."""
        if (found := self.cancel()) is not None:
            nesting.leave(found, raised)
        if raised is not self.error and raised.__context__ is None:
            object.__setattr__(raised, "__context__", self.error)
        # The error's traceback leads back here, and a cycle would keep the arguments alive.
        self.error = None
