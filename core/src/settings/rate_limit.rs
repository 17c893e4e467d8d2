//! The settings of a rate limit.

use super::error::{Problem, SettingError};
use super::setting::{Setting, Value};
use crate::time::{Nanos, SECOND};

const AMOUNTS: (f64, f64) = (1.0, 1e15);

/// A rate limit's settings, as plain data. Making a limit from them checks them against each other.
/// See [`RateLimitState`](crate::machine::RateLimitState).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimitSettings {
    pub(crate) limit: Option<f64>,
    per: Option<Nanos>,
    burst: Option<f64>,
    pub(crate) queue: Option<u32>,
    /// Calls have a cost, so it follows the server's quota of tokens, not that of requests.
    pub is_weighted: bool,
}

impl RateLimitSettings {
    /// Learns the limit, and lets any number of calls wait.
    pub const DEFAULT: Self =
        Self { limit: None, per: None, burst: None, queue: None, is_weighted: false };

    /// Checks and stores one of [`Setting::RATE_LIMIT`].
    pub fn set(&mut self, setting: Setting, value: Value<'_>) -> Result<(), SettingError> {
        match setting {
            Setting::Limit => self.limit = Some(setting.within(value, AMOUNTS, Problem::Quota)?),
            Setting::Per => self.per = Some(setting.time_limit(value)?),
            Setting::Burst => self.burst = Some(setting.within(value, AMOUNTS, Problem::Burst)?),
            Setting::Queue => self.queue = Some(setting.room(value)?),
            _ => return Err(SettingError::new(setting, Problem::Foreign, value)),
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        let (setting, value) = match (self.limit, self.per, self.burst) {
            (None, Some(per), _) => (Setting::Per, Value::length(per)),
            (None, _, Some(burst)) => (Setting::Burst, Value::Number(burst)),
            _ => return Ok(()),
        };
        Err(SettingError::new(setting, Problem::Needs(Setting::Limit), value))
    }

    pub(crate) fn per(&self) -> Nanos {
        self.per.unwrap_or(SECOND)
    }

    pub(crate) fn burst(&self) -> f64 {
        self.burst.unwrap_or(1.0)
    }
}
