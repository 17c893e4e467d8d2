//! What a host and a [`Call`](super::Call) say to each other.

use core::time::Duration;

use crate::errors::{Failure, Reason, Request};
use crate::guards::HedgeState;
use crate::observe::{Count, Event, Level};

/// What a call needs of its platform. Each is asked for only when it matters.
pub trait Host {
    /// The time since any fixed instant, on a monotonic clock that all users of a guard share.
    fn now(&mut self) -> Duration;

    /// A seed for this call's jitter, which must differ between calls and between processes.
    fn seed(&mut self) -> u64;

    /// Adds to one of the policy's statistics.
    fn count(&mut self, _count: Count, _amount: u64) {}

    /// Runs `update` on the hedge's state for this call's origin, if the call has a hedge and the
    /// host can run two attempts at once.
    fn hedge<R>(&mut self, _update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        None
    }
}

/// Which failures the user wants retried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum On {
    /// Transient and unknown ones.
    #[default]
    Default,
    /// Only transient ones.
    Transient,
    /// Those that a predicate accepts. In an HTTP client it can only narrow the rules.
    Predicate,
}

/// What is known of a call before its first attempt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    /// Which failures are retried.
    pub on: On,
    /// In an HTTP client, the request.
    pub request: Option<Request>,
    /// The user says that whatever the call does is safe to repeat.
    pub idempotent: bool,
    /// The user has a backoff function.
    pub has_backoff: bool,
    /// The user has an `on_retry` or an `on_give_up` hook.
    pub has_hooks: bool,
    /// What is left of the attempt that this call runs inside, or of the client's own total time.
    pub time_left: Option<Duration>,
}

/// What happened. Each [`Action`] names the inputs that answer it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The call begins.
    Start,
    /// The last action is done.
    Next,
    /// This attempt succeeded.
    Succeeded(u32),
    /// This attempt failed, or ran out of time. First [note](super::Call::note_inner) the calls
    /// that gave up inside it.
    Failed(u32, Failure),
    /// The attempt in flight took a transfer further than any before it, which renews the
    /// attempts, and spares the next its delay. The answer is [`Action::Await`].
    Progressed,
    /// The error's body is read or closed, and may have revised the failure.
    BodyRead(Option<Failure>),
    /// The predicate's answer.
    Predicate(bool),
    /// The backoff function's answer.
    Backoff(Duration),
    /// The timer fired.
    Timer,
    /// A queue woke the call.
    Woken,
    /// In place of `Timer` or `Woken`: the request's body has changed, and cannot be sent again.
    BodyLost,
    /// After a success: what it began, such as a generator that has yielded, failed later.
    FailedLate(Failure),
    /// The caller has left, or the user's own code raised. It is valid at any time, returns all
    /// that the call holds, and is answered by [`Action::Finish`]. The host drops the attempts.
    Cancel,
}

/// What the host does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Action {
    /// Drop the last failure and start this attempt, beside any that is in flight. Then as `Await`.
    Send {
        /// Counts from 1.
        attempt: u32,
        /// How long it may run. Calls inside it inherit what is left of that.
        timeout: Option<Duration>,
        /// Answer `Timer` if it is still running after this long.
        hedge_after: Option<Duration>,
    },
    /// Wait for an attempt in flight. Answer `Succeeded` or `Failed`.
    Await,
    /// Cancel this attempt, and close whatever it gave or still gives. Answer `Next`.
    Abort(u32),
    /// If the failure is a response, free its connection. Answer `BodyRead`.
    ReadBody {
        /// Read up to [`ERROR_BODY_LIMIT`](super::ERROR_BODY_LIMIT) bytes for this long, and close
        /// a body that has not ended by then. With `None` the response goes to the caller: read
        /// only as far as loses nothing of it.
        within: Option<Duration>,
    },
    /// Ask the user's predicate about the failure. Answer `Predicate`.
    AskPredicate,
    /// Ask the user's backoff function what to wait after this attempt. Answer `Backoff`.
    AskBackoff(u32),
    /// Tell the log, the telemetry and the hook. Answer `Next`.
    Emit(Event, Level),
    /// Sleep this long. Answer `Timer`.
    Sleep(Duration),
    /// Wait in a queue, for at most this long. Answer `Woken` or `Timer`.
    Park(Option<Duration>),
    /// The call is over. Leave its [report](super::Call::report) for the attempt around it.
    Finish(Ending),
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Return what this attempt gave.
    Success(u32),
    /// Give the fallback, or the caller, the last failure. With no attempt made, there is none.
    GaveUp(Reason),
    /// Raise what was raised, past any fallback: a cancellation, or a framework's control flow.
    Interrupted,
}
