//! What a call tells its operation, its hooks and its caller.

use core::convert::Infallible;
use core::time::Duration;

use crate::Reason;
use crate::machine::{self, Circuit, Info};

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
    pub(in crate::host) const FIRST: Self = Self { number: 1, timeout: None };
}

/// What a hook is told. It has neither an error nor a result if the attempt timed out or was
/// refused.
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
    /// `"retry"` or `"give_up"`. `on_event` also gets `"dry_spell"`, `"breaker"`, `"hedge"`,
    /// `"hedge_won"` and `"hedge_held"`, and an HTTP predicate gets `"failure"`.
    pub kind: &'static str,
    /// The policy's name.
    pub name: Option<&'a str>,
    /// The attempt that failed, counting from 1, or 0 if the first was refused.
    pub attempt: u32,
    /// On a retry, the wait before it.
    pub delay: Option<Duration>,
    /// The sum of the earlier waits.
    pub waited: Duration,
    /// On giving up, why.
    pub reason: Option<Reason>,
    /// The state that this call has moved the breaker to.
    pub state: Option<Circuit>,
    /// The attempt's error.
    pub error: Option<&'a E>,
    /// The value that `until` did not accept.
    pub result: Option<&'a T>,
}

impl<'a> Event<'a, ()> {
    /// What a predicate sees: an attempt has failed, and nothing is decided.
    #[inline]
    pub(in crate::host) fn new(name: Option<&'a str>, attempt: u32, waited: Duration) -> Self {
        let (kind, state, delay, reason) = ("failure", None, None, None);
        Self { kind, name, attempt, delay, waited, reason, state, error: None, result: None }
    }

    #[inline]
    pub(in crate::host) fn of_kind(mut self, event: machine::Event) -> Self {
        match event {
            machine::Event::Retry(delay) => self.delay = Some(delay),
            machine::Event::GiveUp(reason) => self.reason = Some(reason),
            machine::Event::Breaker(state) => self.state = Some(state),
            _ => {}
        }
        Self { kind: event.as_str(), ..self }
    }

    #[inline]
    pub(in crate::host) fn about<E: ?Sized, T>(
        self,
        error: Option<&'a E>,
        result: Option<&'a T>,
    ) -> Event<'a, E, T> {
        let Self { kind, name, attempt, delay, waited, reason, state, .. } = self;
        Event { kind, name, attempt, delay, waited, reason, state, error, result }
    }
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

impl RetryInfo {
    pub(in crate::host) fn new(reason: Reason, info: Info) -> Self {
        let Info { attempts, waited, retry_after, .. } = info;
        Self { attempts, waited, reason, retry_after }
    }
}
