//! Names, defaults and validation, and the delay arithmetic that they configure.

mod backoff;
mod breaker;
mod error;
mod jitter;
mod rate_limit;
mod retry;
mod setting;
mod suggest;

pub use backoff::Backoff;
pub use breaker::BreakerSettings;
pub(crate) use error::Problem;
pub use error::SettingError;
pub use jitter::Jitter;
pub(crate) use jitter::{Random, draw};
pub use rate_limit::RateLimitSettings;
pub use retry::{Draft, Settings};
pub use setting::{Naming, Setting, Value};
pub use suggest::unknown_setting;
