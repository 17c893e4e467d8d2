//! The settings of a circuit breaker.

use super::error::{Problem, SettingError};
use super::setting::{Setting, Value};
use crate::time::{Nanos, SECOND};

const DEFAULT_FAILURE_RATE: f64 = 0.5;
const DEFAULT_OPEN_FOR: Nanos = 5 * SECOND;
const DEFAULT_MAX_OPEN_FOR: Nanos = 300 * SECOND;

/// A breaker's settings, as plain data. Making a breaker from them checks them against each other.
///
/// ```
/// use relance::machine::{BreakerSettings, BreakerState, Setting};
///
/// let mut settings = BreakerSettings::DEFAULT;
/// settings.set(Setting::ConsecutiveFailures, 5.into())?;
/// let breaker = BreakerState::new(settings, 1)?;
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BreakerSettings {
    failure_rate: Option<f64>,
    pub(crate) window: Nanos,
    pub(crate) min_calls: u32,
    pub(crate) consecutive_failures: Option<u32>,
    pub(crate) slow_call: Option<Nanos>,
    open_for: Option<Nanos>,
    max_open_for: Option<Nanos>,
    pub(crate) probes: u32,
    pub(crate) probe_timeout: Nanos,
}

impl BreakerSettings {
    /// Opens for 5 s when half of at least 10 attempts within 30 s have failed.
    pub const DEFAULT: Self = Self {
        failure_rate: None,
        window: 30 * SECOND,
        min_calls: 10,
        consecutive_failures: None,
        slow_call: None,
        open_for: None,
        max_open_for: None,
        probes: 1,
        probe_timeout: 60 * SECOND,
    };

    /// Checks and stores one value.
    pub fn set(&mut self, setting: Setting, value: Value<'_>) -> Result<(), SettingError> {
        match setting {
            Setting::FailureRate => {
                let range = (f64::MIN_POSITIVE, 1.0);
                self.failure_rate = Some(setting.within(value, range, Problem::Rate)?);
            }
            Setting::Window => self.window = setting.time_limit(value)?,
            Setting::MinCalls => self.min_calls = setting.count(value)?,
            Setting::ConsecutiveFailures => self.consecutive_failures = Some(setting.count(value)?),
            Setting::SlowCall => self.slow_call = Some(setting.time_limit(value)?),
            Setting::OpenFor => self.open_for = Some(setting.time_limit(value)?),
            Setting::MaxOpenFor => self.max_open_for = Some(setting.time_limit(value)?),
            Setting::Probes => self.probes = setting.count(value)?,
            Setting::ProbeTimeout => self.probe_timeout = setting.time_limit(value)?,
            _ => return Err(SettingError::new(setting, Problem::Foreign, value)),
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        if self.open_for() <= self.max_open_for() {
            return Ok(());
        }
        let problem = Problem::Exceeds(Setting::MaxOpenFor);
        Err(SettingError::new(Setting::OpenFor, problem, Value::length(self.open_for())))
    }

    /// Someone who asks only for consecutive failures does not expect a rate to open it sooner.
    pub(crate) fn failure_rate(&self) -> Option<f64> {
        self.failure_rate.or(self.consecutive_failures.is_none().then_some(DEFAULT_FAILURE_RATE))
    }

    pub(crate) fn open_for(&self) -> Nanos {
        self.open_for.unwrap_or(DEFAULT_OPEN_FOR.min(self.max_open_for.unwrap_or(DEFAULT_OPEN_FOR)))
    }

    pub(crate) fn max_open_for(&self) -> Nanos {
        self.max_open_for.unwrap_or(DEFAULT_MAX_OPEN_FOR.max(self.open_for()))
    }
}
