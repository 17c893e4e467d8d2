//! The platform's monotonic clock, and seeds.

#[cfg(all(feature = "web", target_family = "wasm"))]
pub(crate) mod web;

use core::time::Duration;

/// The time since a fixed instant, on the monotonic clock.
pub fn monotonic_now() -> Duration {
    #[cfg(all(feature = "web", target_family = "wasm"))]
    return web::now();
    #[cfg(not(all(feature = "web", target_family = "wasm")))]
    reading(std::time::Instant::now())
}

#[cfg(not(all(feature = "web", target_family = "wasm")))]
pub(crate) fn reading(instant: std::time::Instant) -> Duration {
    use std::sync::LazyLock;
    use std::time::Instant;

    static FIRST_READ: LazyLock<Instant> = LazyLock::new(Instant::now);
    /// A paused tokio clock can stand before the first read.
    const HEAD_START: Duration = Duration::from_secs(3600);

    match instant.checked_duration_since(*FIRST_READ) {
        Some(since) => HEAD_START + since,
        None => HEAD_START.saturating_sub(*FIRST_READ - instant),
    }
}

/// A seed for one call's jitter. The system is asked once for each thread, since that takes longer
/// than all the rest of a retry. A forked child inherits the answer, but reads another time.
pub(crate) fn seed() -> u64 {
    std::thread_local!(static LAST: core::cell::Cell<u64> = getrandom::u64().unwrap_or_default().into());
    /// Knuth's, for a congruential generator of 64 bits.
    const MULTIPLIER: u64 = 6_364_136_223_846_793_005;

    let time = crate::time::nanos(monotonic_now());
    LAST.with(|last| {
        last.set(last.get().wrapping_mul(MULTIPLIER).wrapping_add(time | 1));
        last.get()
    })
}
