//! Where a call gets its time, its sleeps and its seed.

use core::time::Duration;

/// A clock, a way to sleep and a source of seeds: all that a call needs of its platform.
///
/// With `std`, only [`sleep`](Self::sleep) is required.
///
/// ```
/// use core::time::Duration;
///
/// struct Virtual(Duration);
///
/// impl relance::Timer for Virtual {
///     type Sleep = ();
///     fn sleep(&mut self, delay: Duration) { self.0 += delay }
///     fn now(&self) -> Duration { self.0 }
///     fn seed(&mut self) -> u64 { 7 }
/// }
///
/// let policy = relance::Policy::default();
/// let result = policy.retry(|| Err::<(), _>("down")).timer(Virtual(Duration::ZERO)).call();
/// assert_eq!(result.unwrap_err().info().waited, policy.schedule(7).sum::<Duration>());
/// ```
pub trait Timer {
    /// `()` for a blocking call, or a future for an async one.
    type Sleep;

    /// Sleeps, or makes the future that does. See [`Timer`].
    fn sleep(&mut self, delay: Duration) -> Self::Sleep;

    /// The time since any fixed instant, on a monotonic clock. All calls that share a budget or a
    /// breaker must use the same one. See [`Timer`].
    #[cfg(feature = "std")]
    fn now(&self) -> Duration {
        crate::clock::monotonic_now()
    }

    /// The time since any fixed instant, on a monotonic clock. See [`Timer`].
    #[cfg(not(feature = "std"))]
    fn now(&self) -> Duration;

    /// A seed for one call's jitter, asked for at its first failure. See [`Timer`].
    #[cfg(feature = "std")]
    fn seed(&mut self) -> u64 {
        crate::clock::seed()
    }

    /// A seed for one call's jitter, which must differ between calls and between devices.
    /// See [`Timer`].
    #[cfg(not(feature = "std"))]
    fn seed(&mut self) -> u64;

    /// A call inherits a time limit only from one whose clock has the same name.
    #[doc(hidden)]
    fn clock(&self) -> &'static str {
        core::any::type_name::<Self>()
    }
}

/// What an async call can sleep on.
#[diagnostic::on_unimplemented(
    message = "this call has no way to sleep",
    note = "enable relance's feature `tokio` or `web`, or give `.sleep(..)` or `.timer(..)` a future"
)]
pub trait Sleep: Future {}

#[diagnostic::do_not_recommend]
impl<Z: Future> Sleep for Z {}

#[cfg(feature = "std")]
pub(super) const SYSTEM_CLOCK: &str = "system";

/// The timer of a blocking call.
#[derive(Default)]
pub struct Thread;

/// The timer of an async call: the browser's or tokio's.
#[derive(Default)]
pub struct Runtime;

#[cfg(feature = "std")]
impl Timer for Thread {
    type Sleep = ();

    fn sleep(&mut self, delay: Duration) {
        std::thread::sleep(delay);
    }

    fn clock(&self) -> &'static str {
        SYSTEM_CLOCK
    }
}

#[cfg(all(feature = "tokio", not(all(feature = "web", target_family = "wasm"))))]
impl Timer for Runtime {
    type Sleep = tokio::time::Sleep;

    fn sleep(&mut self, delay: Duration) -> Self::Sleep {
        tokio::time::sleep(delay)
    }

    fn now(&self) -> Duration {
        crate::clock::reading(tokio::time::Instant::now().into_std())
    }

    fn clock(&self) -> &'static str {
        SYSTEM_CLOCK
    }
}

#[cfg(feature = "std")]
pub struct SleepFn<F>(pub(super) F);

#[cfg(feature = "std")]
impl<F: FnMut(Duration) -> S, S> Timer for SleepFn<F> {
    type Sleep = S;

    fn sleep(&mut self, delay: Duration) -> S {
        (self.0)(delay)
    }

    fn clock(&self) -> &'static str {
        SYSTEM_CLOCK
    }
}

/// Stands in for a default timer whose feature is off. No call can run on it, and the compiler's
/// message shows its name.
#[cfg(not(any(feature = "tokio", all(feature = "web", target_family = "wasm"))))]
mod missing {
    use super::{Duration, Timer};

    macro_rules! missing {
        ($timer:ty, $sleep:ident) => {
            pub enum $sleep {}

            impl Timer for $timer {
                type Sleep = $sleep;

                fn sleep(&mut self, _: Duration) -> $sleep {
                    unreachable!()
                }

                fn now(&self) -> Duration {
                    unreachable!()
                }

                fn seed(&mut self) -> u64 {
                    unreachable!()
                }
            }
        };
    }

    missing!(super::Runtime, EnableFeatureTokioOrWeb);
    #[cfg(not(feature = "std"))]
    missing!(super::Thread, EnableFeatureStdOrPassATimer);
}
