//! The last option of a call, which says what giving up amounts to.

use core::pin::Pin;
use core::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::hooks::{Goal, Hooks};
use super::retry::{Lending, NeedsRun, POLLED};
use super::timer::Sleep;
use super::{Attempt, GaveUp, Retry, Timer};

pub trait Ending<Verdict> {
    type Output;

    fn end(self, verdict: Verdict) -> Self::Output;
}

impl<T, X, G: FnOnce(X) -> T> Ending<Result<T, X>> for G {
    type Output = T;

    #[inline]
    fn end(self, verdict: Result<T, X>) -> T {
        verdict.unwrap_or_else(self)
    }
}

#[cfg(feature = "std")]
pub struct OwnError;

#[cfg(feature = "std")]
impl<T, E: From<std::io::Error>, P> Ending<Result<T, GaveUp<E, P>>> for OwnError {
    type Output = Result<T, E>;

    #[inline]
    fn end(self, verdict: Result<T, GaveUp<E, P>>) -> Result<T, E> {
        verdict.map_err(GaveUp::into_own)
    }
}

pin_project! {
    /// A call that has its last option. Call it, run it or await it, like a [`Retry`].
    #[must_use = "nothing runs until `.call()` or `.await`"]
    pub struct Fallback<R, G> {
        #[pin]
        retry: R,
        ending: Option<G>,
    }
}

impl<R, G> Fallback<R, G> {
    #[inline]
    pub(super) fn new(retry: R, ending: G) -> Self {
        Self { retry, ending: Some(ending) }
    }
}

impl<F, T, E: 'static, S, H, U, G> Fallback<Retry<'_, F, Result<T, E>, T, E, S, H, U>, G>
where
    F: FnMut(Attempt) -> Result<T, E>,
    S: Timer<Sleep = ()>,
    H: Hooks<T, E>,
    U: Goal<T>,
    G: Ending<Result<T, GaveUp<E, U::Pending>>>,
{
    /// Like [`Retry::call`].
    #[inline]
    pub fn call(self) -> G::Output {
        self.ending.expect(POLLED).end(self.retry.call())
    }
}

impl<X: ?Sized, F, T, E: 'static, S, H, U, G>
    Fallback<Retry<'_, Lending<'_, X, F>, NeedsRun<T, E>, T, E, S, H, U>, G>
where
    F: AsyncFnOnce(&mut X) -> Result<T, E> + Clone,
    S: Timer<Sleep: Sleep>,
    H: Hooks<T, E>,
    U: Goal<T>,
    G: Ending<Result<T, GaveUp<E, U::Pending>>>,
{
    /// Like [`Retry::run`].
    pub async fn run(self) -> G::Output {
        let verdict = self.retry.run().await;
        self.ending.expect(POLLED).end(verdict)
    }
}

impl<R: Future, G: Ending<R::Output>> Future for Fallback<R, G> {
    type Output = G::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<G::Output> {
        let this = self.project();
        this.retry.poll(cx).map(|verdict| this.ending.take().expect(POLLED).end(verdict))
    }
}
