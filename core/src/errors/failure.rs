//! What a host reports about an attempt, and the rule for which failures are retried.

use core::time::Duration;

use super::Reason;
use super::codes::SPENT_QUOTA;
use super::table::{ends_word, mentions};
use crate::time::longer;

/// What kind of failure an attempt met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Transient and unknown ones, unless they have an obstacle.
    Default,
    /// Like the default, without the unknown.
    Transient,
    /// The answer of the user's own predicate, which replaces the rule.
    Custom(bool),
}

/// What the user's `classify` knows about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Classification {
    /// It may pass.
    Transient,
    /// It may pass, but not before this long.
    RetryAfter(Duration),
    /// It would happen again.
    Permanent,
}

/// How an attempt ended, for the budget and the breaker.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What kind it is.
    pub kind: Kind,
    /// Why it must not be repeated even though it may be transient.
    pub obstacle: Option<Reason>,
    /// The least that the server, or the error, asked to wait.
    pub hint: Option<Duration>,
    /// Whether the server said that it came too fast, with a 429 or a code of its own.
    pub throttled: bool,
    /// The dependency works, though it turned this attempt down, as with a deadlock. The breaker
    /// ignores it.
    pub blameless: bool,
    /// Whether it waited in vain for an answer, which is how overload shows.
    pub timed_out: bool,
}

impl Failure {
    /// A failure with no other facts.
    pub const fn new(kind: Kind) -> Self {
        Self {
            kind,
            obstacle: None,
            hint: None,
            throttled: false,
            blameless: false,
            timed_out: false,
        }
    }

    /// The failure with the user's knowledge added. Unlike a [`Rule::Custom`], that lifts no
    /// obstacle.
    ///
    /// ```
    /// # use relance::machine::{Classification, Failure, Kind, Rule};
    /// let busy = Failure::new(Kind::Unknown).classified(Some(Classification::Transient));
    /// assert_eq!(busy.under(Rule::Transient).stop_reason(), None);
    /// ```
    #[must_use]
    pub fn classified(self, answer: Option<Classification>) -> Self {
        let (kind, hint) = match answer.filter(|_| self.kind != Kind::Pending) {
            None => return self,
            Some(Classification::Transient) => (Kind::Transient, None),
            Some(Classification::RetryAfter(wait)) => (Kind::Transient, Some(wait)),
            Some(Classification::Permanent) => (Kind::Permanent, None),
        };
        Self { kind, hint: longer(self.hint, hint), ..self }
    }

    /// Whether the start of the response's body could change it: see [`Self::with_body`].
    pub fn wants_body(&self) -> bool {
        self.throttled && self.kind == Kind::Transient
    }

    /// The failure, given the first bytes of its response's decoded body.
    ///
    /// ```
    /// # use relance::machine::{Failure, Kind};
    /// let throttled = Failure { throttled: true, ..Failure::new(Kind::Transient) };
    /// let spent = throttled.with_body(br#"{"error": {"code": "insufficient_quota"}}"#);
    /// assert_eq!(spent.kind, Kind::Permanent);
    /// ```
    #[must_use]
    pub fn with_body(self, body: &[u8]) -> Self {
        if self.wants_body() && mentions(SPENT_QUOTA, body, ends_word) {
            Self { kind: Kind::Permanent, throttled: false, ..self }
        } else {
            self
        }
    }

    /// Two leaves of one group of errors: either can stop the call, and the longer hint holds.
    #[must_use]
    pub fn beside(self, other: Self) -> Self {
        let worst_first = [Kind::ControlFlow, Kind::Permanent, Kind::Unknown, Kind::Transient];
        let kind = worst_first.into_iter().find(|&kind| self.kind == kind || other.kind == kind);
        Self {
            kind: kind.unwrap_or(Kind::Pending),
            obstacle: self.obstacle.or(other.obstacle),
            hint: longer(self.hint, other.hint),
            throttled: self.throttled || other.throttled,
            blameless: self.blameless && other.blameless,
            timed_out: self.timed_out || other.timed_out,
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
    pub const fn stop_reason(&self) -> Option<Reason> {
        match self.kind {
            Kind::Permanent | Kind::ControlFlow => Some(Reason::Permanent),
            _ => self.obstacle,
        }
    }

    /// What to settle the attempt's permit with.
    pub const fn outcome(&self) -> Outcome {
        match self.kind {
            Kind::Transient | Kind::Unknown if self.blameless => Outcome::Cancelled,
            Kind::Transient | Kind::Unknown => Outcome::Failure,
            Kind::Permanent | Kind::ControlFlow => Outcome::Neutral,
            Kind::Pending => Outcome::Success,
        }
    }
}
