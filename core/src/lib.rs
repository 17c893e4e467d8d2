#![doc = include_str!("host/front_page.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

#[cfg(feature = "std")]
extern crate std;

mod call;
#[cfg(feature = "std")]
mod clock;
mod errors;
pub mod fleet;
mod guards;
mod host;
pub mod http;
pub mod machine;
mod observe;
mod settings;
mod time;

pub use errors::Reason;
#[cfg(feature = "std")]
pub use guards::shared::{
    Breaker, BreakerBuilder, Budget, Bulkhead, Hedge, RateLimit, RateLimitBuilder,
};
pub use host::*;
pub use settings::{Backoff, Jitter, SettingError};
