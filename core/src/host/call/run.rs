//! One call under way: the core's machine, with its clock, guards, statistics and log.

use core::task::Waker;
use core::time::Duration;

use super::nested::{self, Limit, Marks};
use super::work::Work;
use super::{Event, RetryInfo, Timer};
use crate::host::observe::log;
use crate::host::settings::{Adjustment, Costs, Keys};
use crate::http::Quotas;
use crate::machine::{self, Action, Call, Count, Ending, Host, Input};
use crate::{Policy, Reason};

/// Dropping it cancels the call.
pub(crate) struct Run<'p, S: Timer, W> {
    machine: Machine<'p, S>,
    pub(super) work: W,
    /// The user's word that all that an attempt does is safe to repeat.
    is_idempotent: bool,
    outer: Option<Limit>,
}

/// The part that needs no bound on the work to be dropped.
struct Machine<'p, S: Timer> {
    call: Call,
    platform: Platform<'p, S>,
    adjustment: Option<Adjustment>,
    costs: Costs,
    /// Set once it has had to wait in a line.
    waker: Option<Waker>,
}

struct Platform<'p, S> {
    policy: &'p Policy,
    timer: S,
    keys: Keys,
    /// The clock, if the last step read it.
    read: Option<Duration>,
}

impl<S: Timer> Host for Platform<'_, S> {
    #[inline]
    fn now(&mut self) -> Duration {
        *self.read.get_or_insert_with(|| self.timer.now())
    }

    fn seed(&mut self) -> u64 {
        self.timer.seed()
    }

    #[inline]
    fn count(&mut self, count: Count, amount: u64) {
        self.policy.count(count, amount);
    }

    #[cfg(feature = "std")]
    #[inline]
    fn hedge<R>(&mut self, update: impl FnOnce(&mut machine::HedgeState) -> R) -> Option<R> {
        Some(self.policy.hedge()?.update(self.keys.hedge, update))
    }
}

impl<S: Timer> Machine<'_, S> {
    #[inline]
    fn step(&mut self, input: Input, quotas: Option<&Quotas>) -> Action {
        self.platform.read = None;
        let (policy, adjusted) = (self.platform.policy, &mut None);
        let settings = match self.adjustment {
            Some(adjustment) => adjusted.insert(policy.adjusted(adjustment)),
            None => policy.settings(),
        };
        // Compiled for no guards, a step is a quarter shorter.
        if !policy.has_guard() {
            return self.call.step(input, settings, &mut (), &mut self.platform);
        }
        let mut guards =
            policy.guards(&self.platform.keys, &self.costs, quotas, self.waker.as_ref());
        self.call.step(input, settings, &mut guards, &mut self.platform)
    }

    #[cold]
    fn cancel(&mut self) {
        let _ = self.step(Input::Cancel, None);
        nested::Claim::new(self.call.report()).pass_on();
    }
}

impl<S: Timer> Drop for Machine<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if !self.call.has_ended() {
            self.cancel();
        }
    }
}

/// Cancels a first attempt that was made without a call.
#[cfg(feature = "_http")]
#[cold]
pub(super) fn cancel(policy: &Policy, timer: impl Timer, start: machine::Start) {
    let platform = Platform { policy, timer, keys: Keys::NONE, read: None };
    drop(Machine {
        call: Call::new(start),
        platform,
        adjustment: None,
        costs: Costs::new(),
        waker: None,
    });
}

impl<'p, S: Timer, W: Work> Run<'p, S, W> {
    #[inline(always)]
    pub fn new(policy: &'p Policy, timer: S, work: W) -> Self {
        let (adjustment, start) = (policy.adjustment(work.polls()), work.describe());
        let platform =
            Platform { policy, timer, keys: work.keys().unwrap_or(Keys::NONE), read: None };
        let costs = policy.costs(work.cost());
        let machine = Machine { call: Call::new(start), platform, adjustment, costs, waker: None };
        Self { machine, work, is_idempotent: start.idempotent, outer: None }
    }

    /// Takes on the limit of the attempt around this call. A future can outlive that attempt.
    #[inline]
    pub(super) fn inherit(&mut self) {
        let outer = nested::limit(&self.machine.platform.timer);
        if outer.or(self.outer).is_some() {
            self.machine.call.inherit(outer.map(|limit| limit.at));
            self.outer = outer;
        }
    }

    /// Feeds the call, and does what it asks until that takes an attempt or a wait. After
    /// announcing a retry it hands that action on too, since the hook may be async.
    #[inline]
    pub(super) fn advance(&mut self, mut input: Input) -> Action {
        loop {
            let quotas = self
                .work
                .quotas()
                .filter(|_| matches!(input, Input::Succeeded(_) | Input::Failed(..)));
            input = match self.machine.step(input, quotas) {
                Action::AskPredicate => Input::Predicate(self.work.ask_predicate(self.event())),
                Action::AskBackoff(attempt) => Input::Backoff(self.work.ask_backoff(attempt)),
                action @ Action::Emit(event, level) => {
                    self.emit(event, level);
                    if matches!(event, machine::Event::Retry(_)) {
                        return action;
                    }
                    Input::Next
                }
                action => return action,
            };
        }
    }

    #[inline]
    fn emit(&mut self, event: machine::Event, level: machine::Level) {
        let figures = self.event().of_kind(event);
        if log::is_on(level) {
            self.work.log(|subject| log::event(event, level, &figures, subject));
        }
        self.work.announce(figures);
    }

    #[inline]
    fn event(&self) -> Event<'p, ()> {
        let info = self.machine.call.info();
        let event = Event::new(self.machine.platform.policy.name(), info.attempts);
        Event { waited: info.waited, queued: info.queued, rate: info.rate, ..event }
    }

    /// When an attempt that starts now must end, unless that is an outer attempt's business.
    #[inline]
    pub(super) fn limit(&mut self, timeout: Option<Duration>, is_enforced: bool) -> Option<Limit> {
        let is_cut_outside = self.outer.is_some_and(|limit| limit.is_enforced);
        let timeout = timeout.filter(|_| {
            !is_cut_outside || self.machine.platform.policy.settings().has_time_limit()
        })?;
        let platform = &mut self.machine.platform;
        Some(Limit::new(platform.now() + timeout, &platform.timer, is_enforced))
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        Some(self.machine.call.deadline()?.saturating_sub(self.machine.platform.timer.now()))
    }

    #[inline]
    pub(super) fn sleep(&mut self, time: Duration) -> S::Sleep {
        self.machine.platform.timer.sleep(time)
    }

    /// The input that asks a line again, and leaves `waker` with it.
    pub(super) fn woken(&mut self, waker: &Waker) -> Input {
        self.machine.waker.get_or_insert_with(|| waker.clone()).clone_from(waker);
        Input::Woken
    }

    #[cfg(feature = "std")]
    pub(super) fn is_on_system_clock(&self) -> bool {
        self.machine.platform.timer.clock() == super::timer::SYSTEM_CLOCK
    }

    pub(super) fn body_read(&mut self) -> Input {
        Input::BodyRead(self.work.revise(self.machine.call.failure()))
    }

    /// The input that ends an attempt. A success leaves its value in `won`.
    #[inline(always)]
    pub(super) fn land(
        &mut self,
        attempt: u32,
        accepted: Result<W::Value, machine::Failure>,
        marks: Marks,
        won: &mut Option<W::Value>,
    ) -> Input {
        if let Some(keys) = self.work.keys() {
            self.machine.platform.keys = keys;
        }
        match accepted {
            Ok(value) => {
                *won = Some(value);
                marks.close(self.is_idempotent, |_, _| ());
                Input::Succeeded(attempt)
            }
            Err(failure) => {
                if self.work.progressed() {
                    let _ = self.machine.step(Input::Progressed, None);
                }
                let call = &mut self.machine.call;
                marks.close(self.is_idempotent, |report, tie| call.note_inner(report, tie));
                Input::Failed(attempt, failure)
            }
        }
    }

    #[inline]
    pub(super) fn finish(&mut self, ending: Ending, won: Option<W::Value>) -> W::Output {
        let reason = match (ending, won) {
            (Ending::Success(_), Some(value)) => return self.work.succeed(value),
            (Ending::GaveUp(reason), _) => reason,
            // Rust has no exceptions to steer by, so this can only be an error like any other.
            _ => Reason::Permanent,
        };
        let call = &self.machine.call;
        self.work.give_up(RetryInfo::new(reason, call.info()), call.report())
    }
}
