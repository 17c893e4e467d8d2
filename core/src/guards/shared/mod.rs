//! The guards as handles that threads share. A lock is held only for a few instructions, never
//! during an attempt, a sleep or a hook.

mod breaker;
mod budget;
mod bulkhead;
mod hedge;
mod sync;

use core::time::Duration;

pub use breaker::{Breaker, BreakerBuilder};
pub use budget::Budget;
pub use bulkhead::Bulkhead;
pub use hedge::Hedge;

pub use crate::clock::monotonic_now;
use crate::machine::{BreakerState, BudgetState, BulkheadState, Guards};

/// A seed from the operating system. No generator is kept, so forked processes do not share one.
///
/// ```
/// use relance::machine::fresh_seed;
///
/// assert_ne!(fresh_seed(), fresh_seed());
/// ```
pub fn fresh_seed() -> u64 {
    // Poor jitter is better than losing the caller's error to a panic.
    getrandom::u64().unwrap_or_else(|_| crate::time::nanos(monotonic_now()))
}

/// Shared guards, as one call sees them.
///
/// ```
/// use relance::machine::{Outcome, Permit, SharedGuards, monotonic_now};
///
/// let bulkhead = relance::Bulkhead::new(1)?;
/// let mut guards = SharedGuards { bulkhead: Some(&bulkhead), ..Default::default() };
/// let permit = Permit::first(&mut guards, monotonic_now).unwrap();
/// assert_eq!(bulkhead.in_flight(), 1);
/// permit.settle(&mut guards, Outcome::Success, monotonic_now);
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct SharedGuards<'a> {
    /// The retry budget.
    pub budget: Option<&'a Budget>,
    /// Which of the budget's levels the call uses, from [`Budget::key`]. A first attempt needs
    /// none while [`Budget::is_full`].
    pub budget_key: Option<u64>,
    /// The circuit breaker.
    pub breaker: Option<&'a Breaker>,
    /// The limit on attempts in flight.
    pub bulkhead: Option<&'a Bulkhead>,
}

impl Guards for SharedGuards<'_> {
    #[inline]
    fn budget_is_low(&self) -> bool {
        self.budget.is_some_and(|budget| budget.is_low(self.budget_key))
    }

    #[inline]
    fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    #[inline]
    fn has_breaker(&self) -> bool {
        self.breaker.is_some()
    }

    fn budget<R>(
        &mut self,
        now: Duration,
        update: impl FnOnce(&mut BudgetState) -> R,
    ) -> Option<R> {
        self.budget.map(|budget| budget.update(self.budget_key, now, update))
    }

    #[inline]
    fn breaker<R>(&mut self, update: impl FnOnce(&mut BreakerState) -> R) -> Option<R> {
        self.breaker.map(|breaker| breaker.update(update))
    }

    #[inline]
    fn bulkhead<R>(&mut self, update: impl FnOnce(&mut BulkheadState) -> R) -> Option<R> {
        self.bulkhead.map(|bulkhead| bulkhead.update(update))
    }
}
