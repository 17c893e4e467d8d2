//! What a call tells its operation, its hooks and its caller.

use core::convert::Infallible;
use core::time::Duration;

use crate::Reason;

/// What an operation may want to know about the attempt that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Counts from 1.
    pub number: u32,
    /// The time that `attempt_timeout` and `deadline` leave it. An async attempt is dropped when
    /// that runs out. A blocking one must pass it on, to a socket for instance.
    pub timeout: Option<Duration>,
}

impl Attempt {
    pub(crate) const FIRST: Self = Self { number: 1, timeout: None };
}

/// A failed attempt, as `on_retry` and `on_give_up` see it. It has neither an error nor a result
/// if the attempt timed out or was refused.
///
/// ```
/// let mut seen = Vec::new();
/// let _ = relance::Policy::default()
///     .retry(|| Err::<(), _>("down"))
///     .on_retry(|event| seen.push((event.attempt, event.error.copied())))
///     .sleep(|_| ())
///     .call();
/// assert_eq!(seen, [(1, Some("down")), (2, Some("down")), (3, Some("down"))]);
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Event<'a, E: ?Sized, T = Infallible> {
    /// The policy's name.
    pub name: Option<&'a str>,
    /// The attempt that failed, counting from 1, or 0 if the first was refused.
    pub attempt: u32,
    /// The wait before the next attempt. `None` on giving up.
    pub delay: Option<Duration>,
    /// The sum of the earlier waits.
    pub waited: Duration,
    /// Why the call gives up. `None` on a retry.
    pub reason: Option<Reason>,
    /// The attempt's error.
    pub error: Option<&'a E>,
    /// The value that `until` did not accept.
    pub result: Option<&'a T>,
}

/// How a call that gave up went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RetryInfo {
    /// The attempts made: 0 if a breaker or a bulkhead refused the first.
    pub attempts: u32,
    /// The sum of the waits between them.
    pub waited: Duration,
    /// Why there were no more.
    pub reason: Reason,
    /// The last hint, or how long the breaker that refused the first attempt stays open.
    pub retry_after: Option<Duration>,
}
