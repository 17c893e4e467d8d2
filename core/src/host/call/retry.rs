//! A call that is being set up.

use core::error::Error;
use core::marker::PhantomData;
use core::time::Duration;

use super::hooks::{
    BackoffFn, BySource, Goal, Hint, OnGiveUp, OnRetry, Until, When, WhenTransient,
};
use super::judge::Setup;
use super::timer::{Runtime, Thread};
use super::{Attempt, Event, Fallback, GaveUp, Timer};
use crate::Policy;

/// An operation, a policy and the options of one call. [`call`](Self::call) runs a blocking
/// operation, and `.await` an async one.
///
/// ```
/// let mut replies = [Err("busy"), Ok(42)].into_iter();
/// let answer = relance::Policy::default()
///     .retry(|| replies.next().unwrap())
///     .when(|error| *error == "busy")
///     .call()?;
/// assert_eq!(answer, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing runs until `.call()` or `.await`"]
pub struct Retry<'p, F, T, E, S, H = (), U = ()> {
    pub(super) operation: F,
    pub(super) setup: Setup<'p, S, H, U>,
    returns: PhantomData<fn() -> Result<T, E>>,
}

/// What an operation returns. `S`, its default timer, is inferred from which of the two it is.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a `Result` nor a future of one")]
pub trait Returned<S> {
    type Value;
    type Error;
}

impl<T, E> Returned<Thread> for Result<T, E> {
    type Value = T;
    type Error = E;
}

impl<T, E, A: Future<Output = Result<T, E>>> Returned<Runtime> for A {
    type Value = T;
    type Error = E;
}

/// An async closure, and what is lent to each of its attempts.
///
/// An `AsyncFnMut` could capture the state itself, but rustc cannot prove its futures `Send`.
pub struct Lending<'x, X: ?Sized, F>(pub(super) &'x mut X, pub(super) F);

impl Policy {
    #[inline]
    fn start<F, T, E, S: Default>(&self, operation: F) -> Retry<'_, F, T, E, S> {
        let setup = Setup { policy: self, timer: S::default(), hooks: (), goal: () };
        Retry { operation, setup, returns: PhantomData }
    }

    /// Retries `operation`, which returns a `Result` or a future of one. **It runs whole on each
    /// attempt, so it must be safe to repeat.**
    ///
    /// By default every error is retried but those [known to be permanent](crate#which-errors),
    /// and those that a policy inside the operation gave up on.
    ///
    /// ```
    /// let policy = relance::Policy::default();
    /// let manifest = policy.retry(|| std::fs::read_to_string("no-such-file")).call();
    /// assert_eq!(manifest.unwrap_err().attempts(), 1);
    /// ```
    #[inline]
    pub fn retry<R, T, E, S: Default>(
        &self,
        mut operation: impl FnMut() -> R,
    ) -> Retry<'_, impl FnMut(Attempt) -> R, T, E, S>
    where
        R: Returned<S, Value = T, Error = E>,
    {
        self.start(move |_| operation())
    }

    /// Like [`retry`](Self::retry), for an operation that wants its [`Attempt`]: the number, or
    /// the time left.
    ///
    /// ```
    /// # use core::time::Duration;
    /// let policy = relance::Policy::builder().attempt_timeout(Duration::from_secs(2)).build()?;
    /// let time_left = policy.retry_with(|attempt| Ok::<_, String>(attempt.timeout)).call()?;
    /// assert_eq!(time_left, Some(Duration::from_secs(2)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn retry_with<F, R, T, E, S: Default>(&self, operation: F) -> Retry<'_, F, T, E, S>
    where
        F: FnMut(Attempt) -> R,
        R: Returned<S, Value = T, Error = E>,
    {
        self.start(operation)
    }

    /// Like [`retry`](Self::retry), for an async closure that needs `state` mutably, to call a
    /// `&mut self` method for instance. [`Retry::run`] runs it.
    ///
    /// ```
    /// # #[cfg(feature = "tokio")] #[tokio::main(flavor = "current_thread")] async fn main() {
    /// struct Counter(u32);
    ///
    /// impl Counter {
    ///     async fn next(&mut self) -> Result<u32, String> {
    ///         self.0 += 1;
    ///         Ok(self.0)
    ///     }
    /// }
    ///
    /// let (policy, mut counter) = (relance::Policy::default(), Counter(0));
    /// let call = policy.retry_mut(&mut counter, async |counter| counter.next().await);
    /// assert_eq!(call.run().await.unwrap(), 1);
    /// # } #[cfg(not(feature = "tokio"))] fn main() {}
    /// ```
    #[inline]
    pub fn retry_mut<'x, X: ?Sized, F, T, E>(
        &self,
        state: &'x mut X,
        operation: F,
    ) -> Retry<'_, Lending<'x, X, F>, T, E, Runtime>
    where
        F: AsyncFnOnce(&mut X) -> Result<T, E> + Clone,
    {
        self.start(Lending(state, operation))
    }
}

impl<'p, F, T, E, S, H, U> Retry<'p, F, T, E, S, H, U> {
    #[inline]
    fn with<N>(self, hook: N) -> Retry<'p, F, T, E, S, (H, N), U> {
        let Self { operation, setup: Setup { policy, timer, hooks, goal }, returns } = self;
        Retry { operation, setup: Setup { policy, timer, hooks: (hooks, hook), goal }, returns }
    }

    /// Retries exactly the errors that `predicate` accepts, in place of the default rule. An
    /// attempt that times out has no error, and is always retried.
    ///
    /// ```
    /// let policy = relance::Policy::default();
    /// let result = policy.retry(|| Err::<(), _>(404)).when(|status| *status >= 500).call();
    /// assert_eq!(result.unwrap_err().reason(), relance::Reason::Permanent);
    /// ```
    #[inline]
    pub fn when<P: FnMut(&E) -> bool>(
        self,
        predicate: P,
    ) -> Retry<'p, F, T, E, S, (H, When<P>), U> {
        self.with(When(predicate))
    }

    /// Retries only the errors [known to be transient](crate#which-errors).
    ///
    /// ```
    /// let policy = relance::Policy::default();
    /// let result = policy.retry(|| Err::<(), _>("who knows")).when_transient().call();
    /// assert_eq!(result.unwrap_err().attempts(), 1);
    /// ```
    #[inline]
    pub fn when_transient(self) -> Retry<'p, F, T, E, S, (H, WhenTransient), U> {
        self.with(WhenTransient)
    }

    /// Recognises an error type of your own by the errors in its [`source`](Error::source) chain.
    ///
    /// ```
    /// # use std::{error::Error, fmt, io};
    /// #[derive(Debug)]
    /// struct LoadError(io::Error);
    /// # impl fmt::Display for LoadError {
    /// #     fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.write_str("no data") }
    /// # }
    ///
    /// impl Error for LoadError {
    ///     fn source(&self) -> Option<&(dyn Error + 'static)> { Some(&self.0) }
    /// }
    ///
    /// let policy = relance::Policy::default();
    /// let result = policy.retry(|| std::fs::read("").map_err(LoadError)).by_source().call();
    /// assert_eq!(result.unwrap_err().attempts(), 1);
    /// ```
    #[inline]
    pub fn by_source(self) -> Retry<'p, F, T, E, S, (H, BySource), U>
    where
        E: Error + 'static,
    {
        self.with(BySource)
    }

    /// Polls until `is_done` accepts a value. Running out is an error, which holds the last one.
    /// With a deadline and no `attempts`, only the deadline limits the call.
    ///
    /// ```
    /// let (policy, mut progress) = (relance::Policy::default(), [40, 100].into_iter());
    /// let poll = policy.retry(|| progress.next().ok_or("gone")).until(|percent| *percent == 100);
    /// assert_eq!(poll.call().unwrap(), 100);
    /// ```
    #[inline]
    pub fn until<P: FnMut(&T) -> bool>(self, is_done: P) -> Retry<'p, F, T, E, S, H, Until<P>> {
        let Self { operation, setup: Setup { policy, timer, hooks, .. }, returns } = self;
        Retry { operation, setup: Setup { policy, timer, hooks, goal: Until(is_done) }, returns }
    }

    /// Reads from an error the least time to wait. The backoff is added to it, and a hint over
    /// `max_retry_after` ends the call.
    ///
    /// ```
    /// # use core::time::Duration;
    /// let policy = relance::Policy::default();
    /// let result = policy.retry(|| Err::<(), _>(3600)).hint(|s| Some(Duration::from_secs(*s))).call();
    /// assert_eq!(result.unwrap_err().reason(), relance::Reason::RetryAfterTooLong);
    /// ```
    #[inline]
    pub fn hint<P>(self, read: P) -> Retry<'p, F, T, E, S, (H, Hint<P>), U>
    where
        P: FnMut(&E) -> Option<Duration>,
    {
        self.with(Hint(read))
    }

    /// Replaces the policy's backoff by a function of the attempt that failed, which counts from
    /// 1. Its delay is still capped and jittered.
    ///
    /// ```
    /// # use core::time::Duration;
    /// let policy = relance::Policy::builder().jitter(relance::Jitter::None).build()?;
    /// let squares = |attempt: u32| Duration::from_millis(u64::from(attempt * attempt));
    /// let result = policy.retry(|| Err::<(), _>("down")).backoff(squares).call();
    /// assert_eq!(result.unwrap_err().info().waited, Duration::from_millis(1 + 4 + 9));
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    #[inline]
    pub fn backoff<P>(self, delay: P) -> Retry<'p, F, T, E, S, (H, BackoffFn<P>), U>
    where
        P: FnMut(u32) -> Duration,
    {
        self.with(BackoffFn(delay))
    }

    /// Calls `hook` before each backoff.
    ///
    /// ```
    /// let (policy, mut replies) = (relance::Policy::default(), [Err("busy"), Ok(())].into_iter());
    /// let report = policy.retry(|| replies.next().unwrap()).on_retry(|event| {
    ///     eprintln!("attempt {} failed; waiting {:?}", event.attempt, event.delay);
    /// });
    /// assert!(report.call().is_ok());
    /// ```
    #[inline]
    pub fn on_retry<P>(self, hook: P) -> Retry<'p, F, T, E, S, (H, OnRetry<P>), U>
    where
        P: FnMut(&Event<'_, E, T>),
    {
        self.with(OnRetry(hook))
    }

    /// Calls `hook` when the call gives up, for any reason.
    ///
    /// ```
    /// let (policy, mut reason) = (relance::Policy::default(), None);
    /// let _ = policy.retry(|| std::fs::read("")).on_give_up(|event| reason = event.reason).call();
    /// assert_eq!(reason, Some(relance::Reason::Permanent));
    /// ```
    #[inline]
    pub fn on_give_up<P>(self, hook: P) -> Retry<'p, F, T, E, S, (H, OnGiveUp<P>), U>
    where
        P: FnMut(&Event<'_, E, T>),
    {
        self.with(OnGiveUp(hook))
    }

    /// Takes time, sleeps and seeds from `timer`, as a program without `std` must.
    ///
    /// ```
    /// struct Impatient;
    ///
    /// impl relance::Timer for Impatient {
    ///     type Sleep = ();
    ///     fn sleep(&mut self, _: core::time::Duration) {}
    /// }
    ///
    /// let result = relance::Policy::default().retry(|| Err::<(), _>(0)).timer(Impatient).call();
    /// assert_eq!(result.unwrap_err().attempts(), 4);
    /// ```
    #[inline]
    pub fn timer<N: Timer>(self, timer: N) -> Retry<'p, F, T, E, N, H, U> {
        let Self { operation, setup: Setup { policy, hooks, goal, .. }, returns } = self;
        Retry { operation, setup: Setup { policy, timer, hooks, goal }, returns }
    }

    /// Sleeps with `sleep`, which blocks, or returns the future of any runtime. In an async call
    /// it also times the attempts out.
    ///
    /// ```
    /// let (policy, mut sleeps) = (relance::Policy::default(), Vec::new());
    /// let _ = policy.retry(|| Err::<(), _>("down")).sleep(|delay| sleeps.push(delay)).call();
    /// assert_eq!(sleeps.len(), 3);
    /// ```
    #[cfg(feature = "std")]
    #[inline]
    pub fn sleep<P: FnMut(Duration) -> Z, Z>(
        self,
        sleep: P,
    ) -> Retry<'p, F, T, E, super::timer::SleepFn<P>, H, U> {
        self.timer(super::timer::SleepFn(sleep))
    }

    /// Turns giving up into a value. It is the last option, and does not run on cancellation.
    ///
    /// ```
    /// let policy = relance::Policy::default();
    /// assert!(policy.retry(|| std::fs::read("")).fallback(|_| Vec::new()).call().is_empty());
    /// ```
    #[inline]
    pub fn fallback<G>(self, fallback: G) -> Fallback<Self, G>
    where
        U: Goal<T>,
        G: FnOnce(GaveUp<E, U::Pending>) -> T,
    {
        Fallback { retry: self, fallback }
    }
}
