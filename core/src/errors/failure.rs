//! What a host reports about an attempt, and the rule for which failures are retried.

use core::time::Duration;

use crate::Reason;

/// What kind of failure an attempt met.
///
/// ```
/// use relance::machine::{Failure, Kind};
///
/// assert_eq!(Failure::new(Kind::Permanent).stop_reason(), Some(relance::Reason::Permanent));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Refused, reset, timed out, or a retryable status.
    Transient,
    /// Nothing is known about it.
    Unknown,
    /// Another status, a bad certificate or URL, or a programming error.
    Permanent,
    /// The attempt worked and asks for another: `until` is not met yet, or `TryAgain`.
    Pending,
    /// A framework's way to steer its own code. It passes through, unless the user asks for it.
    ControlFlow,
}

/// Which failures the user wants retried.
///
/// ```
/// use relance::machine::{Failure, Kind, Rule};
///
/// assert!(Failure::new(Kind::Unknown).under(Rule::Transient).stop_reason().is_some());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Transient and unknown ones, unless they have an obstacle.
    Default,
    /// Like the default, without the unknown.
    Transient,
    /// The answer of the user's own predicate, which replaces the rule.
    Custom(bool),
}

/// How an attempt ended, for the budget and the breaker.
///
/// ```
/// use relance::machine::{Failure, Kind, Outcome};
///
/// assert_eq!(Failure::new(Kind::Pending).outcome(), Outcome::Success);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The dependency works.
    Success,
    /// The dependency failed.
    Failure,
    /// A permanent error, or an attempt that was never made: it counts for neither side.
    Neutral,
    /// Cancelled in flight, or blameless. The budget pays for it, and the breaker ignores it.
    Cancelled,
}

/// The facts about one failed attempt.
///
/// ```
/// use core::time::Duration;
/// use relance::machine::{Failure, Kind};
///
/// let failure = Failure { hint: Some(Duration::from_secs(2)), ..Failure::new(Kind::Transient) };
/// assert_eq!(failure.stop_reason(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What kind it is.
    pub kind: Kind,
    /// Why it must not be repeated even though it may be transient.
    pub obstacle: Option<Reason>,
    /// The least that the server, or the error, asked to wait.
    pub hint: Option<Duration>,
    /// Whether it was a 429, which makes the call more patient with a dry budget.
    pub throttled: bool,
    /// The dependency works, though it turned this attempt down, as with a deadlock. The breaker
    /// ignores it.
    pub blameless: bool,
    /// Whether it waited in vain for an answer, which is how overload shows.
    pub timed_out: bool,
    /// The delay from a backoff function of the user's. It is still capped and jittered.
    pub backoff: Option<Duration>,
}

impl Failure {
    /// A failure with no other facts.
    ///
    /// ```
    /// # use relance::machine::{Failure, Kind};
    /// assert_eq!(Failure::new(Kind::Unknown).hint, None);
    /// ```
    pub const fn new(kind: Kind) -> Self {
        Self {
            kind,
            obstacle: None,
            hint: None,
            throttled: false,
            blameless: false,
            timed_out: false,
            backoff: None,
        }
    }

    /// Notes that an inner policy gave up on this failure during the attempt, so that nested
    /// retries do not multiply. One that merely did not match the error leaves it to the outer.
    ///
    /// ```
    /// # use relance::{Reason, machine::{Failure, Kind}};
    /// let failure = Failure::new(Kind::Transient).given_up_inside(Reason::Attempts);
    /// assert_eq!(failure.stop_reason(), Some(Reason::Attempts));
    /// ```
    #[must_use]
    pub const fn given_up_inside(self, reason: Reason) -> Self {
        match reason {
            Reason::Permanent => self,
            _ => Self { obstacle: Some(reason), ..self },
        }
    }

    /// The failure as `rule` sees it. Its hint is obeyed under every rule.
    ///
    /// ```
    /// # use relance::machine::{Failure, Kind, Rule};
    /// assert_eq!(Failure::new(Kind::Permanent).under(Rule::Custom(true)).stop_reason(), None);
    /// ```
    #[must_use]
    pub const fn under(self, rule: Rule) -> Self {
        match (rule, self.kind) {
            (_, Kind::Pending) => self,
            (Rule::Custom(true), _) => Self { kind: Kind::Transient, obstacle: None, ..self },
            (_, Kind::ControlFlow) => self,
            (Rule::Custom(false), _) | (Rule::Transient, Kind::Unknown) => {
                Self { kind: Kind::Permanent, ..self }
            }
            _ => self,
        }
    }

    /// Why no policy would retry it, if none would.
    ///
    /// ```
    /// # use relance::machine::{Failure, Kind};
    /// assert_eq!(Failure::new(Kind::Unknown).stop_reason(), None);
    /// ```
    pub const fn stop_reason(&self) -> Option<Reason> {
        match self.kind {
            Kind::Permanent | Kind::ControlFlow => Some(Reason::Permanent),
            _ => self.obstacle,
        }
    }

    /// What to settle the attempt's permit with.
    ///
    /// ```
    /// # use relance::machine::{Failure, Kind, Outcome};
    /// assert_eq!(Failure::new(Kind::Permanent).outcome(), Outcome::Neutral);
    /// ```
    pub const fn outcome(&self) -> Outcome {
        match self.kind {
            Kind::Transient | Kind::Unknown if self.blameless => Outcome::Cancelled,
            Kind::Transient | Kind::Unknown => Outcome::Failure,
            Kind::Permanent | Kind::ControlFlow => Outcome::Neutral,
            Kind::Pending => Outcome::Success,
        }
    }
}
