//! The name and the guards of a policy.

use core::task::Waker;
use std::sync::Arc;
use std::vec::Vec;

use super::{Keys, Policy, PolicyBuilder};
use crate::http::Quotas;
use crate::machine::{Count, Guards, RateLimitState, SharedGuards};
use crate::{Breaker, Budget, Bulkhead, Hedge, RateLimit, SettingError};

pub(crate) type Costs = Vec<f64>;

#[derive(Clone, Debug, Default)]
pub(super) struct Attachments {
    name: Option<Arc<str>>,
    budget: Option<Budget>,
    breaker: Option<Breaker>,
    bulkhead: Option<Bulkhead>,
    rate_limits: Vec<RateLimit>,
    hedge: Option<Hedge>,
}

impl Attachments {
    pub(crate) fn guard_first_attempts(&self) -> bool {
        self.breaker.is_some()
            || self.bulkhead.is_some()
            || self.hedge.is_some()
            || !self.rate_limits.is_empty()
    }

    #[inline]
    pub(super) fn check(&self) -> Result<(), SettingError> {
        RateLimitState::count(self.rate_limits.len())
    }
}

impl Policy {
    pub(crate) fn name(&self) -> Option<&str> {
        self.attachments.name.as_deref()
    }

    #[inline]
    pub(crate) fn count(&self, count: Count, amount: u64) {
        self.counters.add(count, amount);
    }

    #[inline]
    pub(crate) fn has_guard(&self) -> bool {
        self.attachments.budget.is_some() || self.attachments.guard_first_attempts()
    }

    /// Whether a plain first attempt's success would refill the budget, or use up a turn.
    #[inline]
    pub(crate) fn wants_success(&self, keys: Keys) -> bool {
        let budget = self.attachments.budget.as_ref().filter(|_| !keys.are_unknown);
        SharedGuards { budget, budget_key: keys.budget, ..Default::default() }.budget_is_low()
    }

    /// What an attempt of this `cost` takes from each rate limit.
    #[inline]
    pub(crate) fn costs(&self, cost: Option<u32>) -> Costs {
        let each = |cost: u32| {
            let weigh = |limit: &RateLimit| if limit.is_weighted() { cost.into() } else { 1.0 };
            self.attachments.rate_limits.iter().map(weigh).collect()
        };
        cost.map_or(Vec::new(), each)
    }

    #[inline]
    pub(crate) fn guards<'a>(
        &'a self,
        keys: &Keys,
        costs: &'a Costs,
        quotas: Option<&'a Quotas>,
        waker: Option<&'a Waker>,
    ) -> SharedGuards<'a> {
        let Attachments { budget, breaker, bulkhead, rate_limits, .. } = &self.attachments;
        SharedGuards {
            budget: budget.as_ref().filter(|_| !keys.are_unknown),
            budget_key: keys.budget,
            credential: keys.credential,
            breaker: breaker.as_ref(),
            breaker_key: keys.breaker,
            bulkhead: bulkhead.as_ref(),
            rate_limits,
            costs,
            quotas,
            waker,
        }
    }

    #[inline]
    pub(crate) fn hedge(&self) -> Option<&Hedge> {
        self.attachments.hedge.as_ref()
    }

    #[inline]
    pub(crate) fn refuse_hedge(&self, why: &str) {
        assert!(self.hedge().is_none(), "this policy has a hedge, but {why}; use one without");
    }
}

#[cfg(feature = "_http")]
impl Policy {
    /// Whether a first attempt needs its [`Keys`] before it is sent.
    pub(crate) fn keys_first_attempts(&self) -> bool {
        self.hedge().is_some() || self.attachments.breaker.is_some()
    }

    pub(crate) fn keys(
        &self,
        origin: &str,
        budget_key: Option<&str>,
        credentials: impl core::hash::Hash,
    ) -> Keys {
        Keys {
            budget: self.budget().map(|budget| budget.key(budget_key.unwrap_or(origin))),
            credential: self.budget().map_or(0, |budget| budget.key(credentials)),
            breaker: self.attachments.breaker.as_ref().map(|breaker| breaker.key(origin)),
            hedge: self.hedge().map_or(0, |hedge| hedge.key(origin)),
            are_unknown: false,
        }
    }

    pub(crate) fn has_rate_limit(&self) -> bool {
        !self.attachments.rate_limits.is_empty()
    }

    /// This policy, with the name and the guards of `base` where it has none.
    pub(crate) fn over(&self, base: &Self) -> Self {
        let (own, base) = (self.attachments.clone(), base.attachments.clone());
        let attachments = Attachments {
            name: own.name.or(base.name),
            budget: own.budget.or(base.budget),
            breaker: own.breaker.or(base.breaker),
            bulkhead: own.bulkhead.or(base.bulkhead),
            rate_limits: if own.rate_limits.is_empty() {
                base.rate_limits
            } else {
                own.rate_limits
            },
            hedge: own.hedge.or(base.hedge),
        };
        Self { counters: self.counters.clone(), ..Self::new(*self.settings(), attachments) }
    }

    pub(crate) fn budget(&self) -> Option<&Budget> {
        self.attachments.budget.as_ref()
    }

    #[cfg(feature = "download")]
    pub(crate) fn remove_hedge(&mut self) {
        self.attachments.hedge = None;
    }

    /// Unlike a rebuilt policy, this one goes on counting into the same statistics.
    pub(crate) fn set_budget(&mut self, budget: Option<Budget>) {
        self.attachments.budget = budget;
    }
}

impl PolicyBuilder {
    /// What events and logs call this policy.
    pub fn name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.attachments.name = Some(name.into());
        self
    }

    /// Makes retries ask `budget`. Give one to all the policies that call one dependency.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.attachments.budget = Some(budget);
        self
    }

    /// Makes every attempt ask `breaker`.
    ///
    /// ```
    /// let breaker = relance::Breaker::builder().build()?;
    /// let policy = relance::Policy::builder().breaker(breaker.clone()).build()?;
    /// breaker.force_open();
    /// let refused = policy.retry(|| "1".parse::<u8>()).call().unwrap_err();
    /// assert_eq!(refused.reason(), relance::Reason::CircuitOpen);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn breaker(mut self, breaker: Breaker) -> Self {
        self.attachments.breaker = Some(breaker);
        self
    }

    /// Makes every attempt take a slot of `bulkhead`.
    pub fn bulkhead(mut self, bulkhead: Bulkhead) -> Self {
        self.attachments.bulkhead = Some(bulkhead);
        self
    }

    /// Makes every attempt wait for its turn at `rate_limit`, and at each that was added before.
    ///
    /// ```
    /// # use core::time::Duration;
    /// let limit = relance::RateLimit::new(100, Duration::from_secs(1))?;
    /// let policy = relance::Policy::builder().rate_limit(limit).build()?;
    /// let started = std::time::Instant::now();
    /// (0..6).for_each(|_| policy.retry(|| Ok::<_, ()>(())).call().unwrap());
    /// assert!(started.elapsed() >= Duration::from_millis(40));
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn rate_limit(mut self, rate_limit: RateLimit) -> Self {
        self.attachments.rate_limits.push(rate_limit);
        self
    }

    /// Sends a copy of an attempt that is slow, and takes the first success. A blocking call and
    /// [`retry_mut`](Policy::retry_mut) cannot make two attempts at once, and panic.
    pub fn hedge(mut self, hedge: Hedge) -> Self {
        self.attachments.hedge = Some(hedge);
        self
    }
}
