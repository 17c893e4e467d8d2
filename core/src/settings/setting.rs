//! What each setting is called, and which values it takes.

use core::time::Duration;

use super::error::{Problem, SettingError};
use crate::time::{LONGEST, Nanos, from_millis, nanos, to_millis};

/// A setting of a policy, a breaker, a budget or a bulkhead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is documented on the builder method of the same name")]
pub enum Setting {
    Attempts,
    Backoff,
    Delay,
    Multiplier,
    MaxDelay,
    MinDelay,
    Jitter,
    Deadline,
    AttemptTimeout,
    TimeoutMultiplier,
    MaxRetryAfter,
    Seed,
    FailureRate,
    Window,
    MinCalls,
    ConsecutiveFailures,
    SlowCall,
    OpenFor,
    MaxOpenFor,
    Probes,
    ProbeTimeout,
    Capacity,
    Limit,
    Statuses,
    After,
    Per,
    Burst,
    Queue,
    Cost,
    RateLimit,
}

/// How a language spells the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Rust and Python.
    Snake,
    /// JavaScript and the portable document: camelCase, with `Ms` on durations.
    Document,
}

/// A setting's value, as a dynamically typed language or a document gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A number. Durations are in milliseconds.
    Number(f64),
    /// A word. Its letter case, and spaces around it, do not matter.
    Text(&'a str),
    /// Any other type, booleans included. No setting takes it.
    Other,
}

/// Above this, JavaScript's numbers skip integers.
const LARGEST_SEED: f64 = ((1_u64 << 53) - 1) as f64;
const LARGEST_COUNT: f64 = 1e9;

impl Setting {
    /// The settings of a policy.
    pub const POLICY: [Self; 12] = [
        Self::Attempts,
        Self::Backoff,
        Self::Delay,
        Self::Multiplier,
        Self::MaxDelay,
        Self::MinDelay,
        Self::Jitter,
        Self::Deadline,
        Self::AttemptTimeout,
        Self::TimeoutMultiplier,
        Self::MaxRetryAfter,
        Self::Seed,
    ];

    /// The settings of a breaker.
    pub const BREAKER: [Self; 9] = [
        Self::FailureRate,
        Self::Window,
        Self::MinCalls,
        Self::ConsecutiveFailures,
        Self::SlowCall,
        Self::OpenFor,
        Self::MaxOpenFor,
        Self::Probes,
        Self::ProbeTimeout,
    ];

    /// The settings of a rate limit.
    pub const RATE_LIMIT: [Self; 4] = [Self::Limit, Self::Per, Self::Burst, Self::Queue];

    /// What users call it.
    #[inline]
    pub const fn name(self, naming: Naming) -> &'static str {
        match naming {
            Naming::Snake => self.names().0,
            Naming::Document => self.names().1,
        }
    }

    #[inline]
    const fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Attempts => ("attempts", "attempts"),
            Self::Backoff => ("backoff", "backoff"),
            Self::Delay => ("delay", "delayMs"),
            Self::Multiplier => ("multiplier", "multiplier"),
            Self::MaxDelay => ("max_delay", "maxDelayMs"),
            Self::MinDelay => ("min_delay", "minDelayMs"),
            Self::Jitter => ("jitter", "jitter"),
            Self::Deadline => ("deadline", "deadlineMs"),
            Self::AttemptTimeout => ("attempt_timeout", "attemptTimeoutMs"),
            Self::TimeoutMultiplier => ("timeout_multiplier", "timeoutMultiplier"),
            Self::MaxRetryAfter => ("max_retry_after", "maxRetryAfterMs"),
            Self::Seed => ("seed", "seed"),
            Self::FailureRate => ("failure_rate", "failureRate"),
            Self::Window => ("window", "windowMs"),
            Self::MinCalls => ("min_calls", "minCalls"),
            Self::ConsecutiveFailures => ("consecutive_failures", "consecutiveFailures"),
            Self::SlowCall => ("slow_call", "slowCallMs"),
            Self::OpenFor => ("open_for", "openForMs"),
            Self::MaxOpenFor => ("max_open_for", "maxOpenForMs"),
            Self::Probes => ("probes", "probes"),
            Self::ProbeTimeout => ("probe_timeout", "probeTimeoutMs"),
            Self::Capacity => ("capacity", "capacity"),
            Self::Limit => ("limit", "limit"),
            Self::Statuses => ("statuses", "statuses"),
            Self::After => ("after", "afterMs"),
            Self::Per => ("per", "perMs"),
            Self::Burst => ("burst", "burst"),
            Self::Queue => ("queue", "queue"),
            Self::Cost => ("cost", "cost"),
            Self::RateLimit => ("rate_limit", "rateLimit"),
        }
    }

    /// Whether its number is a duration, which Python converts from seconds.
    pub fn is_duration(self) -> bool {
        self.name(Naming::Document).ends_with("Ms")
    }

    /// The number in `value`, if it is within `low..=high`. NaN never is.
    pub(crate) fn within(
        self,
        value: Value<'_>,
        (low, high): (f64, f64),
        problem: Problem,
    ) -> Result<f64, SettingError> {
        match value {
            Value::Number(number) if number >= low && number <= high => Ok(number),
            _ => Err(SettingError::new(self, problem, value)),
        }
    }

    pub(crate) fn whole(
        self,
        value: Value<'_>,
        range: (f64, f64),
        problem: Problem,
    ) -> Result<u64, SettingError> {
        match self.within(value, range, problem)? {
            number if number as u64 as f64 == number => Ok(number as u64),
            _ => Err(SettingError::new(self, problem, value)),
        }
    }

    pub(crate) fn count(self, value: Value<'_>) -> Result<u32, SettingError> {
        self.whole(value, (1.0, LARGEST_COUNT), Problem::Count).map(|count| count as u32)
    }

    pub(crate) fn room(self, value: Value<'_>) -> Result<u32, SettingError> {
        self.whole(value, (0.0, LARGEST_COUNT), Problem::Room).map(|count| count as u32)
    }

    pub(super) fn seed(self, value: Value<'_>) -> Result<u64, SettingError> {
        self.whole(value, (0.0, LARGEST_SEED), Problem::Seed)
    }

    pub(super) fn factor(self, value: Value<'_>) -> Result<f64, SettingError> {
        self.within(value, (1.0, f64::MAX), Problem::Factor)
    }

    pub(super) fn length(self, value: Value<'_>) -> Result<Nanos, SettingError> {
        let is_number = matches!(value, Value::Number(number) if !number.is_nan());
        let problem = if is_number { Problem::Length } else { Problem::NoDuration };
        self.within(value, (0.0, f64::INFINITY), problem)?;
        self.within(value, (0.0, to_millis(LONGEST)), Problem::TooLong).map(from_millis)
    }

    pub(crate) fn time_limit(self, value: Value<'_>) -> Result<Nanos, SettingError> {
        match self.length(value)? {
            0 => Err(SettingError::new(self, Problem::Zero, value)),
            limit => Ok(limit),
        }
    }
}

impl Value<'_> {
    pub(super) fn is_word(self, word: &str) -> bool {
        matches!(self, Self::Text(text) if text.trim_ascii().eq_ignore_ascii_case(word))
    }

    pub(super) fn length(length: Nanos) -> Self {
        Self::Number(to_millis(length))
    }
}

impl From<Duration> for Value<'_> {
    #[inline]
    fn from(duration: Duration) -> Self {
        Self::length(nanos(duration))
    }
}

impl From<u32> for Value<'_> {
    #[inline]
    fn from(count: u32) -> Self {
        Self::Number(count.into())
    }
}
