//! The settings of a policy.

use super::error::{Problem, SettingError};
use super::setting::{Setting, Value};
use super::{Backoff, Jitter, Random, draw};
use crate::time::{MILLISECOND, Nanos, SECOND, power, scale};

const DEFAULT_ATTEMPTS: u32 = 4;
const DEFAULT_DELAY: Nanos = 500 * MILLISECOND;
const DEFAULT_MAX_DELAY: Nanos = 30 * SECOND;
const UNLIMITED: u32 = u32::MAX;
/// JSON has no infinity.
const UNLIMITED_WORD: &str = "unlimited";

/// A policy's validated settings, as plain data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    // The defaults of these three depend on other settings.
    attempts: Option<u32>,
    delay: Option<Nanos>,
    max_delay: Option<Nanos>,
    backoff: Backoff,
    multiplier: f64,
    min_delay: Nanos,
    jitter: Jitter,
    pub(crate) deadline: Option<Nanos>,
    attempt_timeout: Option<Nanos>,
    timeout_multiplier: f64,
    pub(crate) max_retry_after: Nanos,
    seed: Option<u64>,
    pub(crate) polls: bool,
}

impl Settings {
    /// Four attempts, with fully jittered delays that start at 500 ms and double.
    pub const DEFAULT: Self = Self {
        attempts: None,
        delay: None,
        max_delay: None,
        backoff: Backoff::Exponential,
        multiplier: 2.0,
        min_delay: 0,
        jitter: Jitter::Full,
        deadline: None,
        attempt_timeout: None,
        timeout_multiplier: 1.0,
        max_retry_after: 60 * SECOND,
        seed: None,
        polls: false,
    };

    /// A draft that starts from these settings.
    #[inline]
    pub const fn draft(self) -> Draft {
        Draft(self)
    }

    /// These settings for a call with an `until` condition. If it has a deadline and `attempts`
    /// was not set, only the deadline limits it.
    ///
    /// ```
    /// # use core::time::Duration;
    /// let policy = relance::Policy::builder().deadline(Duration::from_secs(60)).build()?;
    /// assert_eq!(policy.settings().polling(true).attempts(), None);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    #[must_use]
    #[inline]
    pub const fn polling(self, polls: bool) -> Self {
        Self { polls, ..self }
    }

    /// These settings with no more than `most` attempts, as a whole test suite may ask. A poll
    /// keeps its own, since it is not done by failing sooner.
    #[must_use]
    pub fn capped(mut self, most: u32) -> Self {
        if !self.polls {
            self.attempts = Some(self.attempts().map_or(most, |own| own.min(most)).max(1));
        }
        self
    }

    /// The most attempts that a call makes, or `None` if they are unlimited.
    ///
    /// ```
    /// let policy = relance::Policy::builder().forever().build()?;
    /// assert_eq!(policy.settings().attempts(), None);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub const fn attempts(&self) -> Option<u32> {
        match self.attempts {
            Some(UNLIMITED) => None,
            None if self.polls && self.deadline.is_some() => None,
            None => Some(DEFAULT_ATTEMPTS),
            limit => limit,
        }
    }

    /// The fixed seed, if there is one. Otherwise the host draws a fresh one for each call.
    #[inline]
    pub const fn seed(&self) -> Option<u64> {
        self.seed
    }

    /// Whether there is a deadline or an attempt timeout. If not, a first attempt needs no clock.
    #[inline]
    pub const fn has_time_limit(&self) -> bool {
        self.deadline.is_some() || self.attempt_timeout.is_some()
    }

    /// The value in force, or `None` for a limit or a seed that is not set.
    pub fn get(&self, setting: Setting) -> Option<Value<'static>> {
        Some(match setting {
            Setting::Attempts => Value::Number(self.attempts().map_or(f64::INFINITY, f64::from)),
            Setting::Backoff => Value::Text(self.backoff.as_str()),
            Setting::Delay => Value::length(self.delay()),
            Setting::Multiplier => Value::Number(self.multiplier),
            Setting::MaxDelay => Value::length(self.max_delay()),
            Setting::MinDelay => Value::length(self.min_delay),
            Setting::Jitter => self.jitter.into(),
            Setting::Deadline => Value::length(self.deadline?),
            Setting::AttemptTimeout => Value::length(self.attempt_timeout?),
            Setting::TimeoutMultiplier => Value::Number(self.timeout_multiplier),
            Setting::MaxRetryAfter => Value::length(self.max_retry_after),
            Setting::Seed => Value::Number(self.seed? as f64),
            _ => return None,
        })
    }

    /// The value that the portable document holds, or `None` if it leaves the setting out.
    ///
    /// ```
    /// # use relance::machine::{Setting, Value};
    /// let policy = relance::Policy::builder().forever().build()?;
    /// assert_eq!(policy.settings().stored(Setting::Attempts), Some(Value::Text("unlimited")));
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn stored(&self, setting: Setting) -> Option<Value<'static>> {
        match (setting, self.attempts) {
            (Setting::Attempts, Some(UNLIMITED)) => Some(Value::Text(UNLIMITED_WORD)),
            // Writing the default would stop a poll that only the deadline was to limit.
            (Setting::Attempts, None) if self.deadline.is_some() => None,
            _ => self.get(setting),
        }
    }

    /// How long `attempt`, which counts from 1, may run if no deadline comes first.
    #[inline]
    pub(crate) fn attempt_timeout(&self, attempt: u32) -> Option<Nanos> {
        let first = self.attempt_timeout?;
        Some(scale(first, power(self.timeout_multiplier, attempt.saturating_sub(1))))
    }

    fn delay(&self) -> Nanos {
        self.delay.unwrap_or(DEFAULT_DELAY.min(self.max_delay.unwrap_or(DEFAULT_DELAY)))
    }

    pub(crate) fn max_delay(&self) -> Nanos {
        self.max_delay.unwrap_or(DEFAULT_MAX_DELAY.max(self.delay()))
    }

    /// The delay before `retry`, which counts from 1, without jitter.
    pub(crate) fn plain_delay(&self, retry: u32) -> Nanos {
        let growth = self.backoff.growth(retry, self.multiplier);
        scale(self.delay(), growth).min(self.max_delay()).max(self.min_delay)
    }

    /// Draws the delay before `retry`. `custom` comes from a backoff function of the user's.
    pub(crate) fn jittered_delay(
        &self,
        retry: u32,
        custom: Option<Nanos>,
        last: Nanos,
        random: &mut Random,
    ) -> Nanos {
        let grown = custom.unwrap_or_else(|| match self.jitter {
            Jitter::Decorrelated => self.delay(),
            _ => scale(self.delay(), self.backoff.growth(retry, self.multiplier)),
        });
        // Cap before jitter: clamping afterwards would line every client up on `max_delay`.
        let max = self.max_delay();
        let (low, high) = self.jitter.interval(grown.min(max), last, self.min_delay, max);
        match draw(random, low, high) {
            // Validation cannot see what a backoff function will return.
            0 if self.attempts().is_none() => MILLISECOND.min(max),
            delay => delay,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// Settings that are being changed, and may contradict each other until they are finished.
///
/// ```
/// use relance::machine::{Setting, Settings, Value};
///
/// let mut draft = Settings::DEFAULT.draft();
/// draft.set(Setting::Jitter, Value::Text(" None "))?;
/// assert_eq!(draft.finish()?.get(Setting::Jitter), Some(Value::Text("none")));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Draft(Settings);

impl Draft {
    /// Checks and stores one value.
    #[inline]
    pub fn set(&mut self, setting: Setting, value: Value<'_>) -> Result<(), SettingError> {
        let settings = &mut self.0;
        match setting {
            Setting::Attempts => settings.attempts = Some(attempts(value)?),
            Setting::Backoff => settings.backoff = backoff(value)?,
            Setting::Delay => settings.delay = Some(setting.length(value)?),
            Setting::Multiplier => settings.multiplier = setting.factor(value)?,
            Setting::MaxDelay => settings.max_delay = Some(setting.length(value)?),
            Setting::MinDelay => settings.min_delay = setting.length(value)?,
            Setting::Jitter => settings.jitter = jitter(value)?,
            Setting::Deadline => settings.deadline = Some(setting.time_limit(value)?),
            Setting::AttemptTimeout => settings.attempt_timeout = Some(setting.time_limit(value)?),
            Setting::TimeoutMultiplier => settings.timeout_multiplier = setting.factor(value)?,
            Setting::MaxRetryAfter => settings.max_retry_after = setting.length(value)?,
            Setting::Seed => settings.seed = Some(setting.seed(value)?),
            _ => return Err(SettingError::new(setting, Problem::Foreign, value)),
        }
        Ok(())
    }

    /// Puts a setting back to its default, which is what `None` and `null` mean.
    ///
    /// ```
    /// # use relance::machine::{Setting, Settings};
    /// let mut draft = relance::Policy::builder().seed(1).build()?.settings().draft();
    /// draft.unset(Setting::Seed);
    /// assert_eq!(draft.finish()?, Settings::DEFAULT);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn unset(&mut self, setting: Setting) {
        let (settings, default) = (&mut self.0, Settings::DEFAULT);
        match setting {
            Setting::Attempts => settings.attempts = default.attempts,
            Setting::Backoff => settings.backoff = default.backoff,
            Setting::Delay => settings.delay = default.delay,
            Setting::Multiplier => settings.multiplier = default.multiplier,
            Setting::MaxDelay => settings.max_delay = default.max_delay,
            Setting::MinDelay => settings.min_delay = default.min_delay,
            Setting::Jitter => settings.jitter = default.jitter,
            Setting::Deadline => settings.deadline = default.deadline,
            Setting::AttemptTimeout => settings.attempt_timeout = default.attempt_timeout,
            Setting::TimeoutMultiplier => settings.timeout_multiplier = default.timeout_multiplier,
            Setting::MaxRetryAfter => settings.max_retry_after = default.max_retry_after,
            Setting::Seed => settings.seed = default.seed,
            _ => {}
        }
    }

    /// Checks the settings against each other.
    ///
    /// ```
    /// # use relance::machine::{Setting, Settings, Value};
    /// let mut draft = Settings::DEFAULT.draft();
    /// draft.set(Setting::TimeoutMultiplier, Value::Number(2.0))?;
    /// assert!(draft.finish().is_err());
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    #[inline]
    pub fn finish(self) -> Result<Settings, SettingError> {
        let settings = self.0;
        let (min, delay, max) = (settings.min_delay, settings.delay(), settings.max_delay());
        let unlimited = settings.attempts == Some(UNLIMITED);
        let (setting, problem) = if delay > max {
            (Setting::Delay, Problem::Exceeds(Setting::MaxDelay))
        } else if min > max {
            (Setting::MinDelay, Problem::Exceeds(Setting::MaxDelay))
        } else if unlimited && max == 0 {
            (Setting::MaxDelay, Problem::EndlessSpin)
        } else if unlimited && delay.max(min) == 0 {
            (Setting::Delay, Problem::EndlessSpin)
        } else if settings.timeout_multiplier != 1.0 && settings.attempt_timeout.is_none() {
            (Setting::TimeoutMultiplier, Problem::Needs(Setting::AttemptTimeout))
        } else {
            return Ok(settings);
        };
        Err(SettingError::new(setting, problem, settings.get(setting).unwrap_or(Value::Other)))
    }
}

fn attempts(value: Value<'_>) -> Result<u32, SettingError> {
    let refuse = |problem| SettingError::new(Setting::Attempts, problem, value);
    match value {
        Value::Number(f64::INFINITY) => Ok(UNLIMITED),
        Value::Number(..1.0) => Err(refuse(Problem::NoAttempts)),
        _ if value.is_word(UNLIMITED_WORD) => Ok(UNLIMITED),
        _ => Setting::Attempts.count(value).map_err(|_| refuse(Problem::Attempts)),
    }
}

fn backoff(value: Value<'_>) -> Result<Backoff, SettingError> {
    let named = Backoff::ALL.into_iter().find(|backoff| value.is_word(backoff.as_str()));
    named.ok_or(SettingError::new(Setting::Backoff, Problem::Backoff, value))
}

fn jitter(value: Value<'_>) -> Result<Jitter, SettingError> {
    match Jitter::NAMED.iter().find(|(name, _)| value.is_word(name)) {
        Some(&(_, jitter)) => Ok(jitter),
        None => Setting::Jitter.within(value, (0.0, 1.0), Problem::Jitter).map(Jitter::Fraction),
    }
}

impl From<Backoff> for Value<'_> {
    fn from(backoff: Backoff) -> Self {
        Self::Text(backoff.as_str())
    }
}

impl From<Jitter> for Value<'_> {
    fn from(jitter: Jitter) -> Self {
        if let Jitter::Fraction(fraction) = jitter {
            return Self::Number(fraction);
        }
        let named = Jitter::NAMED.iter().find(|(_, named)| *named == jitter);
        named.map_or(Self::Other, |(name, _)| Self::Text(name))
    }
}
