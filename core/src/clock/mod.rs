//! The platform's monotonic clock.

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
