//! What differs between the things that are retried.

use core::task::{Context, Poll};
use core::time::Duration;

use super::{Event, RetryInfo};
use crate::host::observe::log::Subject;
use crate::host::settings::Keys;
use crate::http::Quotas;
use crate::machine::{Failure, Report, Start};

/// Reads the facts of attempts, keeps the last failure, and calls the user's code about it.
pub(crate) trait Work {
    /// What an attempt gives.
    type Returned;
    /// What a successful one amounts to.
    type Value;
    /// What the caller gets.
    type Output;

    fn describe(&self) -> Start;

    /// Whether an attempt may fail only because it is not done yet.
    fn polls(&self) -> bool {
        false
    }

    /// Whether an attempt reads a body too, so that only the deadline may cut it off.
    fn transfers(&self) -> bool {
        false
    }

    /// Whether the attempt that failed took its transfer further than any before.
    fn progressed(&mut self) -> bool {
        false
    }

    fn keys(&self) -> Option<Keys> {
        None
    }

    /// What an attempt takes from a weighted rate limit.
    fn cost(&self) -> Option<u32>;

    /// What the last response said of the server's limits.
    fn quotas(&self) -> Option<&Quotas> {
        None
    }

    /// Takes what an attempt gave, which is `None` if its time ran out.
    fn accept(
        &mut self,
        attempt: u32,
        returned: Option<Self::Returned>,
    ) -> Result<Self::Value, Failure>;

    /// Reads the failure's body, if it has one.
    fn poll_body(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    /// The failure, given as much of its body as was read.
    fn revise(&mut self, _: Failure) -> Option<Failure> {
        None
    }

    fn ask_predicate(&mut self, event: Event<'_, ()>) -> bool;

    fn ask_backoff(&mut self, _attempt: u32) -> Duration {
        Duration::ZERO
    }

    fn log(&self, write: impl FnOnce(Subject<'_>));

    /// Calls the hook that wants the event.
    fn announce(&mut self, event: Event<'_, ()>);

    /// Runs what the hook for a retry returned.
    fn poll_hook(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    /// Lets go of any connection, before a wait.
    fn release(&mut self) {}

    /// Drops the failure, before an attempt. One that `may_be_cut` could leave nothing to report.
    fn forget(&mut self, may_be_cut: bool);

    fn succeed(&mut self, value: Self::Value) -> Self::Output;

    /// `report` is for the attempt that this call runs inside.
    fn give_up(&mut self, info: RetryInfo, report: Option<Report>) -> Self::Output;
}
