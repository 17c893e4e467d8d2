//! A [`Member`] for a guard that threads share.

use core::time::Duration;
use std::boxed::Box;
use std::string::String;

use super::{Member, Opening, Outage, PREFIX, Quota, Role, Step};
use crate::guards::shared::watcher::Watcher;
use crate::guards::{Circuit, fresh_seed};
use crate::{Breaker, RateLimit};

#[derive(Debug)]
enum Guard {
    Breaker(Breaker, Member<Opening>),
    RateLimit(RateLimit, Member<Quota>),
}

/// Runs `$body` with the member, and with the guard's state under its lock.
macro_rules! with_member {
    ($link:expr, |$member:ident, $state:ident| $body:expr) => {
        match &mut $link.guard {
            Guard::Breaker(guard, $member) => guard.update_quietly(|$state| {
                let before = $state.circuit();
                let result = $body;
                if $state.circuit() != before {
                    $link.change = Some($state.circuit());
                }
                result
            }),
            Guard::RateLimit(guard, $member) => guard.update_quietly(|$state| $body),
        }
    };
}

/// A [`Member`] with its [`Breaker`] or [`RateLimit`].
///
/// Calls run `wake` when it should be polled before its wait is over, so that must be quick.
#[derive(Debug)]
pub struct Link {
    guard: Guard,
    change: Option<Circuit>,
}

impl Link {
    /// `None` if the breaker has a link already.
    pub fn breaker(
        guard: &Breaker,
        wake: impl Fn() + Send + Sync + 'static,
        now: Duration,
    ) -> Option<Self> {
        guard.watcher().set(Box::new(wake)).then(|| {
            let member = guard.update_quietly(|state| Member::new(state, fresh_seed(), now));
            Self { guard: Guard::Breaker(guard.clone(), member), change: None }
        })
    }

    /// `None` if the rate limit has a link already.
    pub fn rate_limit(
        guard: &RateLimit,
        wake: impl Fn() + Send + Sync + 'static,
        now: Duration,
    ) -> Option<Self> {
        guard.watcher().set(Box::new(wake)).then(|| {
            let member = guard.update_quietly(|state| Member::new(state, fresh_seed(), now));
            Self { guard: Guard::RateLimit(guard.clone(), member), change: None }
        })
    }

    /// Its key, in the store with this [checked](super::check_name) name.
    pub fn key(&self, name: &str) -> String {
        let suffix = match self.guard {
            Guard::Breaker(..) => Opening::SUFFIX,
            Guard::RateLimit(..) => Quota::SUFFIX,
        };
        [PREFIX, name, suffix].concat()
    }

    /// Whether nothing else holds the guard, so that the host can [`leave`](Self::leave).
    pub fn is_abandoned(&self) -> bool {
        match &self.guard {
            Guard::Breaker(guard, _) => guard.is_last(),
            Guard::RateLimit(guard, _) => guard.is_last(),
        }
    }

    /// See [`Member::poll`].
    pub fn poll(&mut self, outage: &mut Outage, now: Duration) -> Step {
        with_member!(self, |member, state| member.poll(state, outage, now))
    }

    /// See [`Member::leave`].
    pub fn leave(&mut self, outage: &mut Outage, now: Duration) {
        with_member!(self, |member, state| member.leave(state, outage, now));
    }

    /// See [`Member::hear`].
    pub fn hear(&mut self, reply: &[f64], now: Duration) {
        with_member!(self, |member, state| member.hear(state, reply, now));
    }

    /// The state into which the fleet has moved the breaker since this was last asked.
    pub fn take_change(&mut self) -> Option<Circuit> {
        self.change.take()
    }

    /// Makes it a new member, in a forked child. The parent keeps its share and its probes.
    pub fn after_fork(&mut self, now: Duration) {
        with_member!(self, |member, state| *member = Member::new(state, fresh_seed(), now));
    }

    /// Has the next call that uses the guard run `wake`, whatever it does.
    pub fn wake_on_use(&self) {
        self.watcher().want_any_use();
    }

    fn watcher(&self) -> &Watcher {
        match &self.guard {
            Guard::Breaker(guard, _) => guard.watcher(),
            Guard::RateLimit(guard, _) => guard.watcher(),
        }
    }
}
