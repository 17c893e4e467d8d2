//! Time inside the core: whole nanoseconds, bounded so that sums cannot overflow.
//!
//! What is not inlined in WebAssembly would add to every browser's download.

use core::time::Duration;

pub(crate) type Nanos = u64;

pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1_000 * MILLISECOND;
/// The longest setting and the longest wait. JavaScript timers overflow at 24.8 days.
pub(crate) const LONGEST: Nanos = 24 * 86_400 * SECOND;
/// 126 years. Four of them fit in a `u64`.
const HORIZON_SECONDS: u64 = 4_000_000_000;

#[inline]
pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_secs().min(HORIZON_SECONDS) * SECOND + u64::from(duration.subsec_nanos())
}

#[inline]
pub(crate) fn duration(nanos: Nanos) -> Duration {
    Duration::from_nanos(nanos)
}

/// The longer of two waits, if there is any.
#[cfg_attr(target_family = "wasm", inline(never))]
pub(crate) fn longer(first: Option<Duration>, second: Option<Duration>) -> Option<Duration> {
    first.max(second)
}

/// Rounds to the nearest nanosecond, so that 0.007 s and 7 ms are the same setting.
#[cfg_attr(target_family = "wasm", inline(never))]
pub(crate) fn from_millis(millis: f64) -> Nanos {
    ((millis * MILLISECOND as f64 + 0.5) as Nanos).min(HORIZON_SECONDS * SECOND)
}

pub(crate) fn to_millis(nanos: Nanos) -> f64 {
    nanos as f64 / MILLISECOND as f64
}

pub(crate) fn from_seconds(seconds: f64) -> Nanos {
    from_millis(seconds * 1000.0)
}

pub(crate) fn seconds(nanos: Nanos) -> f64 {
    nanos as f64 * 1e-9
}

/// `length` times `factor`, saturating at [`LONGEST`].
#[cfg_attr(target_family = "wasm", inline(never))]
pub(crate) fn scale(length: Nanos, factor: f64) -> Nanos {
    // Zero times infinity is NaN, which the cast turns into the right answer: 0.
    ((length as f64 * factor + 0.5) as Nanos).min(LONGEST)
}

/// Exponentiation by squaring: `powi` needs `std`, and may differ between platforms.
pub(crate) fn power(mut base: f64, mut exponent: u32) -> f64 {
    let mut product = 1.0;
    while exponent > 0 {
        if exponent % 2 == 1 {
            product *= base;
        }
        base *= base;
        exponent /= 2;
    }
    product
}
