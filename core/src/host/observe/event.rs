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
    /// `"retry"` or `"give_up"`. `on_event` also gets `"dry_spell"`, `"breaker"`, `"queued"`,
    /// `"throttled"`, `"hedge"`, `"hedge_won"` and `"hedge_held"`, and an HTTP predicate gets `"failure"`.
    pub kind: &'static str,
    /// The policy's name.
    pub name: Option<&'a str>,
    /// The attempt that failed, counting from 1, or 0 if the first was refused.
    pub attempt: u32,
    /// On a retry, the wait before it. On `"queued"`, how long the attempt stood in line.
    pub delay: Option<Duration>,
    /// The sum of the earlier waits.
    pub waited: Duration,
    /// The time that the call has stood in line, for turns and slots.
    pub queued: Duration,
    /// How many such calls a second were admitted when it last did, if that is known.
    pub rate: Option<f64>,
    /// On giving up, why.
    pub reason: Option<Reason>,
    /// The state that this call has moved the breaker to.
    pub state: Option<Circuit>,
    /// The attempt's error.
    pub error: Option<&'a E>,
    /// The value that `until` did not accept.
    pub result: Option<&'a T>,
}

impl<E: ?Sized, T> Event<'_, E, T> {
    #[inline]
    pub(in crate::host) fn is_retry(&self) -> bool {
        self.kind == machine::Event::Retry(Duration::ZERO).as_str()
    }
}

impl<'a> Event<'a, ()> {
    /// What a predicate sees: an attempt has failed, and nothing is decided.
    #[inline]
    pub(in crate::host) fn new(name: Option<&'a str>, attempt: u32) -> Self {
        let (waited, queued, error, result) = (Duration::ZERO, Duration::ZERO, None, None);
        let (kind, state, delay, reason, rate) = ("failure", None, None, None, None);
        Self { kind, name, attempt, delay, waited, queued, rate, reason, state, error, result }
    }

    #[inline]
    pub(in crate::host) fn of_kind(mut self, event: machine::Event) -> Self {
        match event {
            machine::Event::Retry(delay) | machine::Event::Queued(delay) => {
                self.delay = Some(delay)
            }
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
        let Self { kind, name, attempt, delay, waited, queued, rate, reason, state, .. } = self;
        Event { kind, name, attempt, delay, waited, queued, rate, reason, state, error, result }
    }
}

/// How a call that gave up went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RetryInfo {
    /// The attempts made: 0 if a guard refused the first.
    pub attempts: u32,
    /// The sum of the waits between them.
    pub waited: Duration,
    /// The time that it stood in line, for turns and slots.
    pub queued: Duration,
    /// Why there were no more.
    pub reason: Reason,
    /// The last hint, or how long the guard that refused the first attempt stays shut.
    pub retry_after: Option<Duration>,
}

impl RetryInfo {
    pub(in crate::host) fn new(reason: Reason, info: Info) -> Self {
        let Info { attempts, waited, queued, retry_after, .. } = info;
        Self { attempts, waited, queued, reason, retry_after }
    }
}
