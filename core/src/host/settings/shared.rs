//! The name and the guards of a policy.

use std::sync::Arc;

use super::{Level, Policy, PolicyBuilder};
use crate::machine::SharedGuards;
use crate::{Breaker, Budget, Bulkhead};

#[derive(Clone, Debug, Default)]
pub(super) struct Attachments {
    name: Option<Arc<str>>,
    budget: Option<Budget>,
    breaker: Option<Breaker>,
    bulkhead: Option<Bulkhead>,
}

impl Attachments {
    pub(crate) fn has_guard(&self) -> bool {
        self.budget.is_some() || self.breaker.is_some() || self.bulkhead.is_some()
    }
}

impl Policy {
    pub(crate) fn name(&self) -> Option<&str> {
        self.attachments.name.as_deref()
    }

    #[inline]
    pub(crate) fn guards(&self, level: Level) -> SharedGuards<'_> {
        let Attachments { budget, breaker, bulkhead, .. } = &self.attachments;
        let (budget, budget_key) = match level {
            Level::Unkeyed => (budget.as_ref(), None),
            Level::Keyed(key) => (budget.as_ref(), Some(key)),
            Level::None => (None, None),
        };
        SharedGuards { budget, budget_key, breaker: breaker.as_ref(), bulkhead: bulkhead.as_ref() }
    }

    #[cfg(feature = "_http")]
    pub(crate) fn budget(&self) -> Option<&Budget> {
        self.attachments.budget.as_ref()
    }

    /// Unlike a rebuilt policy, this one goes on counting into the same statistics.
    #[cfg(feature = "_http")]
    pub(crate) fn set_budget(&mut self, budget: Option<Budget>) {
        self.is_plain &= budget.is_none();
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
}
