//! The Rust host: it runs operations and requests, and does what the core decides.

mod call;
mod errors;
#[cfg(any(feature = "reqwest", feature = "tower"))]
mod http;
mod observe;
#[cfg(feature = "redis")]
pub mod redis;
mod settings;

pub use call::{Fallback, GaveUp, Retry, Timer};
#[cfg(feature = "download")]
pub use http::{Download, DownloadError, DownloadExt};
#[cfg(any(feature = "reqwest", feature = "tower"))]
pub use http::{HttpEvent, HttpRetry};
#[cfg(feature = "tower")]
pub use http::{HttpRetryService, ResponseBody};
#[cfg(feature = "std")]
pub use observe::Stats;
pub use observe::{Attempt, Event, RetryInfo};
#[cfg(feature = "std")]
pub use settings::{LazyPolicy, testing};
pub use settings::{Policy, PolicyBuilder};

pub use crate::errors::Classification;
pub use crate::guards::Circuit;
