use core::pin::Pin;
use core::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::hooks::{Goal, Hooks};
use super::retry::Lending;
use super::{Attempt, GaveUp, Retry, Timer};

/// A call that gives a value even if it gives up. Call it, run it or await it, like a [`Retry`].
#[must_use = "nothing runs until `.call()` or `.await`"]
pub struct Fallback<R, G> {
    pub(super) retry: R,
    pub(super) fallback: G,
}

impl<F, T, E: 'static, S, H: Hooks<T, E>, U: Goal<T>, G> Fallback<Retry<'_, F, T, E, S, H, U>, G>
where
    F: FnMut(Attempt) -> Result<T, E>,
    S: Timer<Sleep = ()>,
    G: FnOnce(GaveUp<E, U::Pending>) -> T,
{
    /// Like [`Retry::call`].
    #[inline]
    pub fn call(self) -> T {
        self.retry.call().unwrap_or_else(self.fallback)
    }
}

impl<X: ?Sized, F, T, E: 'static, S, H, U, G>
    Fallback<Retry<'_, Lending<'_, X, F>, T, E, S, H, U>, G>
where
    F: AsyncFnOnce(&mut X) -> Result<T, E> + Clone,
    S: Timer<Sleep: Future>,
    H: Hooks<T, E>,
    U: Goal<T>,
    G: FnOnce(GaveUp<E, U::Pending>) -> T,
{
    /// Like [`Retry::run`].
    pub async fn run(self) -> T {
        self.retry.run().await.unwrap_or_else(self.fallback)
    }
}

impl<R: IntoFuture<Output = Result<T, X>>, G: FnOnce(X) -> T, T, X> IntoFuture for Fallback<R, G> {
    type Output = T;
    type IntoFuture = FallbackFuture<R::IntoFuture, G>;

    fn into_future(self) -> Self::IntoFuture {
        FallbackFuture { call: self.retry.into_future(), fallback: Some(self.fallback) }
    }
}

pin_project! {
    pub struct FallbackFuture<C, G> {
        #[pin]
        call: C,
        fallback: Option<G>,
    }
}

impl<C: Future<Output = Result<T, X>>, G: FnOnce(X) -> T, T, X> Future for FallbackFuture<C, G> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let this = self.project();
        let verdict = ready!(this.call.poll(cx));
        Poll::Ready(verdict.unwrap_or_else(this.fallback.take().expect("a call ends only once")))
    }
}
