//! For the tests of a program that retries.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::LazyLock;

const VARIABLE: &str = "RELANCE_MAX_ATTEMPTS";
const NO_CAP: u32 = 0;

static CAP: LazyLock<AtomicU32> = LazyLock::new(|| {
    let text = std::env::var(VARIABLE).unwrap_or_default();
    AtomicU32::new(match text.trim().parse() {
        Ok(most @ 1..) => most,
        _ if text.trim().is_empty() => NO_CAP,
        _ => panic!("{VARIABLE} must be a whole number from 1, got {text:?}; use 1 for no retries"),
    })
});

/// Caps the attempts of every call in this process, other than a poll: 1 turns retries off, and
/// `None` lifts the cap. It returns the cap that it replaces.
///
/// Rust's tests have no common setup, so the environment variable `RELANCE_MAX_ATTEMPTS` gives the
/// first cap.
pub fn max_attempts(most: impl Into<Option<u32>>) -> Option<u32> {
    let most = most.into();
    assert!(most != Some(0), "max_attempts must be at least 1, got 0; use 1 for no retries");
    Some(CAP.swap(most.unwrap_or(NO_CAP), Relaxed)).filter(|&old| old != NO_CAP)
}

#[inline]
pub(super) fn cap() -> Option<u32> {
    Some(CAP.load(Relaxed)).filter(|&most| most != NO_CAP)
}
