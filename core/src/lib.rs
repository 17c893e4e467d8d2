//! Bounded, jittered, storm-proof retries.
//!
//! A [`Policy`] says how often and how soon. [`Policy::retry`] runs an operation under it. The
//! operation runs whole on each attempt, so it must be safe to repeat.
//!
//! ```
//! use std::time::Duration;
//!
//! let policy = relance::Policy::builder().attempts(5).delay(Duration::from_millis(20)).build()?;
//! let mut replies = [Err("busy"), Err("busy"), Ok(42)].into_iter();
//! assert_eq!(policy.retry(|| replies.next().unwrap()).call()?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For an async operation, write `.await` in place of `.call()`. [`Retry`] has the options of a
//! call, and [`GaveUp`] is its error. For HTTP, `HttpRetry` knows which requests are safe to repeat.
//! [`machine`] is the state machine under all of them, for loops of your own.
//!
//! # Which errors
//!
//! | Error | Retried by default |
//! |---|---|
//! | `io::Error`: refused, reset, timed out, unreachable, interrupted, busy | Yes: transient |
//! | `io::Error`: not found, denied, already exists, invalid, unsupported | No: permanent |
//! | `reqwest::Error`: connection, timeout, a [retryable status](http::Statuses::DEFAULT) | Yes: transient |
//! | `reqwest::Error`: another status, a bad URL or certificate, a redirect loop | No: permanent |
//! | One that a policy inside the operation gave up on (with `std`) | No |
//! | Any other | Yes: unknown |
//!
//! These are also found in the sources of a `Box<dyn Error>` or an `anyhow::Error`, and with
//! [`Retry::by_source`] in those of your own type. [`Retry::when`] replaces the whole table.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `std` (default) | Blocking sleeps, shared guards, statistics. Without it nothing allocates, and you supply a [`Timer`] |
//! | `tokio` | Async sleeps on tokio's clock, paused or not |
//! | `web` | Async sleeps in a browser or a worker |
//! | `reqwest` | `HttpRetry` as a middleware, and knowledge of reqwest's errors |
//! | `tower` | `HttpRetry` as a layer |
//! | `anyhow` | Knowledge of the errors inside an `anyhow::Error` |
//! | `serde` | [`Policy`] as the document that Python and JavaScript also read |
//! | `tracing` | Events with the target `relance`, which hold no message, header or path |

#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

#[cfg(feature = "std")]
extern crate std;

mod call;
#[cfg(feature = "std")]
mod clock;
mod errors;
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
