//! The guards around one attempt, in their fixed order.

use core::time::Duration;

use super::breaker::Pass;
use super::budget::{Charge, Took};
use super::bulkhead::Slot;
use super::line::Waiter;
use super::rate_limit::Ended;
use super::turns::{self, BULKHEAD, Turn};
use super::{BreakerState, Circuit, Guards};
use crate::errors::{Outcome, Reason};
use crate::time::{Nanos, duration};

/// Why an attempt does not start now.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    /// It stands in a line, with this timer.
    Wait(Option<Nanos>),
    Refused(Refusal),
    /// Another thread took the turn that it was offered.
    Again,
}

impl Stop {
    pub(super) const fn refused(reason: Reason, retry_after: Option<Duration>) -> Self {
        Self::Refused(Refusal { reason, retry_after })
    }
}

/// A guard would not let an attempt start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    /// [`Reason::CircuitOpen`], [`Reason::RateLimited`] or [`Reason::BulkheadFull`].
    pub(crate) reason: Reason,
    /// How long the breaker stays open, unless it was forced open, or when the turn would come.
    pub(crate) retry_after: Option<Duration>,
}

/// What one attempt holds of the guards. It must be settled however the attempt ends.
#[derive(Debug)]
#[must_use]
pub(crate) struct Permit {
    charge: Charge,
    pass: Option<Pass>,
    slot: Option<Slot>,
    sent: Nanos,
    pub(crate) timed_out: bool,
    pub(crate) turn: Option<Turn>,
}

impl Permit {
    /// That of a first attempt that asked no guard.
    pub(crate) const UNGUARDED: Self = Self {
        charge: Charge::First,
        pass: None,
        slot: None,
        sent: 0,
        timed_out: false,
        turn: None,
    };

    /// Takes what is free, or nothing. Sets `changed` if this moves the breaker to a new state.
    pub(crate) fn acquire_noting(
        guards: &mut impl Guards,
        charge: Charge,
        now: Nanos,
        changed: &mut Option<Circuit>,
    ) -> Result<Self, Stop> {
        Self::ask(guards, charge, &mut Waiter::default(), now, changed)
    }

    pub(crate) const fn charged(charge: Charge) -> Self {
        Self { charge, ..Self::UNGUARDED }
    }

    /// Takes the breaker's pass, the turns and the slot together, or none of them. The caller owes
    /// the budget `charge` until it has a permit.
    #[inline]
    pub(crate) fn ask(
        guards: &mut impl Guards,
        charge: Charge,
        waiter: &mut Waiter,
        now: Nanos,
        changed: &mut Option<Circuit>,
    ) -> Result<Self, Stop> {
        loop {
            let mut permit = Self::UNGUARDED;
            let Err(stop) = permit.enter(guards, waiter, now, changed) else {
                return Ok(Self { charge, sent: now, ..permit });
            };
            permit.settle_noting(guards, Outcome::Neutral, now, changed);
            if !matches!(stop, Stop::Again) {
                return Err(stop);
            }
        }
    }

    #[inline]
    fn enter(
        &mut self,
        guards: &mut impl Guards,
        waiter: &mut Waiter,
        now: Nanos,
        changed: &mut Option<Circuit>,
    ) -> Result<(), Stop> {
        let pass = watch_breaker(guards, changed, |breaker| breaker.enter(now)).transpose();
        self.pass = pass.map_err(|left| Stop::refused(Reason::CircuitOpen, left.map(duration)))?;
        let limits = turns::count(guards);
        if limits == 1 && !guards.has_bulkhead() {
            self.turn = Some(waiter.take_only_turn(guards, now)?);
            return Ok(());
        }
        if limits > 0 {
            waiter.ask_limits(guards, now)?;
        }
        let slot = guards.bulkhead_line(|bulkhead, line| bulkhead.ask(line, waiter, now));
        let slot = waiter.heed(guards, (BULKHEAD, u16::MAX), slot.transpose(), now);
        // A refusal uses up the turn, or one full moment would turn the whole line away.
        let has_turn =
            slot.is_ok() || (matches!(slot, Err(Stop::Refused(_))) && waiter.has_waited());
        self.slot = slot.unwrap_or(None);
        if limits > 0 && has_turn {
            self.turn = Some(waiter.take_turns(guards, now)?);
        }
        slot.map(drop)
    }

    /// Whether the breaker or the budget has something to record.
    #[inline]
    pub(crate) fn needs_clock(&self, guards: &impl Guards, outcome: Outcome) -> bool {
        self.pass.is_some() || self.moves_budget(guards, outcome)
    }

    #[inline]
    fn moves_budget(&self, guards: &impl Guards, outcome: Outcome) -> bool {
        self.charge != Charge::First
            || (matches!(outcome, Outcome::Success | Outcome::Failure) && guards.budget_is_low())
    }

    /// Gives everything back and records how the attempt ended, after which the permit is spent.
    /// Sets `changed` if this moves the breaker to a new state.
    #[inline]
    pub(crate) fn settle_noting(
        &self,
        guards: &mut impl Guards,
        outcome: Outcome,
        now: Nanos,
        changed: &mut Option<Circuit>,
    ) {
        if let Some(slot) = self.slot {
            guards.bulkhead_line(|bulkhead, line| bulkhead.leave(line, slot));
        }
        if let Some(turn) = self.turn {
            turn.record(guards, Ended::UNSENT, turn.sent());
        }
        if let Some(pass) = self.pass {
            watch_breaker(guards, changed, |breaker| breaker.record(pass, outcome, now));
        }
        if self.moves_budget(guards, outcome) {
            let took = Took { time: now.saturating_sub(self.sent), timed_out: self.timed_out };
            guards.budget(duration(now), |budget| budget.settle(self.charge, outcome, took, now));
        }
    }
}

/// The states are compared under the breaker's own lock, so that one call sees each change.
#[inline]
fn watch_breaker<R>(
    guards: &mut impl Guards,
    changed: &mut Option<Circuit>,
    update: impl FnOnce(&mut BreakerState) -> R,
) -> Option<R> {
    guards.breaker(|breaker| {
        let before = breaker.circuit();
        let result = update(breaker);
        if breaker.circuit() != before {
            *changed = Some(breaker.circuit());
        }
        result
    })
}
