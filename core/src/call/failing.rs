//! From a failed attempt to a delay, or to the end of the call.

use core::time::Duration;

use super::delays::limit_reached;
use super::state::{Call, Context, Stage};
use super::{Ending, Host, On};
use crate::errors::{Failure, Kind, Outcome, Reason, Rule};
use crate::guards::Guards;
use crate::time::{Nanos, nanos};

/// The most of an error's body that is read before a retry. A longer one is closed.
pub const ERROR_BODY_LIMIT: usize = 1024 * 1024;
/// How long an error's body is waited for. It follows its headers within a round trip or two, unless it has stalled.
pub const ERROR_BODY_TIME: Duration = Duration::from_millis(250);

impl Call {
    #[inline(never)]
    pub(super) fn fail(
        &mut self,
        attempt: u32,
        failure: Failure,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        let (failure, stopped_by_inner) = core::mem::take(&mut self.inner).explain(failure);
        if !self.bring_forward(attempt) {
            return;
        }
        self.end_turn(Some(&failure), cx);
        let Some(failure) = self.lose_race(attempt, failure, cx) else { return };
        (self.failure, self.stopped_by_inner) = (failure, stopped_by_inner);
        if self.start.request.is_none() {
            return self.judge(None, cx);
        }
        // Hooks may use the client, and a call that waits must hold no connection.
        if failure.stop_reason().is_none() && self.limit_reached(cx).is_none() {
            self.stage =
                Stage::Reading { within: Some(nanos(ERROR_BODY_TIME).min(self.time_left(cx))) };
        } else if self.start.has_hooks || self.start.on == On::Predicate {
            self.stage = Stage::Reading { within: None };
        } else {
            self.judge(None, cx);
        }
    }

    #[inline]
    pub(super) fn judge(
        &mut self,
        revised: Option<Failure>,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        if let Some(revised) = revised {
            self.failure = revised;
        }
        let failure = &self.failure;
        self.kind = failure.kind;
        let is_settled = failure.kind == Kind::Pending
            || (self.start.request.is_some() && failure.stop_reason().is_some());
        match self.start.on {
            On::Predicate if !is_settled => self.stage = Stage::AskingPredicate,
            On::Transient => self.decide(Rule::Transient, cx),
            _ => self.decide(Rule::Default, cx),
        }
    }

    pub(super) fn hear(&mut self, is_wanted: bool, cx: &mut Context<'_, impl Guards, impl Host>) {
        // The user's word replaces the whole rule, but cannot make a request safe.
        let only_narrows = is_wanted && self.start.request.is_some();
        self.stopped_by_inner &= !is_wanted;
        self.decide(if only_narrows { Rule::Default } else { Rule::Custom(is_wanted) }, cx);
    }

    fn decide(&mut self, rule: Rule, cx: &mut Context<'_, impl Guards, impl Host>) {
        let failure = self.failure.under(rule);
        self.failure = failure;
        self.was_throttled |= failure.throttled;
        self.land_all(if self.progressed { Outcome::Success } else { failure.outcome() }, cx);

        if failure.kind == Kind::ControlFlow {
            self.stage = Stage::Ended(Ending::Interrupted);
        } else if let Some(reason) = failure.stop_reason().or_else(|| self.limit_reached(cx)) {
            self.give_up(reason, cx);
        } else if self.progressed && self.failure.hint.is_none() {
            // The server is sending, and may only cap what one answer holds.
            self.stage = Stage::Retrying { wait: 0 };
        } else if !self.start.has_backoff {
            self.delay(None, cx);
        } else if Self::shut_for(cx) > self.hint() + cx.settings.max_delay() {
            self.give_up(Reason::CircuitOpen, cx);
        } else {
            // A backoff function may index a list, so it is not asked for a delay that cannot follow.
            self.stage = Stage::AskingBackoff;
        }
    }

    pub(super) fn delay(
        &mut self,
        custom: Option<Nanos>,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        let (made, hint) = (self.counted(), self.hint());
        let wait = self.delays.after(cx.settings, made, (hint, custom), || cx.host.seed());
        if wait >= self.time_left(cx) {
            self.give_up(Reason::Deadline, cx);
        } else if Self::shut_for(cx) > wait {
            self.give_up(Reason::CircuitOpen, cx);
        } else {
            self.stage = Stage::Retrying { wait };
        }
    }

    /// What the caller has already been given cannot be given again.
    #[cold]
    pub(super) fn fail_late(
        &mut self,
        failure: Failure,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        (self.failure, self.stopped_by_inner) = core::mem::take(&mut self.inner).explain(failure);
        self.kind = self.failure.kind;
        match self.kind {
            Kind::ControlFlow => self.stage = Stage::Ended(Ending::Interrupted),
            _ => self.give_up(self.failure.stop_reason().unwrap_or(Reason::BodyNotReplayable), cx),
        }
    }

    #[inline]
    pub(super) fn hint(&self) -> Nanos {
        self.failure.hint.map_or(0, nanos)
    }

    #[inline]
    fn limit_reached(&self, cx: &mut Context<'_, impl Guards, impl Host>) -> Option<Reason> {
        let left = self.time_left(cx);
        limit_reached(cx.settings, self.counted(), self.hint(), left)
    }

    #[inline]
    fn shut_for(cx: &mut Context<'_, impl Guards, impl Host>) -> Nanos {
        let now = if cx.guards.has_breaker() { cx.now() } else { return 0 };
        cx.guards.breaker(|breaker| breaker.shut_for(now)).unwrap_or(0)
    }
}
