//! A second attempt in flight: when it is sent, and which of the two counts.

use super::state::{Call, Context};
use super::{Host, On};
use crate::errors::{Failure, Kind, Outcome};
use crate::guards::budget::Charge;
use crate::guards::{Circuit, Guards, HedgeState, Permit};
use crate::observe::{Count, Event};
use crate::time::{Nanos, duration, longer};

/// The hedging of the attempt in flight.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hedging {
    /// When the original left, if its time tells the hedge anything.
    sent: Option<Nanos>,
    is_armed: bool,
    copy: Option<u32>,
    /// One of the two has failed, and the other goes on.
    has_lost_one: bool,
}

impl Call {
    /// How long the attempt that is being sent may run before its copy is due.
    pub(super) fn arm_hedge(
        &mut self,
        timeout: Option<Nanos>,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) -> Option<Nanos> {
        if self.hedging.copy == Some(self.made) {
            return None;
        }
        self.hedging = Hedging::default();
        // Two requests with one key would meet each other's lock, and one would be answered 409.
        let is_safe = self.start.request.is_none_or(|request| {
            request.replayable
                && !request.keyed
                && !request.sdk_retry
                && (self.start.idempotent || request.is_idempotent())
        });
        let is_first = self.made == 1;
        let delay = is_safe.then(|| cx.host.hedge(|hedge| hedge.delay(is_first))).flatten()?;
        let has_attempt = cx.settings.attempts().is_none_or(|limit| self.counted() < limit);
        let delay = delay.filter(|&delay| has_attempt && timeout.is_none_or(|it| delay < it));
        self.hedging = Hedging { sent: Some(cx.now()), is_armed: delay.is_some(), ..self.hedging };
        delay
    }

    /// The copy is due. A refusal leaves the original alone.
    #[cold]
    pub(super) fn hedge(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) {
        if !core::mem::take(&mut self.hedging.is_armed) {
            return;
        }
        let (count, event) = match self.ask_for_copy(cx) {
            Some(permit) => {
                self.board(permit);
                self.hedging.copy = Some(self.made);
                (Count::Hedges, Event::Hedge)
            }
            None => (Count::HedgesHeld, Event::HedgeHeld),
        };
        cx.host.count(count, 1);
        self.news.hedge = Some(event);
    }

    fn ask_for_copy(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) -> Option<Permit> {
        let now = cx.now();
        let is_dry = cx.guards.budget_is_low()
            && cx.guards.budget(duration(now), |budget| budget.level() < 1.0) == Some(true);
        let is_closed =
            cx.guards.breaker(|breaker| breaker.circuit() == Circuit::Closed) != Some(false);
        let is_welcome = !self.was_throttled && !is_dry && is_closed && self.time_left(cx) > 0;
        (is_welcome && cx.host.hedge(|hedge| hedge.can_pay())?).then_some(())?;
        let permit =
            Permit::acquire_noting(cx.guards, Charge::First, now, &mut self.news.circuit).ok()?;
        if cx.host.hedge(HedgeState::pay) == Some(true) {
            return Some(permit);
        }
        // Another thread has spent the token meanwhile.
        permit.settle_noting(cx.guards, Outcome::Neutral, now, &mut self.news.circuit);
        None
    }

    /// `winner` ends the race, and the other attempt counts for neither the breaker nor the budget.
    #[inline]
    pub(super) fn end_race(&mut self, winner: u32, cx: &mut Context<'_, impl Guards, impl Host>) {
        if self.hedging.sent.is_some() || self.hedging.copy.is_some() {
            self.declare_winner(winner, cx);
        }
    }

    #[inline(never)]
    fn declare_winner(&mut self, winner: u32, cx: &mut Context<'_, impl Guards, impl Host>) {
        // A loser is timed up to here: leaving the slow ones out would pull the delay down.
        self.time_original(cx);
        if self.hedging.copy == Some(winner) {
            cx.host.hedge(HedgeState::won);
            cx.host.count(Count::HedgesWon, 1);
            self.news.hedge = Some(Event::HedgeWon);
        }
        self.drop_twin(winner, cx);
    }

    /// The failure to judge, or `None` while the other attempt may still succeed.
    pub(super) fn lose_race(
        &mut self,
        attempt: u32,
        failure: Failure,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) -> Option<Failure> {
        if failure.throttled || failure.timed_out {
            cx.host.hedge(HedgeState::stand_down);
        }
        if failure.timed_out {
            self.time_original(cx);
        }
        match failure.kind {
            Kind::Pending => self.end_race(attempt, cx),
            Kind::ControlFlow => self.drop_twin(attempt, cx),
            _ if self.twin_of(attempt).is_some() => {
                // The predicate is not asked about this one, and might have excused it.
                let is_unjudged = self.start.on == On::Predicate;
                self.land(
                    attempt,
                    if is_unjudged { Outcome::Neutral } else { failure.outcome() },
                    cx,
                );
                (self.failure, self.hedging.has_lost_one) = (failure, true);
                self.news.loser = Some(attempt);
                return None;
            }
            _ => {}
        }
        let earlier = if self.hedging.has_lost_one { self.failure } else { return Some(failure) };
        Some(Failure {
            obstacle: failure.obstacle.or(earlier.obstacle),
            hint: longer(failure.hint, earlier.hint),
            throttled: failure.throttled || earlier.throttled,
            ..failure
        })
    }

    fn time_original(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) {
        if let Some(sent) = self.hedging.sent.take() {
            let took = cx.now().saturating_sub(sent);
            cx.host.hedge(|hedge| hedge.took(took));
        }
    }

    #[inline]
    fn twin_of(&self, attempt: u32) -> Option<u32> {
        self.hedging.copy?;
        self.flights.iter().flatten().map(|flight| flight.attempt).find(|&other| other != attempt)
    }

    fn drop_twin(&mut self, attempt: u32, cx: &mut Context<'_, impl Guards, impl Host>) {
        if let Some(twin) = self.twin_of(attempt) {
            self.land(twin, Outcome::Neutral, cx);
            self.news.loser = Some(twin);
        }
    }
}
