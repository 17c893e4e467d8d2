//! How a call reaches the guards that it shares with others.

use core::time::Duration;

use super::{BreakerState, BudgetState, BulkheadState, Line, RateLimitState};
use crate::http::Quotas;

/// How a host reaches the state that its calls share. Each method runs `update` on that state, or
/// gives `None` if the call has no such guard. `()` has none.
pub trait Guards {
    /// Whether a first attempt's success could change the budget, or a [pace](Self::pace). If not,
    /// it costs no clock read and no lock.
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

    /// Whether there is a bulkhead.
    fn has_bulkhead(&self) -> bool {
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

    /// Runs `update` on the bulkhead and its line. Without a line, no call waits for a slot.
    fn bulkhead_line<R>(
        &mut self,
        update: impl FnOnce(&mut BulkheadState, &mut dyn Line) -> R,
    ) -> Option<R> {
        self.bulkhead(|bulkhead| update(bulkhead, &mut ()))
    }

    /// How many rate limits there are.
    fn rate_limits(&self) -> usize {
        0
    }

    /// Runs `update` on one of the rate limits and its line.
    fn rate_limit<R>(
        &mut self,
        _index: usize,
        _update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        None
    }

    /// What each attempt of this call costs at that rate limit.
    fn cost(&self, _index: usize) -> f64 {
        1.0
    }

    /// The quota headers of the response whose end is being fed.
    fn quotas(&self) -> Option<&Quotas> {
        None
    }

    /// Runs `update` on the pace at which throttled calls without a rate limit take turns. A budget
    /// keeps one for each key and credential that has had a 429. If there is none yet, `create`
    /// asks for [a new one](RateLimitState::pace). Drop those that are
    /// [at rest](RateLimitState::is_at_rest).
    fn pace<R>(
        &mut self,
        _create: bool,
        _now: Duration,
        _update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        None
    }
}

impl Guards for () {}

/// Guards borrowed through `&mut`, for one thread or no operating system. See the
/// [module's example](crate::machine).
#[derive(Debug, Default)]
pub struct LocalGuards<'a> {
    /// The retry budget.
    pub budget: Option<&'a mut BudgetState>,
    /// The circuit breaker.
    pub breaker: Option<&'a mut BreakerState>,
    /// The limit on attempts in flight.
    pub bulkhead: Option<&'a mut BulkheadState>,
    /// The rate limit. It has no line, so a call that waits for it only sleeps.
    pub rate_limit: Option<&'a mut RateLimitState>,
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

    fn has_bulkhead(&self) -> bool {
        self.bulkhead.is_some()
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

    fn rate_limits(&self) -> usize {
        self.rate_limit.is_some().into()
    }

    fn rate_limit<R>(
        &mut self,
        _: usize,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        self.rate_limit.as_deref_mut().map(|limit| update(limit, &mut ()))
    }
}
