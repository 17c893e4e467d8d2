//! The loops that call, wait and call again.
//!
//! [`call`] drives the state machine for any client. [`judge`] adds the user's types and options,
//! and [`blocking`] and [`future`] only do what it says.

mod blocking;
pub(crate) mod call;
mod fallback;
mod future;
mod gave_up;
mod hooks;
mod judge;
#[cfg(feature = "std")]
pub(crate) mod nested;
mod retry;
pub(crate) mod timer;
#[cfg(all(feature = "web", target_family = "wasm"))]
mod web;

pub use fallback::Fallback;
pub use future::RetryFuture;
pub use gave_up::GaveUp;
pub use retry::Retry;
pub use timer::Timer;

use super::observe::{Attempt, Event, RetryInfo};
