//! The wording of a refused setting, shared by all three languages.

use core::fmt;

use super::setting::{Naming, Setting, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    NoAttempts,
    Attempts,
    Backoff,
    Jitter,
    Count,
    Capacity,
    Room,
    Quota,
    Burst,
    Cost,
    RateLimits,
    Seed,
    Factor,
    Rate,
    Length,
    NoDuration,
    TooLong,
    Zero,
    Status,
    EndlessSpin,
    Exceeds(Setting),
    Needs(Setting),
    Foreign,
}

impl Problem {
    /// The rule that was broken, and the fix.
    const fn words(self, naming: Naming) -> (&'static str, &'static str) {
        match self {
            Self::NoAttempts => {
                (" must be at least 1", "it counts the first call, so use 1 for no retries")
            }
            Self::Attempts => (
                " must be a whole number up to 1e9",
                "use a number such as 4, or \"unlimited\" for no limit",
            ),
            Self::Backoff => (
                " must be a known name",
                "use \"exponential\", \"linear\", \"constant\" or \"fibonacci\"",
            ),
            Self::Jitter => (
                " must be a known name or a fraction",
                "use \"full\", \"equal\", \"decorrelated\", \"none\" or a number from 0 to 1",
            ),
            Self::Count => (" must be a whole number from 1 to 1e9", "use one in that range"),
            Self::Capacity => (" must be a whole number from 1 to 1e6", "use one in that range"),
            Self::Room => {
                (" must be a whole number from 0 to 1e9", "it is how many calls may wait")
            }
            Self::Quota => (
                " must be a number from 1 to 1e15",
                "lengthen the period for a lower rate, or leave both out to learn the limit",
            ),
            Self::Burst => (" must be a number from 1 to 1e15", "use 1 to space calls evenly"),
            Self::Cost => {
                (" must be a number from 0 to 1e15", "give what the call uses of the quota")
            }
            Self::RateLimits => (" must be at most 8 limits", "keep the strictest"),
            Self::Seed => (" must be a whole number from 0 to 2^53 - 1", "use one in that range"),
            Self::Factor => (" must be a finite number of at least 1", "use 1 for no growth"),
            Self::Rate => (" must be above 0 and at most 1", "use 0.5 for half of the calls"),
            Self::Length => {
                (" must be a duration of 0 or more", "use a number that is not negative")
            }
            Self::NoDuration => (
                " must be a duration of 0 or more",
                match naming {
                    Naming::Snake => "use a number of seconds or a timedelta, or leave it out",
                    Naming::Document => {
                        "use a number of milliseconds with no quotes or unit, or leave it out"
                    }
                },
            ),
            Self::TooLong => (" must be at most 24 days", "check its unit, or leave it out"),
            Self::Zero => (" must be more than 0", "raise it, or leave it out"),
            Self::Status => (" must be HTTP error statuses", "use whole numbers from 400 to 599"),
            Self::EndlessSpin => {
                (" must be more than 0 when attempts are unlimited", "raise it, or limit attempts")
            }
            Self::Exceeds(_) => (" must not exceed ", "lower the first or raise the second"),
            Self::Needs(_) => (" has no effect without ", "set both, or neither"),
            Self::Foreign => (" does not apply here", "leave it out"),
        }
    }
}

/// A setting was refused. The message names the setting, the value and the fix.
///
/// ```
/// let error = relance::Policy::builder().attempts(0).build().unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     "attempts must be at least 1, got 0; it counts the first call, so use 1 for no retries"
/// );
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SettingError {
    setting: Setting,
    problem: Problem,
    number: Option<f64>,
}

impl SettingError {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(setting: Setting, problem: Problem, value: Value<'_>) -> Self {
        let number = if let Value::Number(number) = value { Some(number) } else { None };
        Self { setting, problem, number }
    }

    /// The setting at fault.
    pub const fn setting(&self) -> Setting {
        self.setting
    }

    /// Its value, if that was a number. Durations are in milliseconds.
    pub const fn number(&self) -> Option<f64> {
        self.number
    }

    /// The message, as the pieces before and after the value, which each language writes in its
    /// own way. This keeps Rust's formatting code out of the WebAssembly module.
    ///
    /// ```
    /// # use relance::{Policy, machine::Naming};
    /// let error = Policy::builder().deadline(Default::default()).build().unwrap_err();
    /// let (before, _) = error.message(Naming::Document);
    /// assert_eq!(before.concat(), "deadlineMs must be more than 0, got ");
    /// ```
    #[inline]
    pub const fn message(&self, naming: Naming) -> ([&'static str; 4], [&'static str; 2]) {
        let (rule, fix) = self.problem.words(naming);
        let other = match self.problem {
            Problem::Exceeds(other) | Problem::Needs(other) => other.name(naming),
            _ => "",
        };
        ([self.setting.name(naming), rule, other, ", got "], ["; ", fix])
    }
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = self.message(Naming::Snake);
        before.iter().try_for_each(|piece| f.write_str(piece))?;
        match self.number {
            Some(number) if self.setting.is_duration() => write!(f, "{number} ms")?,
            Some(number) => write!(f, "{number}")?,
            None => f.write_str("something else")?,
        }
        after.iter().try_for_each(|piece| f.write_str(piece))
    }
}

impl core::error::Error for SettingError {}
