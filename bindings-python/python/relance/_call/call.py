"""The state of one call that needs any: the steps that every loop takes, none of which waits."""

from __future__ import annotations

import sys
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

from .._errors.exceptions import BulkheadFull, CircuitOpen, GaveUp
from .._native import Failure, is_coroutine
from .._observe import state as _state
from .._observe.records import Event, attach, given_up_since, is_news
from .._settings.functions import name_of
from . import judge as _judge
from . import report as _report

if TYPE_CHECKING:
    from typing import Any, NoReturn, TypeAlias

    from .plan import Plan

    #: The seconds to sleep before asking again, True to make an attempt, or False to give up.
    Step: TypeAlias = float | bool

_PENDING = Failure.pending(None)
_WARNING = 30


class Call:
    __slots__ = ("begun", "error", "function", "mark", "plan", "result", "run")

    def __init__(self, plan: Plan, function: Any, mark: int | None = None) -> None:
        """With a `mark`, the first attempt is under way, and began at that mark."""
        self.plan = plan
        self.function = function
        self.begun = begun = mark is not None
        self.mark = _state.mark if mark is None else mark
        self.run = plan.engine.run(begun)
        #: The last attempt raised this, or else gave `result`, which was not accepted.
        self.error: BaseException | None = None
        self.result: Any = None

    def name(self) -> str:
        return self.plan.name or ("block" if self.function is None else name_of(self.function))

    def origin(self) -> str | None:
        return None

    def status(self) -> int | None:
        return None

    def time_limit(self) -> float | None:
        """When the loop cancels an async attempt."""
        return self.run.timeout()

    def begin(self) -> bool:
        self.begun = True
        if self.plan.cancel is not None and self.plan.cancel.is_set():
            self.cancel()
        elif self.run.begin():
            return True
        elif self.run.reason() == "circuit_open":
            self.error = CircuitOpen(self.run.retry_after())
        else:
            self.error = BulkheadFull()
        return False

    def cancel(self) -> None:
        error = CancelledError("the event given as cancel= was set")
        error.__cause__, self.error = self.error, error

    def accepts(self, result: Any) -> bool:
        until = self.plan.until
        verdict = True if until is None else until(result)
        if not verdict:
            self.result = result
            return False
        if verdict is not True and is_coroutine(verdict):
            raise TypeError("until must give its answer at once, but gave a coroutine")
        self.run.succeed()
        return True

    def decide(self, handled: BaseException | None = None) -> Step:
        """What follows a failed attempt.

        A caller that is handling the error itself says what was being `handled` before.
        """
        error, plan = self.error, self.plan
        if error is None:
            return self.run.decide(_PENDING, plan.backoff)
        if _judge.is_cancellation(error, handled or sys.exception()):
            return False
        failure = _judge.judge(error, plan.rule, plan.idempotent, self.mark)
        return self.run.decide(failure, plan.backoff)

    def announce(self, delay: float) -> object:
        """Reports the coming retry, and returns what the hook did."""
        log = _report.logger.isEnabledFor(_WARNING)
        if log or _state.telemetry:
            _report.failed(self, delay, log)
        hook = self.plan.on_retry
        return None if hook is None else hook(self.event(delay))

    def admit(self) -> Step:
        """What follows a sleep."""
        step = self.run.admit()
        if self.plan.has_budget and self.run.began_dry_spell():
            _report.dry_spell(self)
        if step is True:
            self.error = self.result = None
            self.mark = _state.mark
        return step

    def before_sleep(self, delay: float) -> None:
        pass

    def event(self, delay: float | None) -> Event:
        run = self.run
        waited = max(run.waited() - (delay or 0), 0)
        return Event(
            run.made(), delay, self.error, self.name(), run.reason(), None, self.result, waited
        )

    def subject(self) -> object:
        """What giving up hands to the caller."""
        if self.error is None:
            self.error = GaveUp(self.result)
        return self.error

    def give_up(self) -> object:
        """Reports the end of the call, and returns what the hook did."""
        run = self.run
        if run.reason() is None:
            self.raise_error()  # Cancelled.
        subject = self.subject()
        # An inner policy has more to tell than "one attempt".
        if run.made() > 1 or given_up_since(subject, self.mark) in (None, "permanent"):
            attach(subject, run)
        log = is_news(run) and _report.logger.isEnabledFor(_WARNING)
        if log or _state.telemetry:
            _report.failed(self, None, log)
        hook = self.plan.on_give_up
        return None if hook is None else hook(self.event(None))

    def outcome(self) -> Any:
        """What a call that has given up returns, unless it raises."""
        if self.plan.fallback is None or not isinstance(self.error, Exception):
            self.raise_error()
        return self.plan.fallback(self.error)

    def raise_error(self) -> NoReturn:
        assert self.error is not None
        context = self.error.__context__
        try:
            raise self.error
        finally:
            # `raise` has replaced it by whatever our caller is handling. It may be frozen.
            object.__setattr__(self.error, "__context__", context)

    def interrupted_by(self, raised: BaseException) -> None:
        """Keeps the failure in sight when a hook or a predicate raises."""
        if raised is not self.error and raised.__context__ is None:
            object.__setattr__(raised, "__context__", self.error)

    def close(self) -> None:
        self.run.close()
        # The error's traceback leads back here, and a cycle would keep the arguments alive.
        self.error = self.result = None
