//! Turns what an operation returned into the next step, by the options of its call.

use core::any::type_name;
use core::time::Duration;

use super::call::{Call, Step};
use super::gave_up::{Account, Last};
use super::hooks::{Goal, Hooks};
use super::{Event, GaveUp, RetryInfo, Timer};
use crate::Policy;
use crate::host::errors::{self, View};
use crate::host::observe::log::Subject;
use crate::machine::{Failure, Kind, Outcome, Rule, Settings};

pub(super) type Verdict<T, E, U> = Result<T, GaveUp<E, <U as Goal<T>>::Pending>>;

/// All that a call is given besides its operation.
pub(super) struct Setup<'p, S, H, U> {
    pub policy: &'p Policy,
    pub timer: S,
    pub hooks: H,
    pub goal: U,
}

pub(super) struct Judge<'p, T, E, S: Timer, H, U: Goal<T>> {
    pub call: Call<'p, S>,
    hooks: H,
    goal: U,
    failed: Option<Failed<E, U::Pending>>,
}

struct Failed<E, P> {
    last: Option<Last<E, P>>,
    timed_out: bool,
    /// Before any rule.
    kind: Kind,
}

impl<'p, T, E: 'static, S: Timer, H: Hooks<T, E>, U: Goal<T>> Judge<'p, T, E, S, H, U> {
    #[inline]
    pub fn new(Setup { policy, timer, hooks, goal }: Setup<'p, S, H, U>) -> Self {
        Self { call: Call::new(policy, timer), hooks, goal, failed: None }
    }

    #[inline]
    pub fn begin(&mut self) -> Step<Verdict<T, E, U>> {
        match self.call.begin() {
            Ok(attempt) => Step::Send(attempt),
            Err(info) => self.act(Err(info)),
        }
    }

    /// Ends an attempt. `None` means that it timed out.
    #[inline]
    pub fn end(&mut self, returned: Option<Result<T, E>>) -> Step<Verdict<T, E, U>> {
        match returned.map(|returned| accept(&mut self.goal, returned)) {
            Some(Ok(value)) => {
                self.call.settle(Outcome::Success);
                Step::Done(Ok(value))
            }
            Some(Err(last)) => self.fail(Some(last)),
            None => self.fail(None),
        }
    }

    #[cold]
    pub fn fail(&mut self, last: Option<Last<E, U::Pending>>) -> Step<Verdict<T, E, U>> {
        let (recognised, rule) = match &last {
            Some(Last::Error(error)) => {
                let hint = self.hooks.hint(error);
                let failure = Failure { hint, ..errors::failure(self.view()(error)) };
                (failure, self.hooks.rule(error))
            }
            Some(Last::Pending(_)) => (Failure::new(Kind::Pending), None),
            None => (Failure::new(Kind::Transient), None),
        };
        let explained = self.call.explain(recognised);
        // Only an error can be the one that an inner policy gave up on.
        let recognised = if matches!(last, Some(Last::Error(_))) { explained } else { recognised };
        let mut failure = recognised.under(rule.unwrap_or(Rule::Default));

        // A backoff function may index a list, so it is not asked for a delay that cannot follow.
        let (settings, attempt) = (self.settings(), self.call.event::<E, T>().attempt);
        if failure.stop_reason().is_none() && settings.attempts() != Some(attempt) {
            failure.backoff = self.hooks.backoff(attempt);
        }

        let timed_out = last.is_none();
        let last = last.or_else(|| self.failed.take()?.last);
        self.failed = Some(Failed { last, timed_out, kind: recognised.kind });
        let decision = self.call.fail(&settings, failure, self.subject());
        self.act(decision)
    }

    /// Ends a wait. An attempt that `may_be_cut` by its timeout would leave nothing to report, so
    /// only then is the last failure, with whatever it holds open, kept through it.
    pub fn admit(&mut self, may_be_cut: bool) -> Step<Verdict<T, E, U>> {
        match self.call.admit(&self.settings(), self.subject()) {
            Step::Send(attempt) => {
                self.failed.take_if(|_| !may_be_cut || attempt.timeout.is_none());
                Step::Send(attempt)
            }
            Step::Wait(delay) => Step::Wait(delay),
            Step::Done(info) => self.act(Err(info)),
        }
    }

    #[cold]
    fn act(&mut self, decision: Result<Duration, RetryInfo>) -> Step<Verdict<T, E, U>> {
        let event = self.call.announcement(decision);
        let current = self.failed.as_ref().filter(|failed| !failed.timed_out);
        self.hooks.announce(&match current.and_then(|failed| failed.last.as_ref()) {
            Some(Last::Error(error)) => Event { error: Some(error), ..event },
            Some(Last::Pending(pending)) => Event { result: Some(U::peek(pending)), ..event },
            None => event,
        });
        let info = match decision {
            Ok(delay) => return Step::Wait(delay),
            Err(info) => info,
        };
        let refused = Failed { last: None, timed_out: false, kind: Kind::Transient };
        let failed = self.failed.take().unwrap_or(refused);
        Step::Done(Err(GaveUp::new(Account {
            last: failed.last,
            timed_out: failed.timed_out,
            info,
            view: self.view(),
            #[cfg(feature = "std")]
            claim: super::nested::Claim::new(info, failed.kind),
        })))
    }

    fn settings(&self) -> Settings {
        self.call.policy.settings().polling(U::POLLS)
    }

    fn view(&self) -> View<E> {
        self.hooks.view().unwrap_or(errors::well_known)
    }

    fn subject(&self) -> Subject<'static> {
        let (error_type, is_pending) = match &self.failed {
            Some(Failed { timed_out: true, .. }) => (Some("timeout"), false),
            Some(Failed { kind: Kind::Pending, .. }) => (None, true),
            _ => (Some(type_name::<E>()), false),
        };
        Subject { error_type, is_pending, ..Subject::default() }
    }
}

#[inline]
pub(super) fn accept<T, E, U: Goal<T>>(
    goal: &mut U,
    returned: Result<T, E>,
) -> Result<T, Last<E, U::Pending>> {
    goal.check(returned.map_err(Last::Error)?).map_err(Last::Pending)
}
