//! Calls inside another's attempt: their retries must not multiply, nor their effects repeat.

use core::time::Duration;

use crate::errors::{Failure, Kind, Reason};
use crate::time::longer;

/// What a call that failed leaves for the attempt that contains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Report {
    /// Why it stopped.
    pub reason: Reason,
    /// What its last failure was, before any rule.
    pub kind: Kind,
    /// Its last hint.
    pub hint: Option<Duration>,
    /// The deadline that stopped it was not its own.
    pub inherited: bool,
}

impl Report {
    /// Of a request that is not safe to repeat, and was cancelled in flight or had its answer cut.
    pub const MAY_BE_APPLIED: Self =
        Self { reason: Reason::NotIdempotent, kind: Kind::Transient, hint: None, inherited: false };
}

/// What an inner call's failure has to do with that of the attempt around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tie {
    /// The attempt failed with the inner call's error, or with one that wraps it or its response.
    Carried,
    /// The inner call returned a failed response, or its error went on where the host cannot see.
    Returned,
    /// The attempt's error was raised while the inner one was being handled.
    Behind,
    /// The inner error was caught and dropped.
    Handled,
}

/// All the reports of one attempt, folded.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Inner {
    stop: Option<Reason>,
    /// A failure in its own right may merely follow another, as when a cache is down too. So these
    /// two speak only for an error that nothing is known about.
    stop_unknown: Option<Reason>,
    kind: Option<Kind>,
    hint: Option<Duration>,
}

impl Inner {
    /// `runs_to_deadline` says that the attempt's time limit was the outer call's deadline.
    pub(super) fn note(
        &mut self,
        report: Report,
        tie: Tie,
        idempotent: bool,
        runs_to_deadline: bool,
    ) {
        let stop = match report.reason {
            // An effect is no less applied because its error was handled.
            Reason::NotIdempotent if !idempotent => {
                self.stop = Some(Reason::NotIdempotent);
                None
            }
            // The outer attempt makes the body anew, and judges what the inner one did not match.
            Reason::NotIdempotent | Reason::BodyNotReplayable | Reason::Permanent => None,
            // Only this attempt ran out of time, and the next has its own.
            Reason::Deadline if report.inherited && !runs_to_deadline => None,
            reason => Some(reason),
        };
        match tie {
            Tie::Carried | Tie::Returned => {
                self.stop = self.stop.or(stop);
                self.hint = longer(self.hint, report.hint);
            }
            Tie::Behind => self.stop_unknown = self.stop_unknown.or(stop),
            Tie::Handled => {}
        }
        if tie == Tie::Carried && report.kind != Kind::Pending && self.kind != Some(Kind::Permanent)
        {
            self.kind = Some(report.kind);
        }
    }

    /// The attempt's failure with what the inner calls knew, and whether one of them stops it.
    #[inline]
    pub(super) fn explain(self, failure: Failure) -> (Failure, bool) {
        let (kind, stop) = match failure.kind {
            Kind::Pending | Kind::ControlFlow => return (failure, false),
            Kind::Unknown => (self.kind.unwrap_or(Kind::Unknown), self.stop.or(self.stop_unknown)),
            known => (known, self.stop),
        };
        let (obstacle, hint) = (stop.or(failure.obstacle), failure.hint.or(self.hint));
        (Failure { kind, obstacle, hint, ..failure }, stop.is_some())
    }
}
