//! One call's passage through the state machine, with its clock, permit, counters and logs.

use core::pin::{Pin, pin};
use core::task::{Context, Poll};
use core::time::Duration;

use super::{Attempt, Event, RetryInfo, Timer};
use crate::host::observe::log::{self, Subject};
use crate::host::settings::Level;
use crate::machine::{Admission, Attempts, Decision, Failure, Outcome, Permit, Settings};
use crate::{Policy, Reason};

/// What a loop does next.
pub(crate) enum Step<R> {
    Send(Attempt),
    /// Sleep, then ask for admission.
    Wait(Duration),
    Done(R),
}

/// Dropping it returns the permit of the attempt in flight.
pub(crate) struct Call<'p, S: Timer> {
    pub policy: &'p Policy,
    pub timer: S,
    /// A plain policy's first attempt has none.
    state: Option<State>,
}

struct State {
    started: Duration,
    level: Level,
    permit: Option<Permit>,
    attempts: Option<Attempts>,
    #[cfg(feature = "std")]
    inner_give_up: Option<std::sync::Arc<super::nested::Mark>>,
}

impl State {
    #[inline]
    fn new() -> Self {
        Self {
            started: Duration::ZERO,
            level: Level::Unkeyed,
            permit: None,
            attempts: None,
            #[cfg(feature = "std")]
            inner_give_up: None,
        }
    }
}

impl<'p, S: Timer> Call<'p, S> {
    #[inline]
    pub fn new(policy: &'p Policy, timer: S) -> Self {
        Self { policy, timer, state: None }
    }

    /// Asks for the first attempt.
    #[inline]
    pub fn begin(&mut self) -> Result<Attempt, RetryInfo> {
        let policy = self.policy;
        policy.count_call();
        if policy.is_plain {
            return Ok(Attempt::FIRST);
        }
        let state = self.state.insert(State::new());
        let mut first = Attempt::FIRST;
        if policy.settings().has_time_limit() {
            state.started = self.timer.now();
            first.timeout = policy.settings().timeout(1, Duration::ZERO);
        }
        match Permit::first(&mut policy.guards(state.level), || self.timer.now()) {
            Ok(permit) => state.permit = Some(permit),
            Err(refusal) => {
                let info = self.info(refusal.reason);
                let info = RetryInfo { retry_after: refusal.retry_after, ..info };
                return Err(self.give_up(info, Subject::default()));
            }
        }
        Ok(first)
    }

    #[cfg(feature = "_http")]
    pub fn use_level(&mut self, level: Level) {
        self.state.get_or_insert_with(State::new).level = level;
    }

    /// Runs a piece of the operation, and notes whether a policy inside it gave up.
    #[inline]
    pub fn watch<R>(&mut self, operation: impl FnOnce() -> R) -> R {
        let watch = Watch::start();
        let returned = operation();
        self.end_watch(watch);
        returned
    }

    #[inline]
    pub fn end_watch(&mut self, watch: Watch) {
        if watch.saw_give_up() {
            self.note_inner_give_up();
        }
    }

    #[cold]
    fn note_inner_give_up(&mut self) {
        #[cfg(feature = "std")]
        if let Some(mark) = super::nested::open_mark() {
            self.state.get_or_insert_with(State::new).inner_give_up = Some(mark);
        }
    }

    /// The failure of the attempt that just ended, with what an inner policy knew of it.
    pub fn explain(&mut self, failure: Failure) -> Failure {
        #[cfg(feature = "std")]
        if let Some(mark) = self.state.as_mut().and_then(|state| state.inner_give_up.take()) {
            return mark.explain(failure);
        }
        failure
    }

    #[inline]
    pub fn settle(&mut self, outcome: Outcome) {
        let Some(state) = &mut self.state else { return };
        if let Some(permit) = state.permit.take() {
            permit.settle(&mut self.policy.guards(state.level), outcome, || self.timer.now());
        }
    }

    /// The wait that follows a failed attempt, unless the call gives up.
    pub fn fail(
        &mut self,
        settings: &Settings,
        failure: Failure,
        subject: Subject<'_>,
    ) -> Result<Duration, RetryInfo> {
        self.settle(failure.outcome());
        let state = self.state.get_or_insert_with(State::new);
        let attempts = state.attempts.get_or_insert_with(|| {
            // A failure that ends the call draws no delay, and need not pay for a seed.
            let known = settings.seed().or(failure.stop_reason().map(|_| 0));
            Attempts::new(state.started, known.unwrap_or_else(|| self.timer.seed()))
        });
        let mut guards = self.policy.guards(state.level);
        match attempts.decide(settings, &mut guards, failure, self.timer.now()) {
            Decision::Wait(delay) => {
                log::retry(self.policy, subject, attempts.made(), delay);
                Ok(delay)
            }
            Decision::GiveUp(reason) => Err(self.give_up(self.info(reason), subject)),
        }
    }

    /// Asks for a retry, after a wait.
    pub fn admit(&mut self, settings: &Settings, subject: Subject<'_>) -> Step<RetryInfo> {
        let Some(State { attempts: Some(attempts), level, permit, .. }) = &mut self.state else {
            unreachable!("only a failure leads to a wait")
        };
        let now = self.timer.now();
        let began_dry_spell;
        let step = match attempts.admit(settings, &mut self.policy.guards(*level), now) {
            Admission::Send(granted) => {
                *permit = Some(granted);
                #[cfg(feature = "std")]
                self.policy.counters.count_retry();
                began_dry_spell = attempts.began_dry_spell();
                let timeout = attempts.timeout(settings, now);
                Step::Send(Attempt { number: attempts.made(), timeout })
            }
            Admission::Wait(delay) => return Step::Wait(delay),
            Admission::GiveUp(reason) => {
                began_dry_spell = attempts.began_dry_spell();
                Step::Done(self.give_up(self.info(reason), subject))
            }
        };
        if began_dry_spell {
            log::dry_spell(self.policy, subject);
        }
        step
    }

    fn give_up(&self, info: RetryInfo, subject: Subject<'_>) -> RetryInfo {
        #[cfg(feature = "std")]
        self.policy.counters.count_give_up(info.reason);
        log::give_up(self.policy, subject, info);
        info
    }

    fn attempts(&self) -> Option<&Attempts> {
        self.state.as_ref()?.attempts.as_ref()
    }

    fn info(&self, reason: Reason) -> RetryInfo {
        let attempts = self.attempts();
        RetryInfo {
            attempts: attempts.map_or(0, Attempts::made),
            waited: attempts.map_or(Duration::ZERO, Attempts::waited),
            reason,
            retry_after: attempts.and_then(Attempts::retry_after),
        }
    }

    /// The event of the attempt that just failed, before anything is decided.
    pub fn event<'a, E: ?Sized, T>(&self) -> Event<'a, E, T>
    where
        'p: 'a,
    {
        Event {
            name: self.policy.name(),
            attempt: self.attempts().map_or(1, Attempts::made),
            delay: None,
            waited: self.attempts().map_or(Duration::ZERO, Attempts::waited),
            reason: None,
            error: None,
            result: None,
        }
    }

    /// The event that announces `delay`, or the end of the call.
    pub fn announcement<'a, E: ?Sized, T>(
        &self,
        decision: Result<Duration, RetryInfo>,
    ) -> Event<'a, E, T>
    where
        'p: 'a,
    {
        let event = self.event();
        match decision {
            Ok(delay) => {
                Event { delay: Some(delay), waited: event.waited.saturating_sub(delay), ..event }
            }
            Err(info) => Event { attempt: info.attempts, reason: Some(info.reason), ..event },
        }
    }
}

impl<S: Timer<Sleep: Future>> Call<'_, S> {
    /// Polls an attempt, which ends with `None` if its timeout comes first.
    #[inline]
    pub fn poll_attempt<F: Future>(
        &mut self,
        attempt: Pin<&mut F>,
        timeout: Pin<&mut Option<S::Sleep>>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<F::Output>> {
        // First: tokio's timers stay pending once a busy attempt has used up the task's turn.
        let is_late = timeout.as_pin_mut().is_some_and(|timeout| timeout.poll(cx).is_ready());
        match self.watch(|| attempt.poll(cx)) {
            Poll::Pending if is_late => Poll::Ready(None),
            polled => polled.map(Some),
        }
    }

    pub async fn within<F: Future>(
        &mut self,
        limit: Option<Duration>,
        attempt: F,
    ) -> Option<F::Output> {
        let mut timeout = pin!(limit.map(|limit| self.timer.sleep(limit)));
        let mut attempt = pin!(attempt);
        core::future::poll_fn(|cx| self.poll_attempt(attempt.as_mut(), timeout.as_mut(), cx)).await
    }
}

impl<S: Timer> Drop for Call<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if self.state.as_ref().is_some_and(|state| state.permit.is_some()) {
            self.settle(Outcome::Cancelled);
        }
    }
}

/// How things stood before a piece of the operation ran.
#[derive(PartialEq)]
pub(crate) struct Watch {
    #[cfg(feature = "std")]
    marks_left: usize,
}

impl Watch {
    #[inline]
    pub fn start() -> Self {
        Self {
            #[cfg(feature = "std")]
            marks_left: super::nested::marks_left(),
        }
    }

    #[inline]
    pub fn saw_give_up(&self) -> bool {
        *self != Self::start()
    }
}

impl Policy {
    #[inline]
    pub(super) fn count_call(&self) {
        #[cfg(feature = "std")]
        self.counters.count_call();
    }
}
