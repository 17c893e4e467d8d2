//! The options of a call, as types: one that is not set costs neither space nor time.

use core::convert::Infallible;
use core::error::Error;
use core::time::Duration;

use super::Event;
use crate::host::errors::View;
use crate::machine::Rule;

/// Each option answers one of these, and a pair combines two.
pub trait Hooks<T, E> {
    fn view(&self) -> Option<View<E>> {
        None
    }

    fn rule(&mut self, _: &E) -> Option<Rule> {
        None
    }

    fn hint(&mut self, _: &E) -> Option<Duration> {
        None
    }

    fn backoff(&mut self, _attempt: u32) -> Option<Duration> {
        None
    }

    fn announce(&mut self, _: &Event<'_, E, T>) {}
}

impl<T, E> Hooks<T, E> for () {}

/// The later option wins, and both hear of events.
impl<T, E, Earlier: Hooks<T, E>, Later: Hooks<T, E>> Hooks<T, E> for (Earlier, Later) {
    fn view(&self) -> Option<View<E>> {
        self.1.view().or_else(|| self.0.view())
    }

    fn rule(&mut self, error: &E) -> Option<Rule> {
        self.1.rule(error).or_else(|| self.0.rule(error))
    }

    fn hint(&mut self, error: &E) -> Option<Duration> {
        self.1.hint(error).or_else(|| self.0.hint(error))
    }

    fn backoff(&mut self, attempt: u32) -> Option<Duration> {
        self.1.backoff(attempt).or_else(|| self.0.backoff(attempt))
    }

    fn announce(&mut self, event: &Event<'_, E, T>) {
        self.0.announce(event);
        self.1.announce(event);
    }
}

pub struct BySource;

impl<T, E: Error + 'static> Hooks<T, E> for BySource {
    fn view(&self) -> Option<View<E>> {
        Some(|error| Some(error))
    }
}

pub struct WhenTransient;

impl<T, E> Hooks<T, E> for WhenTransient {
    fn rule(&mut self, _: &E) -> Option<Rule> {
        Some(Rule::Transient)
    }
}

pub struct When<F>(pub(super) F);

impl<T, E, F: FnMut(&E) -> bool> Hooks<T, E> for When<F> {
    fn rule(&mut self, error: &E) -> Option<Rule> {
        Some(Rule::Custom((self.0)(error)))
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
    fn backoff(&mut self, attempt: u32) -> Option<Duration> {
        Some((self.0)(attempt))
    }
}

pub struct OnRetry<F>(pub(super) F);

impl<T, E, F: FnMut(&Event<'_, E, T>)> Hooks<T, E> for OnRetry<F> {
    fn announce(&mut self, event: &Event<'_, E, T>) {
        if event.reason.is_none() {
            (self.0)(event);
        }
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
