//! The options of one call.

use core::error::Error;
use core::time::Duration;

use super::function::Setup;
use super::hooks::{
    BackoffFn, ByCause, Classify, Goal, Hint, Idempotent, OnEvent, OnGiveUp, OnRetry, Until, When,
    WhenTransient,
};
#[cfg(feature = "std")]
use super::hooks::{Cost, OnRetryAsync};
use super::{Event, Fallback, GaveUp, Retry, Timer};
use crate::Classification;
use crate::host::errors::View;

impl<'p, F, A, T, E, S: Timer, H, U: Goal<T>> Retry<'p, F, A, T, E, S, H, U> {
    #[inline]
    fn rebuild<S2: Timer, H2, U2: Goal<T>>(
        self,
        change: impl FnOnce(S, H, U) -> (S2, H2, U2),
    ) -> Retry<'p, F, A, T, E, S2, H2, U2> {
        let (operation, Setup { policy, timer, hooks, goal, sees_attempt }) = self.into_parts();
        let (timer, hooks, goal) = change(timer, hooks, goal);
        Retry::new(operation, Setup { policy, timer, hooks, goal, sees_attempt })
    }

    #[inline]
    fn with<N>(self, hook: N) -> Retry<'p, F, A, T, E, S, (H, N), U> {
        self.rebuild(|timer, hooks, goal| (timer, (hooks, hook), goal))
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
    ) -> Retry<'p, F, A, T, E, S, (H, When<P>), U> {
        self.with(When(predicate))
    }

    /// Retries only the errors [known to be transient](crate#which-errors).
    #[inline]
    pub fn when_transient(self) -> Retry<'p, F, A, T, E, S, (H, WhenTransient), U> {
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
    pub fn by_source(self) -> Retry<'p, F, A, T, E, S, (H, ByCause<E>), U>
    where
        E: Error + 'static,
    {
        self.by_cause(|error| Some(error))
    }

    /// Recognises an error type of your own by the error that `cause` picks from it. That also finds
    /// one under `#[error(transparent)]`, which `source` skips.
    ///
    /// ```
    /// enum AppError {
    ///     Io(std::io::Error),
    ///     Busy,
    /// }
    ///
    /// let result = relance::Policy::default()
    ///     .retry(|| std::fs::read("no-such-file").map_err(AppError::Io))
    ///     .by_cause(|error| if let AppError::Io(cause) = error { Some(cause) } else { None })
    ///     .call();
    /// assert_eq!(result.err().unwrap().attempts(), 1);
    /// ```
    #[inline]
    pub fn by_cause(self, cause: View<E>) -> Retry<'p, F, A, T, E, S, (H, ByCause<E>), U> {
        self.with(ByCause(cause))
    }

    /// Adds what you know of some errors. With `None`, the usual rule decides. Unlike
    /// [`when`](Self::when), it never repeats a write that may have been applied.
    ///
    /// ```
    /// use relance::Classification::Permanent;
    ///
    /// let policy = relance::Policy::default();
    /// let call = policy.retry(|| Err::<(), _>("no such user"));
    /// let result = call.classify(|error| error.starts_with("no such").then_some(Permanent)).call();
    /// assert_eq!(result.unwrap_err().attempts(), 1);
    /// ```
    #[inline]
    pub fn classify<P>(self, classify: P) -> Retry<'p, F, A, T, E, S, (H, Classify<P>), U>
    where
        P: FnMut(&E) -> Option<Classification>,
    {
        self.with(Classify(classify))
    }

    /// Declares all that the operation does safe to repeat, even a write that may have been applied.
    #[inline]
    pub fn idempotent(self) -> Retry<'p, F, A, T, E, S, (H, Idempotent), U> {
        self.with(Idempotent)
    }

    /// What each attempt takes from a [weighted](crate::RateLimitBuilder::weighted) rate limit: 1.
    #[cfg(feature = "std")]
    #[inline]
    pub fn cost(self, cost: u32) -> Retry<'p, F, A, T, E, S, (H, Cost), U> {
        self.with(Cost(cost))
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
    pub fn until<P: FnMut(&T) -> bool>(self, is_done: P) -> Retry<'p, F, A, T, E, S, H, Until<P>> {
        self.rebuild(|timer, hooks, _| (timer, hooks, Until(is_done)))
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
    pub fn hint<P>(self, read: P) -> Retry<'p, F, A, T, E, S, (H, Hint<P>), U>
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
    pub fn backoff<P>(self, delay: P) -> Retry<'p, F, A, T, E, S, (H, BackoffFn<P>), U>
    where
        P: FnMut(u32) -> Duration,
    {
        self.with(BackoffFn(delay))
    }

    /// Calls `hook` before each backoff.
    #[inline]
    pub fn on_retry<P>(self, hook: P) -> Retry<'p, F, A, T, E, S, (H, OnRetry<P>), U>
    where
        P: FnMut(&Event<'_, E, T>),
    {
        self.with(OnRetry(hook))
    }

    /// Awaits what `hook` returns before each backoff, to refresh a token for instance. Its time
    /// counts towards the delay, and the deadline cuts it short.
    ///
    /// ```
    /// # #[cfg(feature = "tokio")] #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let (policy, token) = (relance::Policy::default(), std::cell::Cell::new("stale"));
    /// let get = || async { if token.get() == "fresh" { Ok(200) } else { Err(401) } };
    /// let status = policy.retry(get).on_retry_async(|_| async { token.set("fresh") }).await;
    /// assert_eq!(status.unwrap(), 200);
    /// # } #[cfg(not(feature = "tokio"))] fn main() {}
    /// ```
    #[cfg(feature = "std")]
    #[inline]
    #[expect(clippy::type_complexity, reason = "it only adds a hook, as its neighbours do")]
    pub fn on_retry_async<P, Z>(
        self,
        hook: P,
    ) -> Retry<'p, F, A, T, E, S, (H, OnRetryAsync<P, Z>), U>
    where
        P: FnMut(&Event<'_, E, T>) -> Z,
        Z: Future<Output = ()>,
    {
        self.with(OnRetryAsync(hook, None))
    }

    /// Calls `hook` when the call gives up, for any reason.
    #[inline]
    pub fn on_give_up<P>(self, hook: P) -> Retry<'p, F, A, T, E, S, (H, OnGiveUp<P>), U>
    where
        P: FnMut(&Event<'_, E, T>),
    {
        self.with(OnGiveUp(hook))
    }

    /// Calls `hook` with events of every [kind](Event::kind).
    #[inline]
    pub fn on_event<P>(self, hook: P) -> Retry<'p, F, A, T, E, S, (H, OnEvent<P>), U>
    where
        P: FnMut(&Event<'_, E, T>),
    {
        self.with(OnEvent(hook))
    }

    /// Takes time, sleeps and seeds from `timer`, as a program without `std` must.
    #[inline]
    pub fn timer<N: Timer>(self, timer: N) -> Retry<'p, F, A, T, E, N, H, U> {
        self.rebuild(|_, hooks, goal| (timer, hooks, goal))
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
    ) -> Retry<'p, F, A, T, E, super::timer::SleepFn<P>, H, U> {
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
        G: FnOnce(GaveUp<E, U::Pending>) -> T,
    {
        Fallback::new(self, fallback)
    }

    /// Fails with the operation's own error, in place of a [`GaveUp`]. If there is none, after a
    /// timeout or a refusal, one is made from an `io::Error`. It is the last option.
    ///
    /// ```
    /// enum AppError {
    ///     Io(std::io::Error),
    ///     Busy,
    /// }
    /// # impl From<std::io::Error> for AppError { fn from(error: std::io::Error) -> Self { Self::Io(error) } }
    ///
    /// let policy = relance::Policy::builder().attempts(1).build()?;
    /// let result = policy.retry(|| Err::<(), _>(AppError::Busy)).own_error().call();
    /// assert!(matches!(result, Err(AppError::Busy)));
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    #[cfg(feature = "std")]
    #[inline]
    pub fn own_error(self) -> Fallback<Self, super::ending::OwnError>
    where
        E: From<std::io::Error>,
    {
        Fallback::new(self, super::ending::OwnError)
    }
}
