//! A user's function as the work of a call.

use core::any::type_name;
use core::task::{Context, Poll};
use core::time::Duration;

use super::gave_up::{Account, Last};
use super::hooks::{Goal, Hooks};
use super::nested::{self, Claim};
use super::work::Work;
use super::{Event, GaveUp, RetryInfo};
use crate::Policy;
use crate::host::errors::{self, View};
use crate::host::observe::log::Subject;
use crate::machine::{Class, Facts, Failure, Report, Start};

pub(super) type Verdict<T, E, U> = Result<T, GaveUp<E, <U as Goal<T>>::Pending>>;

/// What an attempt gave, once the goal has seen it.
pub(super) type Checked<T, E, U> = Result<T, Last<E, <U as Goal<T>>::Pending>>;

/// All that a call is given besides its operation.
pub(super) struct Setup<'p, S, H, U> {
    pub policy: &'p Policy,
    pub timer: S,
    pub hooks: H,
    pub goal: U,
    /// The operation is told its time left, which it may inherit.
    pub sees_attempt: bool,
}

impl<S, H, U> Setup<'_, S, H, U> {
    /// Whether the first attempt can be made without a call.
    #[inline]
    pub fn starts_plainly(&self) -> bool {
        self.policy.is_plain && !(self.sees_attempt && nested::has_limit())
    }

    /// An async attempt can be cut short, so it must keep a limit that a blocking one cannot.
    #[inline]
    pub fn awaits_plainly(&self) -> bool {
        self.starts_plainly() && !nested::has_unenforced_limit()
    }

    #[inline]
    pub fn check<T, E>(&mut self, returned: Result<T, E>) -> Checked<T, E, U>
    where
        U: Goal<T>,
    {
        check(&mut self.goal, returned)
    }
}

#[inline]
fn check<T, E, U: Goal<T>>(goal: &mut U, returned: Result<T, E>) -> Checked<T, E, U> {
    goal.check(returned.map_err(Last::Error)?).map_err(Last::Pending)
}

pub(super) struct Function<T, E, H, U: Goal<T>> {
    hooks: H,
    goal: U,
    /// The last failure that the function gave itself.
    last: Option<Last<E, U::Pending>>,
    timed_out: bool,
}

impl<T, E: 'static, H: Hooks<T, E>, U: Goal<T>> Function<T, E, H, U> {
    #[inline]
    pub fn new(hooks: H, goal: U) -> Self {
        Self { hooks, goal, last: None, timed_out: false }
    }

    /// Like [`Work::accept`], for a value that the goal has already seen.
    #[inline]
    pub fn judge(&mut self, attempt: u32, checked: Option<Checked<T, E, U>>) -> Result<T, Failure> {
        checked.map_or(Err(None), |it| it.map_err(Some)).map_err(|last| self.fail(attempt, last))
    }

    /// `last` is `None` if the attempt's time ran out.
    fn fail(&mut self, attempt: u32, last: Option<Last<E, U::Pending>>) -> Failure {
        let mut facts = Facts::new();
        match &last {
            Some(Last::Error(error)) => {
                self.view()(error).into_iter().for_each(|it| errors::report(it, &mut facts));
            }
            Some(Last::Pending(_)) => facts.link(Class::Pending),
            None => facts.link(Class::TimedOut),
        }
        let mut failure = facts.verdict(attempt, self.describe().idempotent);
        if let Some(Last::Error(error)) = &last {
            failure = failure.classified(self.hooks.classify(error));
            failure.hint = self.hooks.hint(error).or(failure.hint);
        }
        self.timed_out = last.is_none();
        self.last = last.or(self.last.take());
        failure
    }

    #[inline]
    fn view(&self) -> View<E> {
        self.hooks.view().unwrap_or(errors::well_known)
    }
}

impl<T, E: 'static, H: Hooks<T, E>, U: Goal<T>> Work for Function<T, E, H, U> {
    type Returned = Result<T, E>;
    type Value = T;
    type Output = Verdict<T, E, U>;

    #[inline]
    fn describe(&self) -> Start {
        let mut start = Start::default();
        self.hooks.describe(&mut start);
        start
    }

    fn cost(&self) -> Option<u32> {
        self.hooks.cost()
    }

    fn polls(&self) -> bool {
        U::POLLS
    }

    #[inline]
    fn accept(&mut self, attempt: u32, returned: Option<Result<T, E>>) -> Result<T, Failure> {
        let checked = returned.map(|returned| check(&mut self.goal, returned));
        self.judge(attempt, checked)
    }

    fn ask_predicate(&mut self, _: Event<'_, ()>) -> bool {
        // A timeout has no error to ask about, so the default rule stands.
        match &self.last {
            Some(Last::Error(error)) if !self.timed_out => self.hooks.when(error).unwrap_or(true),
            _ => true,
        }
    }

    fn ask_backoff(&mut self, attempt: u32) -> Duration {
        self.hooks.backoff(attempt).unwrap_or_default()
    }

    fn log(&self, write: impl FnOnce(Subject<'_>)) {
        let error_type = match self.last {
            _ if self.timed_out => Some("timeout"),
            Some(Last::Error(_)) => Some(type_name::<E>()),
            _ => None,
        };
        write(Subject { error_type, ..Subject::default() });
    }

    #[inline]
    fn announce(&mut self, event: Event<'_, ()>) {
        self.hooks.announce(&match self.last.as_ref().filter(|_| !self.timed_out) {
            Some(Last::Error(error)) => event.about(Some(error), None),
            Some(Last::Pending(pending)) => event.about(None, Some(U::peek(pending))),
            None => event.about(None, None),
        });
    }

    #[inline]
    fn poll_hook(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.hooks.poll(cx)
    }

    #[inline]
    fn forget(&mut self, may_be_cut: bool) {
        self.last.take_if(|_| !may_be_cut);
    }

    #[inline]
    fn succeed(&mut self, value: T) -> Self::Output {
        Ok(value)
    }

    #[cold]
    fn give_up(&mut self, info: RetryInfo, report: Option<Report>) -> Self::Output {
        let (last, timed_out, view) = (self.last.take(), self.timed_out, self.view());
        Err(GaveUp::new(Account { last, timed_out, info, view, claim: Claim::new(report) }))
    }
}
