//! The options of a call, as types: one that is not set costs neither space nor time.

use core::convert::Infallible;
use core::task::{Context, Poll, ready};
use core::time::Duration;

use super::Event;
use crate::Classification;
use crate::host::errors::View;
use crate::machine::{On, Start};

/// Each option answers some of these, and a pair combines two.
pub trait Hooks<T, E> {
    const IS_ASYNC: bool = false;

    fn describe(&self, _: &mut Start) {}

    fn view(&self) -> Option<View<E>> {
        None
    }

    fn cost(&self) -> Option<u32> {
        None
    }

    fn classify(&mut self, _: &E) -> Option<Classification> {
        None
    }

    fn hint(&mut self, _: &E) -> Option<Duration> {
        None
    }

    fn when(&mut self, _: &E) -> Option<bool> {
        None
    }

    fn backoff(&mut self, _attempt: u32) -> Option<Duration> {
        None
    }

    fn announce(&mut self, _: &Event<'_, E, T>) {}

    fn poll(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

impl<T, E> Hooks<T, E> for () {}

/// The later option wins, and both hear of events.
impl<T, E, Earlier: Hooks<T, E>, Later: Hooks<T, E>> Hooks<T, E> for (Earlier, Later) {
    const IS_ASYNC: bool = Earlier::IS_ASYNC || Later::IS_ASYNC;

    fn describe(&self, start: &mut Start) {
        self.0.describe(start);
        self.1.describe(start);
    }

    fn view(&self) -> Option<View<E>> {
        self.1.view().or_else(|| self.0.view())
    }

    fn cost(&self) -> Option<u32> {
        self.1.cost().or(self.0.cost())
    }

    fn classify(&mut self, error: &E) -> Option<Classification> {
        self.1.classify(error).or_else(|| self.0.classify(error))
    }

    fn hint(&mut self, error: &E) -> Option<Duration> {
        self.1.hint(error).or_else(|| self.0.hint(error))
    }

    fn when(&mut self, error: &E) -> Option<bool> {
        self.1.when(error).or_else(|| self.0.when(error))
    }

    fn backoff(&mut self, attempt: u32) -> Option<Duration> {
        self.1.backoff(attempt).or_else(|| self.0.backoff(attempt))
    }

    fn announce(&mut self, event: &Event<'_, E, T>) {
        self.0.announce(event);
        self.1.announce(event);
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.0.poll(cx));
        self.1.poll(cx)
    }
}

pub struct ByCause<E>(pub(super) View<E>);

impl<T, E> Hooks<T, E> for ByCause<E> {
    fn view(&self) -> Option<View<E>> {
        Some(self.0)
    }
}

#[cfg(feature = "std")]
pub struct Cost(pub(super) u32);

#[cfg(feature = "std")]
impl<T, E> Hooks<T, E> for Cost {
    fn cost(&self) -> Option<u32> {
        Some(self.0)
    }
}

pub struct Idempotent;

impl<T, E> Hooks<T, E> for Idempotent {
    fn describe(&self, start: &mut Start) {
        start.idempotent = true;
    }
}

pub struct WhenTransient;

impl<T, E> Hooks<T, E> for WhenTransient {
    fn describe(&self, start: &mut Start) {
        start.on = On::Transient;
    }
}

pub struct When<F>(pub(super) F);

impl<T, E, F: FnMut(&E) -> bool> Hooks<T, E> for When<F> {
    fn describe(&self, start: &mut Start) {
        start.on = On::Predicate;
    }

    fn when(&mut self, error: &E) -> Option<bool> {
        Some((self.0)(error))
    }
}

pub struct Classify<F>(pub(super) F);

impl<T, E, F: FnMut(&E) -> Option<Classification>> Hooks<T, E> for Classify<F> {
    fn classify(&mut self, error: &E) -> Option<Classification> {
        (self.0)(error)
    }
}

pub struct Hint<F>(pub(super) F);

impl<T, E, F: FnMut(&E) -> Option<Duration>> Hooks<T, E> for Hint<F> {
    fn hint(&mut self, error: &E) -> Option<Duration> {
        (self.0)(error)
    }
}

pub struct BackoffFn<F>(pub(super) F);

impl<T, E, F: FnMut(u32) -> Duration> Hooks<T, E> for BackoffFn<F> {
    fn describe(&self, start: &mut Start) {
        start.has_backoff = true;
    }

    fn backoff(&mut self, attempt: u32) -> Option<Duration> {
        Some((self.0)(attempt))
    }
}

pub struct OnRetry<F>(pub(super) F);

impl<T, E, F: FnMut(&Event<'_, E, T>)> Hooks<T, E> for OnRetry<F> {
    fn describe(&self, start: &mut Start) {
        start.has_hooks = true;
    }

    fn announce(&mut self, event: &Event<'_, E, T>) {
        if event.is_retry() {
            (self.0)(event);
        }
    }
}

#[cfg(feature = "std")]
pub struct OnRetryAsync<F, Z>(pub(super) F, pub(super) Option<core::pin::Pin<std::boxed::Box<Z>>>);

#[cfg(feature = "std")]
impl<T, E, F, Z> Hooks<T, E> for OnRetryAsync<F, Z>
where
    F: FnMut(&Event<'_, E, T>) -> Z,
    Z: Future<Output = ()>,
{
    const IS_ASYNC: bool = true;

    fn describe(&self, start: &mut Start) {
        start.has_hooks = true;
    }

    fn announce(&mut self, event: &Event<'_, E, T>) {
        self.1 = event.is_retry().then(|| std::boxed::Box::pin((self.0)(event)));
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(running) = &mut self.1 {
            ready!(running.as_mut().poll(cx));
            self.1 = None;
        }
        Poll::Ready(())
    }
}

pub struct OnGiveUp<F>(pub(super) F);

impl<T, E, F: FnMut(&Event<'_, E, T>)> Hooks<T, E> for OnGiveUp<F> {
    fn announce(&mut self, event: &Event<'_, E, T>) {
        if event.reason.is_some() {
            (self.0)(event);
        }
    }
}

pub struct OnEvent<F>(pub(super) F);

impl<T, E, F: FnMut(&Event<'_, E, T>)> Hooks<T, E> for OnEvent<F> {
    fn announce(&mut self, event: &Event<'_, E, T>) {
        (self.0)(event);
    }
}

/// Which values end the call. `()` accepts all, so its error never holds one.
pub trait Goal<T> {
    const POLLS: bool;
    type Pending;

    fn check(&mut self, value: T) -> Result<T, Self::Pending>;

    fn peek(pending: &Self::Pending) -> &T;
}

impl<T> Goal<T> for () {
    const POLLS: bool = false;
    type Pending = Infallible;

    #[inline]
    fn check(&mut self, value: T) -> Result<T, Infallible> {
        Ok(value)
    }

    fn peek(pending: &Infallible) -> &T {
        match *pending {}
    }
}

pub struct Until<F>(pub(super) F);

impl<T, F: FnMut(&T) -> bool> Goal<T> for Until<F> {
    const POLLS: bool = true;
    type Pending = T;

    #[inline]
    fn check(&mut self, value: T) -> Result<T, T> {
        if (self.0)(&value) { Ok(value) } else { Err(value) }
    }

    fn peek(pending: &T) -> &T {
        pending
    }
}
