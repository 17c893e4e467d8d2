//! The budget, the breaker and the bulkhead around one attempt, in their fixed order.

use core::time::Duration;

use super::breaker::Pass;
use super::budget::Charge;
use super::bulkhead::Slot;
use super::{BreakerState, BudgetState, BulkheadState, Circuit};
use crate::errors::{Outcome, Reason};
use crate::time::{duration, nanos};

/// How a host reaches the state that its calls share. Each method runs `update` on that state, or
/// gives `None` if the call has no such guard. `()` has none.
///
/// ```
/// use relance::machine::Guards;
///
/// assert_eq!(().bulkhead(|bulkhead| bulkhead.in_flight()), None);
/// ```
pub trait Guards {
    /// Whether a first attempt's success could change the budget. If not, it costs no clock read
    /// and no lock.
    fn budget_is_low(&self) -> bool {
        false
    }

    /// Whether there is a budget, which needs the clock on every retry.
    fn has_budget(&self) -> bool {
        false
    }

    /// Whether there is a breaker, which needs the clock on every attempt.
    fn has_breaker(&self) -> bool {
        false
    }

    /// Runs `update` on the budget.
    fn budget<R>(
        &mut self,
        _now: Duration,
        _update: impl FnOnce(&mut BudgetState) -> R,
    ) -> Option<R> {
        None
    }

    /// Runs `update` on the breaker.
    fn breaker<R>(&mut self, _update: impl FnOnce(&mut BreakerState) -> R) -> Option<R> {
        None
    }

    /// Runs `update` on the bulkhead.
    fn bulkhead<R>(&mut self, _update: impl FnOnce(&mut BulkheadState) -> R) -> Option<R> {
        None
    }
}

impl Guards for () {}

/// Guards borrowed through `&mut`, for one thread or no operating system. See the
/// [module's example](super).
#[derive(Debug, Default)]
pub struct LocalGuards<'a> {
    /// The retry budget.
    pub budget: Option<&'a mut BudgetState>,
    /// The circuit breaker.
    pub breaker: Option<&'a mut BreakerState>,
    /// The limit on attempts in flight.
    pub bulkhead: Option<&'a mut BulkheadState>,
}

impl Guards for LocalGuards<'_> {
    fn budget_is_low(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| !budget.is_full())
    }

    fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    fn has_breaker(&self) -> bool {
        self.breaker.is_some()
    }

    fn budget<R>(&mut self, _: Duration, update: impl FnOnce(&mut BudgetState) -> R) -> Option<R> {
        self.budget.as_deref_mut().map(update)
    }

    fn breaker<R>(&mut self, update: impl FnOnce(&mut BreakerState) -> R) -> Option<R> {
        self.breaker.as_deref_mut().map(update)
    }

    fn bulkhead<R>(&mut self, update: impl FnOnce(&mut BulkheadState) -> R) -> Option<R> {
        self.bulkhead.as_deref_mut().map(update)
    }
}

/// The breaker or the bulkhead would not let an attempt start.
///
/// ```
/// use relance::{Reason, machine::{BulkheadState, LocalGuards, Permit}};
///
/// let mut bulkhead = BulkheadState::new(1.into())?;
/// let mut guards = LocalGuards { bulkhead: Some(&mut bulkhead), ..Default::default() };
/// let _held = Permit::first(&mut guards, Default::default);
/// let refusal = Permit::first(&mut guards, Default::default).unwrap_err();
/// assert_eq!(refusal.reason, Reason::BulkheadFull);
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// [`Reason::CircuitOpen`] or [`Reason::BulkheadFull`].
    pub reason: Reason,
    /// How long the breaker stays open, unless it was forced open.
    pub retry_after: Option<Duration>,
}

/// What one attempt holds of the guards. Settle it however the attempt ends, also on
/// cancellation or a panic. See the [module's example](super).
#[derive(Debug)]
#[must_use]
pub struct Permit {
    charge: Charge,
    pass: Option<Pass>,
    slot: Option<Slot>,
}

impl Permit {
    /// What [`Permit::first`] gives when there is neither a breaker nor a bulkhead.
    pub const UNGUARDED: Self = Self { charge: Charge::First, pass: None, slot: None };

    /// Asks the breaker and the bulkhead for a call's first attempt. It reads `clock` only if
    /// there is a breaker. See [`Refusal`].
    #[inline]
    pub fn first(
        guards: &mut impl Guards,
        clock: impl FnOnce() -> Duration,
    ) -> Result<Self, Refusal> {
        Self::acquire(guards, Charge::First, clock)
    }

    #[inline]
    pub(crate) fn acquire(
        guards: &mut impl Guards,
        charge: Charge,
        clock: impl FnOnce() -> Duration,
    ) -> Result<Self, Refusal> {
        let needs_clock = guards.has_breaker() || charge != Charge::First;
        let now = if needs_clock { clock() } else { Duration::ZERO };
        Self::acquire_noting(guards, charge, now, &mut None)
    }

    /// Sets `changed` if this moves the breaker to a new state.
    #[inline]
    pub(crate) fn acquire_noting(
        guards: &mut impl Guards,
        charge: Charge,
        now: Duration,
        changed: &mut Option<Circuit>,
    ) -> Result<Self, Refusal> {
        let mut permit = Self { charge, ..Self::UNGUARDED };
        match permit.enter(guards, now, changed) {
            Ok(()) => Ok(permit),
            Err(refusal) => {
                permit.settle(guards, Outcome::Neutral, || now);
                Err(refusal)
            }
        }
    }

    #[inline]
    fn enter(
        &mut self,
        guards: &mut impl Guards,
        now: Duration,
        changed: &mut Option<Circuit>,
    ) -> Result<(), Refusal> {
        let pass = watch_breaker(guards, changed, |breaker| breaker.enter(nanos(now))).transpose();
        self.pass = pass.map_err(|left| Refusal {
            reason: Reason::CircuitOpen,
            retry_after: left.map(duration),
        })?;
        let full = Refusal { reason: Reason::BulkheadFull, retry_after: None };
        self.slot = guards.bulkhead(|bulkhead| bulkhead.enter().ok_or(full)).transpose()?;
        Ok(())
    }

    /// Gives everything back and records how the attempt ended. It reads `clock` only if the
    /// breaker or the budget has something to record. See the [module's example](super).
    #[inline]
    pub fn settle(
        self,
        guards: &mut impl Guards,
        outcome: Outcome,
        clock: impl FnOnce() -> Duration,
    ) {
        let now = if self.needs_clock(guards, outcome) { clock() } else { Duration::ZERO };
        self.settle_noting(guards, outcome, now, &mut None);
    }

    /// Whether the breaker or the budget has something to record.
    #[inline]
    pub(crate) fn needs_clock(&self, guards: &impl Guards, outcome: Outcome) -> bool {
        self.pass.is_some()
            || self.charge != Charge::First
            || (outcome == Outcome::Success && guards.budget_is_low())
    }

    /// Sets `changed` if this moves the breaker to a new state.
    #[inline]
    pub(crate) fn settle_noting(
        self,
        guards: &mut impl Guards,
        outcome: Outcome,
        now: Duration,
        changed: &mut Option<Circuit>,
    ) {
        if let Some(slot) = self.slot {
            guards.bulkhead(|bulkhead| bulkhead.leave(slot));
        }
        let moves_budget = match self.charge {
            Charge::First => outcome == Outcome::Success && guards.budget_is_low(),
            _ => true,
        };
        if let Some(pass) = self.pass {
            watch_breaker(guards, changed, |breaker| breaker.record(pass, outcome, nanos(now)));
        }
        if moves_budget {
            guards.budget(now, |budget| budget.settle(self.charge, outcome));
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
