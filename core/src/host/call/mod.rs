//! The drivers of the core's [`Call`](crate::machine::Call).
//!
//! A [`Work`] is what gets retried: a [`function`], or an HTTP request. A [`Run`] joins it to a
//! call, and [`blocking`] and [`driver`] do the attempts and the waits that the call asks for.

mod awaited;
mod blocking;
mod driver;
mod ending;
mod function;
mod gave_up;
mod hooks;
#[cfg_attr(not(feature = "std"), path = "unnested.rs")]
pub(super) mod nested;
mod options;
#[cfg(feature = "std")]
mod parking;
mod retry;
mod run;
mod timer;
#[cfg(all(feature = "web", target_family = "wasm"))]
mod web;
mod work;

pub use ending::Fallback;
pub use gave_up::GaveUp;
pub use retry::Retry;
pub use timer::Timer;
#[cfg(feature = "_http")]
pub(super) use {awaited::drive, work::Work};

use super::observe::{Attempt, Event, RetryInfo};
