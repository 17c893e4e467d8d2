//! The monotonic clock of every call, which virtual time can push forward.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pyo3::prelude::*;
use relance::machine::monotonic_now;

/// In nanoseconds. It outlasts virtual time, so that the clock never runs backwards.
static SKIPPED: AtomicU64 = AtomicU64::new(0);

pub fn read() -> Duration {
    monotonic_now() + Duration::from_nanos(SKIPPED.load(Relaxed))
}

pub fn wall() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// Saturates, since a hint may be as large as its sender likes.
pub fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

/// Rounds once, where `as_secs_f64` rounds twice and turns 1.14 s into 1.1400000000000001.
pub fn seconds(duration: Duration) -> f64 {
    u64::try_from(duration.as_nanos()).map_or(duration.as_secs_f64(), |nanos| nanos as f64 / 1e9)
}

#[pyfunction]
pub fn now() -> f64 {
    seconds(read())
}

#[pyfunction]
pub fn advance_to(instant: f64) {
    let skipped = duration(instant).saturating_sub(monotonic_now()).as_nanos();
    SKIPPED.fetch_max(skipped.try_into().unwrap_or(u64::MAX), Relaxed);
}
