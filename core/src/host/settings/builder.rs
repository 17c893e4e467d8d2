use core::time::Duration;

use super::Policy;
use super::shared::Attachments;
use crate::machine::{Draft, Setting, Value};
use crate::{Backoff, Jitter, SettingError};

/// Collects a policy's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct PolicyBuilder {
    pub(super) draft: Result<Draft, SettingError>,
    pub(super) attachments: Attachments,
}

impl PolicyBuilder {
    #[inline]
    fn set(mut self, setting: Setting, value: Value<'_>) -> Self {
        self.draft = self.draft.and_then(|mut draft| draft.set(setting, value).map(|()| draft));
        self
    }

    /// Puts no limit on attempts.
    pub fn forever(self) -> Self {
        self.set(Setting::Attempts, Value::Number(f64::INFINITY))
    }

    /// The most attempts, counting the first call: 4.
    #[inline]
    pub fn attempts(self, attempts: u32) -> Self {
        self.set(Setting::Attempts, attempts.into())
    }

    /// How the delay grows: exponentially.
    #[inline]
    pub fn backoff(self, backoff: Backoff) -> Self {
        self.set(Setting::Backoff, backoff.into())
    }

    /// The first delay, before jitter: 500 ms.
    #[inline]
    pub fn delay(self, delay: Duration) -> Self {
        self.set(Setting::Delay, delay.into())
    }

    /// The growth of an exponential backoff: 2.
    #[inline]
    pub fn multiplier(self, multiplier: f64) -> Self {
        self.set(Setting::Multiplier, Value::Number(multiplier))
    }

    /// The longest delay: 30 s, or `delay` if larger.
    #[inline]
    pub fn max_delay(self, max_delay: Duration) -> Self {
        self.set(Setting::MaxDelay, max_delay.into())
    }

    /// The shortest delay: 0.
    #[inline]
    pub fn min_delay(self, min_delay: Duration) -> Self {
        self.set(Setting::MinDelay, min_delay.into())
    }

    /// How delays are spread: between zero and the whole delay.
    #[inline]
    pub fn jitter(self, jitter: Jitter) -> Self {
        self.set(Setting::Jitter, jitter.into())
    }

    /// The time for the whole call, from its start. It gives up rather than sleep past it.
    #[inline]
    pub fn deadline(self, deadline: Duration) -> Self {
        self.set(Setting::Deadline, deadline.into())
    }

    /// The time for each attempt.
    #[inline]
    pub fn attempt_timeout(self, attempt_timeout: Duration) -> Self {
        self.set(Setting::AttemptTimeout, attempt_timeout.into())
    }

    /// The growth of `attempt_timeout` from one attempt to the next: 1.
    #[inline]
    pub fn timeout_multiplier(self, timeout_multiplier: f64) -> Self {
        self.set(Setting::TimeoutMultiplier, Value::Number(timeout_multiplier))
    }

    /// The longest hint to obey: 60 s. A longer one ends the call.
    #[inline]
    pub fn max_retry_after(self, max_retry_after: Duration) -> Self {
        self.set(Setting::MaxRetryAfter, max_retry_after.into())
    }

    /// Makes every call draw the same delays, for tests. It must be under 2^53.
    #[inline]
    pub fn seed(self, seed: u64) -> Self {
        self.set(Setting::Seed, Value::Number(seed as f64))
    }

    /// The policy, or the first bad setting.
    ///
    /// ```
    /// let error = relance::Policy::builder().attempts(0).build().unwrap_err();
    /// assert!(error.to_string().starts_with("attempts must be at least 1"));
    /// ```
    pub fn build(self) -> Result<Policy, SettingError> {
        #[cfg(feature = "std")]
        self.attachments.check()?;
        Ok(Policy::new(self.draft?.finish()?, self.attachments))
    }
}
