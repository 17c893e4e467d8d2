//! The name and the guards of a policy.

use std::sync::Arc;

use super::{Keys, Policy, PolicyBuilder};
use crate::machine::{Count, Guards, SharedGuards};
use crate::{Breaker, Budget, Bulkhead, Hedge};

#[derive(Clone, Debug, Default)]
pub(super) struct Attachments {
    name: Option<Arc<str>>,
    budget: Option<Budget>,
    breaker: Option<Breaker>,
    bulkhead: Option<Bulkhead>,
    hedge: Option<Hedge>,
}

impl Attachments {
    pub(crate) fn guard_first_attempts(&self) -> bool {
        self.breaker.is_some() || self.bulkhead.is_some() || self.hedge.is_some()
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

    /// Whether a plain first attempt's success would refill the budget.
    #[inline]
    pub(crate) fn wants_success(&self, keys: Keys) -> bool {
        self.guards(keys).budget_is_low()
    }

    #[inline]
    pub(crate) fn guards(&self, keys: Keys) -> SharedGuards<'_> {
        let Attachments { budget, breaker, bulkhead, .. } = &self.attachments;
        SharedGuards {
            budget: budget.as_ref().filter(|_| !keys.are_unknown),
            budget_key: keys.budget,
            breaker: breaker.as_ref(),
            bulkhead: bulkhead.as_ref(),
            ..SharedGuards::default()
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
impl Keys {
    pub const UNKNOWN: Self = Self { budget: None, hedge: 0, are_unknown: true };
}

#[cfg(feature = "_http")]
impl Policy {
    /// Whether a first attempt needs its [`Keys`] before it is sent.
    pub(crate) fn keys_first_attempts(&self) -> bool {
        self.hedge().is_some()
    }

    pub(crate) fn keys(&self, origin: &str, budget_key: Option<&str>) -> Keys {
        Keys {
            budget: self.budget().map(|budget| budget.key(budget_key.unwrap_or(origin))),
            hedge: self.hedge().map_or(0, |hedge| hedge.key(origin)),
            are_unknown: false,
        }
    }

    /// This policy, with the name and the guards of `base` where it has none.
    pub(crate) fn over(&self, base: &Self) -> Self {
        let (own, base) = (self.attachments.clone(), base.attachments.clone());
        let attachments = Attachments {
            name: own.name.or(base.name),
            budget: own.budget.or(base.budget),
            breaker: own.breaker.or(base.breaker),
            bulkhead: own.bulkhead.or(base.bulkhead),
            hedge: own.hedge.or(base.hedge),
        };
        Self { counters: self.counters.clone(), ..Self::new(*self.settings(), attachments) }
    }

    pub(crate) fn budget(&self) -> Option<&Budget> {
        self.attachments.budget.as_ref()
    }

    /// Unlike a rebuilt policy, this one goes on counting into the same statistics.
    #[cfg(feature = "download")]
    pub(crate) fn remove_hedge(&mut self) {
        self.attachments.hedge = None;
    }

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

    /// Sends a copy of an attempt that is slow, and takes the first success. A blocking call and
    /// [`retry_mut`](Policy::retry_mut) cannot make two attempts at once, and panic.
    pub fn hedge(mut self, hedge: Hedge) -> Self {
        self.attachments.hedge = Some(hedge);
        self
    }
}
