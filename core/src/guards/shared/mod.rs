//! The guards as handles that threads share. A lock is held only for a few instructions, never
//! during an attempt, a sleep or a hook.

mod breaker;
mod budget;
mod bulkhead;
mod hedge;
mod keyed;
mod line;
mod rate_limit;
mod sync;
pub(crate) mod watcher;

use core::task::Waker;
use core::time::Duration;

pub use breaker::{Breaker, BreakerBuilder};
pub use budget::Budget;
pub use bulkhead::Bulkhead;
pub use hedge::Hedge;
pub use rate_limit::{RateLimit, RateLimitBuilder};

pub use crate::clock::monotonic_now;
use crate::http::Quotas;
use crate::machine::{BreakerState, BudgetState, BulkheadState, Guards, Line, RateLimitState};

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

/// Shared guards, as one call sees them for one [step](crate::machine::Call::step).
#[derive(Clone, Copy, Debug, Default)]
pub struct SharedGuards<'a> {
    /// The retry budget.
    pub budget: Option<&'a Budget>,
    /// Which of the budget's levels the call uses, from [`Budget::key`]. A first attempt needs
    /// none while [`Budget::is_full`].
    pub budget_key: Option<u64>,
    /// The [`Budget::key`] of the request's [credentials](crate::http::CREDENTIAL_HEADERS). It is
    /// needed when `budget_key` is.
    pub credential: u64,
    /// The circuit breaker.
    pub breaker: Option<&'a Breaker>,
    /// Which of the breaker's states the call uses, from [`Breaker::key`].
    pub breaker_key: Option<u64>,
    /// The limit on attempts in flight.
    pub bulkhead: Option<&'a Bulkhead>,
    /// The rate limits.
    pub rate_limits: &'a [RateLimit],
    /// What an attempt costs at each of them: 1 where this list ends. It must not change.
    pub costs: &'a [f64],
    /// The quota headers of the response whose end is being fed, if there is a rate limit.
    pub quotas: Option<&'a Quotas>,
    /// Has this call fed [`Input::Woken`](crate::machine::Input::Woken). A host that is told to
    /// park, and gave none or another, feeds `Woken` once more with it.
    pub waker: Option<&'a Waker>,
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

    #[inline]
    fn has_bulkhead(&self) -> bool {
        self.bulkhead.is_some()
    }

    #[inline(never)]
    fn budget<R>(
        &mut self,
        now: Duration,
        update: impl FnOnce(&mut BudgetState) -> R,
    ) -> Option<R> {
        self.budget.map(|budget| budget.update(self.budget_key, now, update))
    }

    #[inline]
    fn breaker<R>(&mut self, update: impl FnOnce(&mut BreakerState) -> R) -> Option<R> {
        self.breaker.map(|breaker| breaker.update(self.breaker_key, update))
    }

    #[inline]
    fn bulkhead<R>(&mut self, update: impl FnOnce(&mut BulkheadState) -> R) -> Option<R> {
        self.bulkhead_line(|bulkhead, _| update(bulkhead))
    }

    #[inline]
    fn bulkhead_line<R>(
        &mut self,
        update: impl FnOnce(&mut BulkheadState, &mut dyn Line) -> R,
    ) -> Option<R> {
        self.bulkhead.map(|bulkhead| bulkhead.update(self.waker, update))
    }

    #[inline]
    fn rate_limits(&self) -> usize {
        self.rate_limits.len()
    }

    #[inline]
    fn rate_limit<R>(
        &mut self,
        index: usize,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        self.rate_limits.get(index).map(|limit| limit.update(self.waker, update))
    }

    #[inline]
    fn cost(&self, index: usize) -> f64 {
        self.costs.get(index).copied().unwrap_or(1.0)
    }

    #[inline]
    fn quotas(&self) -> Option<&Quotas> {
        self.quotas
    }

    #[inline(never)]
    fn pace<R>(
        &mut self,
        create: bool,
        now: Duration,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        let key = self.budget_key.unwrap_or(0).rotate_left(1) ^ self.credential;
        self.budget?.pace((key, create), (self.waker, now), update)
    }
}
