//! What calls report: events, logs and statistics.

mod event;
pub(super) mod log;
#[cfg(feature = "std")]
pub(super) mod stats;
#[cfg(feature = "std")]
mod tally;

pub use event::{Attempt, Event, RetryInfo};
#[cfg(feature = "std")]
pub use stats::Stats;
