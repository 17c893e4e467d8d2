//! A call that is being set up.

use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::driver::{Driver, Seats};
use super::function::{Function, Setup};
use super::hooks::Goal;
use super::timer::{Runtime, Thread};
use super::{Attempt, Timer};
use crate::Policy;

pub(super) const POLLED: &str =
    "a retried call was changed after it began, or polled after it ended";

pin_project! {
    /// An operation, a policy and the options of one call. [`call`](Self::call) runs a blocking
    /// operation, and `.await` an async one.
    ///
    /// As a future it is `Send` if its parts are. Dropping it cancels the attempt or the wait, and
    /// returns what the attempt held of the guards.
    #[must_use = "nothing runs until `.call()` or `.await`"]
    pub struct Retry<'p, F, A, T, E, S: Timer, H = (), U: Goal<T> = ()> {
        #[pin]
        pub(super) attempts: Seats<A>,
        pub(super) operation: F,
        // A plain first attempt runs on this alone. Anything more turns it into `driver`.
        pub(super) setup: Option<Setup<'p, S, H, U>>,
        #[pin]
        pub(super) driver: Option<Driver<'p, S, Function<T, E, H, U>>>,
    }
}

impl<'p, F, A, T, E, S: Timer, H, U: Goal<T>> Retry<'p, F, A, T, E, S, H, U> {
    #[inline]
    pub(super) fn new(operation: F, setup: Setup<'p, S, H, U>) -> Self {
        Self { attempts: Seats::empty(), operation, setup: Some(setup), driver: None }
    }

    #[inline(always)]
    pub(super) fn into_parts(self) -> (F, Setup<'p, S, H, U>) {
        let Self { attempts, operation, setup, driver } = self;
        // These are empty until it is polled, but the mere code to drop them triples a success's cost.
        core::mem::forget((attempts, driver));
        (operation, setup.expect(POLLED))
    }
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

/// Stands for the attempts of a [`Lending`], whose type has no name.
pub struct NeedsRun<T, E>(PhantomData<fn() -> Result<T, E>>, core::convert::Infallible);

impl<T, E> Future for NeedsRun<T, E> {
    type Output = Result<T, E>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        match self.1 {}
    }
}

/// What `.await` can run.
#[diagnostic::on_unimplemented(message = "a call of `retry_mut` needs `.run()` before `.await`")]
pub trait Operation<A> {
    fn begin(&mut self, attempt: Attempt) -> A;
}

#[diagnostic::do_not_recommend]
impl<F: FnMut(Attempt) -> A, A> Operation<A> for F {
    #[inline]
    fn begin(&mut self, attempt: Attempt) -> A {
        self(attempt)
    }
}

impl Policy {
    #[inline]
    fn start<F, A, T, E, S: Timer + Default>(
        &self,
        operation: F,
        sees_attempt: bool,
    ) -> Retry<'_, F, A, T, E, S> {
        let timer = S::default();
        Retry::new(operation, Setup { policy: self, timer, hooks: (), goal: (), sees_attempt })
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
    pub fn retry<R, T, E, S: Timer + Default>(
        &self,
        mut operation: impl FnMut() -> R,
    ) -> Retry<'_, impl FnMut(Attempt) -> R, R, T, E, S>
    where
        R: Returned<S, Value = T, Error = E>,
    {
        self.start(move |_| operation(), false)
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
    pub fn retry_with<F, R, T, E, S: Timer + Default>(
        &self,
        operation: F,
    ) -> Retry<'_, F, R, T, E, S>
    where
        F: FnMut(Attempt) -> R,
        R: Returned<S, Value = T, Error = E>,
    {
        self.start(operation, true)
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
    ) -> Retry<'_, Lending<'x, X, F>, NeedsRun<T, E>, T, E, Runtime>
    where
        F: AsyncFnOnce(&mut X) -> Result<T, E> + Clone,
    {
        self.start(Lending(state, operation), false)
    }
}
