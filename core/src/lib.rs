//! Bounded, jittered, storm-proof retries.

#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "serde")]
mod document;
pub mod http;
pub mod machine;
mod policy;
mod reason;
mod settings;
#[cfg(feature = "std")]
mod shared;
mod time;

pub use policy::{Policy, PolicyBuilder};
pub use reason::Reason;
pub use settings::{Backoff, Jitter, SettingError};
#[cfg(feature = "std")]
pub use shared::{Breaker, BreakerBuilder, Budget, Bulkhead};
