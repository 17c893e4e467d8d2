//! What an attempt asks of the guards, in their fixed order: deadline, budget, breaker, bulkhead.

use super::Host;
use super::state::{Call, Context, Flight, Stage};
use crate::errors::{Outcome, Reason};
use crate::guards::budget::{Answer, Charge};
use crate::guards::{Guards, Permit};
use crate::observe::Count;
use crate::time::{Nanos, SECOND, duration};

/// A server that asks for this long is pacing its clients itself, so the budget need not.
const SELF_PACING_HINT: Nanos = 10 * SECOND;

impl Call {
    /// Asks for the next attempt, be it the first or a retry whose sleep is over.
    pub(super) fn admit(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) {
        let is_retry = self.made > 0;
        // A first attempt is made even with no time left, so that there is a real error to give.
        if is_retry && self.time_left(cx) == 0 {
            return self.give_up(Reason::Deadline, cx);
        }
        let Some(charge) = (if is_retry { self.ask_budget(cx) } else { Some(Charge::First) })
        else {
            return;
        };
        let now = if is_retry || cx.guards.has_breaker() { cx.guards_now() } else { 0 };
        match Permit::acquire_noting(cx.guards, charge, duration(now), &mut self.news.circuit) {
            Ok(permit) => {
                if is_retry {
                    cx.host.count(Count::Retries, 1);
                }
                self.board(permit);
            }
            Err(refusal) => {
                if !is_retry {
                    self.failure.hint = refusal.retry_after;
                }
                self.give_up(refusal.reason, cx);
            }
        }
    }

    /// What the retry owes the budget, unless the call must wait for it or give up.
    fn ask_budget(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) -> Option<Charge> {
        if self.failure.throttled && self.hint() >= SELF_PACING_HINT {
            return Some(Charge::Retry);
        }
        let now = cx.guards_now();
        match cx.guards.budget(duration(now), |budget| budget.ask(now)) {
            None => Some(Charge::Retry),
            Some(Answer::Send(charge)) => Some(charge),
            Some(Answer::Probe { begins_spell }) => {
                self.news.dry_spell = begins_spell;
                Some(Charge::Retry)
            }
            Some(Answer::Dry { window }) => {
                let wait = self.delays.within(cx.settings, window, || cx.host.seed());
                let extra = if self.was_throttled { cx.settings.max_retry_after } else { 0 };
                if wait > self.delays.patience(cx.settings, extra) || wait >= self.time_left(cx) {
                    self.give_up(Reason::Budget, cx);
                } else {
                    self.sleep(wait);
                }
                None
            }
        }
    }

    pub(super) fn board(&mut self, permit: Permit) {
        self.made = self.made.saturating_add(1);
        let seat = usize::from(self.flights[0].is_some());
        self.flights[seat] = Some(Flight { attempt: self.made, permit });
        self.stage = Stage::Admitted;
    }

    pub(super) fn is_flying(&self, attempt: u32) -> bool {
        self.flights.iter().flatten().any(|flight| flight.attempt == attempt)
    }

    /// Gives back what `attempt` holds, and records how it ended.
    pub(super) fn land(
        &mut self,
        attempt: u32,
        outcome: Outcome,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        let mut seats = self.flights.iter_mut();
        let Some(Flight { permit, .. }) =
            seats.find_map(|seat| seat.take_if(|it| it.attempt == attempt))
        else {
            return;
        };
        let now = if permit.needs_clock(cx.guards, outcome) { cx.guards_now() } else { 0 };
        permit.settle_noting(cx.guards, outcome, duration(now), &mut self.news.circuit);
    }

    pub(super) fn land_all(
        &mut self,
        outcome: Outcome,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        while let Some(attempt) = self.flights.iter().flatten().map(|flight| flight.attempt).next()
        {
            self.land(attempt, outcome, cx);
        }
    }
}
