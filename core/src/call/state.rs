//! A call's state, and the action that each stage calls for.

use core::time::Duration;

use super::admission::Queueing;
use super::delays::Delays;
use super::hedging::Hedging;
use super::nesting::{Inner, Report, Tie};
use super::{Action, Ending, Host, Input, Start};
use crate::errors::{Failure, Kind, Outcome, Reason};
use crate::guards::{Circuit, Guards, Permit};
use crate::observe::{Count, Event, Info, Level};
use crate::settings::Settings;
use crate::time::{MILLISECOND, Nanos, duration, nanos};

/// A hook's time is part of the wait. One that is quicker than this leaves the delay exact.
const SLOW_HOOK: Nanos = 20 * MILLISECOND;
const NEVER: Nanos = Nanos::MAX;

/// One call, from start to finish. A host feeds it [inputs](Input) and does what it
/// [answers](Action). See the [module's example](crate::machine).
///
/// A call that is abandoned must be fed [`Input::Cancel`], or it keeps what it holds of the guards.
#[derive(Debug)]
pub struct Call {
    pub(super) start: Start,
    pub(super) stage: Stage,
    /// An attempt and its hedge, in either order.
    pub(super) flights: [Option<Flight>; 2],
    pub(super) made: u32,
    /// The attempts that no longer count, since a later one made progress.
    pub(super) forgiven: u32,
    pub(super) progressed: bool,
    /// When its own time runs out, and when that of the attempt around it does.
    own_deadline: Nanos,
    inherited_deadline: Nanos,
    pub(super) runs_to_deadline: bool,
    pub(super) delays: Delays,
    pub(super) failure: Failure,
    /// What the last failure was before any rule.
    pub(super) kind: Kind,
    pub(super) was_throttled: bool,
    pub(super) inner: Inner,
    pub(super) stopped_by_inner: bool,
    pub(super) cancelled_in_flight: bool,
    pub(super) hedging: Hedging,
    pub(super) queueing: Queueing,
    pub(super) news: News,
}

#[derive(Debug)]
pub(super) struct Flight {
    pub(super) attempt: u32,
    pub(super) permit: Permit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    New,
    Admitted,
    Flying,
    Reading { within: Option<Nanos> },
    AskingPredicate,
    AskingBackoff,
    Retrying { wait: Nanos },
    Announced { wait: Nanos, at: Nanos },
    Sleeping { wait: Nanos },
    Parked { timer: Option<Nanos> },
    GivingUp(Reason),
    Ended(Ending),
}

/// What the host is told before the stage's own action.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct News {
    pub(super) loser: Option<u32>,
    pub(super) dry_spell: bool,
    pub(super) circuit: Option<Circuit>,
    pub(super) hedge: Option<Event>,
    pub(super) pace: Option<(Event, Level)>,
}

impl News {
    #[inline]
    fn is_empty(&self) -> bool {
        matches!(
            self,
            Self { loser: None, dry_spell: false, circuit: None, hedge: None, pace: None }
        )
    }

    #[cold]
    fn tell(&mut self) -> Option<Action> {
        if let Some(attempt) = self.loser.take() {
            Some(Action::Abort(attempt))
        } else if let Some(event) = self.hedge.take() {
            Some(Action::Emit(event, Level::Debug))
        } else if let Some((event, level)) = self.pace.take() {
            Some(Action::Emit(event, level))
        } else if core::mem::take(&mut self.dry_spell) {
            Some(Action::Emit(Event::DrySpell, Level::Warning))
        } else {
            Some(Action::Emit(Event::Breaker(self.circuit.take()?), Level::Warning))
        }
    }
}

/// All that one step works with.
pub(super) struct Context<'a, G, H> {
    pub(super) settings: &'a Settings,
    pub(super) guards: &'a mut G,
    pub(super) host: &'a mut H,
    now: Option<Nanos>,
}

impl<G: Guards, H: Host> Context<'_, G, H> {
    /// A step takes no time, so it reads the clock once at most.
    #[inline]
    pub(super) fn now(&mut self) -> Nanos {
        *self.now.get_or_insert_with(|| nanos(self.host.now()))
    }

    /// The time for the guards. Without one, nothing looks at it.
    #[inline]
    pub(super) fn guards_now(&mut self) -> Nanos {
        if self.guards.has_budget() || self.guards.has_breaker() { self.now() } else { 0 }
    }
}

impl Call {
    /// A call that waits for [`Input::Start`].
    #[inline]
    pub fn new(start: Start) -> Self {
        Self {
            start,
            stage: Stage::New,
            flights: [None, None],
            made: 0,
            forgiven: 0,
            progressed: false,
            own_deadline: NEVER,
            inherited_deadline: NEVER,
            runs_to_deadline: start.time_left.is_some(),
            delays: Delays::default(),
            failure: Failure::new(Kind::Transient),
            kind: Kind::Transient,
            was_throttled: false,
            inner: Inner::default(),
            stopped_by_inner: false,
            cancelled_in_flight: false,
            hedging: Hedging::default(),
            queueing: Queueing::default(),
            news: News::default(),
        }
    }

    /// Takes one input, and gives the next action. An input that does not answer the last action
    /// changes nothing.
    ///
    /// A host's fast path may make the first attempt without a call, if the policy has no time
    /// limit and no guard but a budget. It then counts [`Count::Calls`] itself, and feeds a new
    /// call the end of attempt 1, or `Cancel`, in place of `Start`.
    #[inline]
    pub fn step(
        &mut self,
        input: Input,
        settings: &Settings,
        guards: &mut impl Guards,
        host: &mut impl Host,
    ) -> Action {
        let cx = &mut Context { settings, guards, host, now: None };
        if matches!(self.stage, Stage::New) {
            self.begin(matches!(input, Input::Start), cx);
        }
        match (self.stage, input) {
            (Stage::Ended(Ending::Success(_)), Input::FailedLate(failure)) => {
                self.fail_late(failure, cx)
            }
            (Stage::Ended(_), Input::Cancel) => self.news = News::default(),
            (_, Input::Cancel) => self.cancel(cx),
            (Stage::Flying, Input::Succeeded(attempt)) => self.succeed(attempt, cx),
            (Stage::Flying, Input::Failed(attempt, failure)) => self.fail(attempt, failure, cx),
            (Stage::Flying, Input::Timer) => self.hedge(cx),
            (Stage::Flying, Input::Progressed) => {
                (self.forgiven, self.progressed) = (self.made - 1, true);
            }
            (Stage::Reading { .. }, Input::BodyRead(revised)) => self.judge(revised, cx),
            (Stage::AskingPredicate, Input::Predicate(answer)) => self.hear(answer, cx),
            (Stage::AskingBackoff, Input::Backoff(delay)) => self.delay(Some(nanos(delay)), cx),
            (Stage::Sleeping { .. }, Input::Timer)
            | (Stage::Parked { .. }, Input::Timer | Input::Woken) => self.admit(cx),
            (Stage::Sleeping { .. } | Stage::Parked { .. }, Input::BodyLost) => {
                self.give_up(Reason::BodyNotReplayable, cx)
            }
            _ => {}
        }
        let news = if self.news.is_empty() { None } else { self.news.tell() };
        news.unwrap_or_else(|| self.act(cx))
    }

    #[inline]
    fn begin(&mut self, asks: bool, cx: &mut Context<'_, impl Guards, impl Host>) {
        if let Some(allowed) = cx.settings.deadline {
            self.own_deadline = cx.now() + allowed;
        }
        if let Some(left) = self.start.time_left {
            self.inherited_deadline = self.inherited_deadline.min(cx.now() + nanos(left));
        }
        if asks {
            cx.host.count(Count::Calls, 1);
            self.admit(cx);
        } else {
            self.board(Permit::UNGUARDED);
            self.stage = Stage::Flying;
        }
    }

    #[inline]
    fn act(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) -> Action {
        match self.stage {
            Stage::Admitted => self.send(cx),
            Stage::New | Stage::Flying => Action::Await,
            Stage::Reading { within } => Action::ReadBody { within: within.map(duration) },
            Stage::AskingPredicate => Action::AskPredicate,
            Stage::AskingBackoff => Action::AskBackoff(self.counted()),
            Stage::Retrying { wait } => {
                let at = if self.start.has_hooks { cx.now() } else { 0 };
                self.stage = Stage::Announced { wait, at };
                let is_normal =
                    core::mem::take(&mut self.progressed) || self.failure.kind == Kind::Pending;
                let level = if is_normal { Level::Debug } else { Level::Warning };
                Action::Emit(Event::Retry(duration(wait)), level)
            }
            Stage::Announced { wait, at } => {
                let spent = if self.start.has_hooks { cx.now().saturating_sub(at) } else { 0 };
                let left = if spent < SLOW_HOOK { wait } else { wait.saturating_sub(spent) };
                self.sleep(wait);
                Action::Sleep(duration(left))
            }
            Stage::Sleeping { wait } => Action::Sleep(duration(wait)),
            Stage::Parked { timer } => Action::Park(timer.map(duration)),
            Stage::GivingUp(reason) => {
                self.stage = Stage::Ended(Ending::GaveUp(reason));
                // A first 404 is the caller's business, and a guard's refusals would flood the log.
                let is_news = self.made > 1 || (self.made == 1 && reason != Reason::Permanent);
                Action::Emit(
                    Event::GiveUp(reason),
                    if is_news { Level::Warning } else { Level::Silent },
                )
            }
            Stage::Ended(ending) => Action::Finish(ending),
        }
    }

    #[inline]
    fn send(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) -> Action {
        self.stage = Stage::Flying;
        let (own, left) = (cx.settings.attempt_timeout(self.counted()), self.time_left(cx));
        self.runs_to_deadline = left != NEVER && own.is_none_or(|own| left <= own);
        let timeout = if self.runs_to_deadline { Some(left) } else { own };
        let hedge_after = self.arm_hedge(timeout, cx).map(duration);
        Action::Send { attempt: self.made, timeout: timeout.map(duration), hedge_after }
    }

    #[inline]
    fn succeed(&mut self, attempt: u32, cx: &mut Context<'_, impl Guards, impl Host>) {
        if self.bring_forward(attempt) {
            self.end_turn(None, cx);
            self.end_race(attempt, cx);
            self.land(attempt, Outcome::Success, cx);
            self.failure.hint = None;
            self.stage = Stage::Ended(Ending::Success(attempt));
        }
    }

    #[cold]
    fn cancel(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) {
        self.cancelled_in_flight = matches!(self.stage, Stage::Flying);
        self.stop_queueing(cx);
        let was_sent = !matches!(self.stage, Stage::Admitted);
        self.land_all(if was_sent { Outcome::Cancelled } else { Outcome::Neutral }, cx);
        (self.stage, self.news) = (Stage::Ended(Ending::Interrupted), News::default());
    }

    #[cold]
    pub(super) fn give_up(&mut self, reason: Reason, cx: &mut Context<'_, impl Guards, impl Host>) {
        self.lose(reason, cx);
        cx.host.count(Count::GiveUps(reason), 1);
        self.stage = Stage::GivingUp(reason);
    }

    #[inline]
    pub(super) fn sleep(&mut self, wait: Nanos) {
        self.delays.waited = self.delays.waited.saturating_add(wait);
        self.stage = Stage::Sleeping { wait };
    }

    /// The attempts that count against the limit.
    #[inline]
    pub(super) fn counted(&self) -> u32 {
        self.made - self.forgiven
    }

    #[inline]
    fn ends_at(&self) -> Option<Nanos> {
        Some(self.own_deadline.min(self.inherited_deadline)).filter(|&end| end != NEVER)
    }

    /// Replaces the inherited deadline, on the host's clock. A task can outlive the attempt that
    /// started it, and then has none.
    #[inline]
    pub fn inherit(&mut self, ends_at: Option<Duration>) {
        self.inherited_deadline = ends_at.map_or(NEVER, nanos);
        self.runs_to_deadline |= matches!(self.stage, Stage::New) && ends_at.is_some();
    }

    /// The time to the deadline, or for ever.
    #[inline]
    pub(super) fn time_left(&self, cx: &mut Context<'_, impl Guards, impl Host>) -> Nanos {
        self.ends_at().map_or(NEVER, |deadline| deadline.saturating_sub(cx.now()))
    }

    /// Notes a call that ended inside the attempt whose failure is fed next.
    pub fn note_inner(&mut self, report: Report, tie: Tie) {
        self.inner.note(report, tie, self.start.idempotent, self.runs_to_deadline);
    }

    /// Whether it is a request that must not be applied twice.
    pub fn is_unsafe(&self) -> bool {
        self.start.request.is_some_and(|request| !request.is_idempotent()) && !self.start.idempotent
    }

    /// What the attempt around this call should hear of it, once it has ended.
    pub fn report(&self) -> Option<Report> {
        let reason = self.reason();
        if reason.is_none() {
            // Also when its answer had come, and was still being judged.
            let may_be_applied = self.cancelled_in_flight
                || self.failure.stop_reason() == Some(Reason::NotIdempotent);
            return (self.is_unsafe() && may_be_applied).then_some(Report::MAY_BE_APPLIED);
        }
        let (kind, hint, inherited) =
            (self.kind, self.failure.hint, self.inherited_deadline < self.own_deadline);
        reason.map(|reason| Report { reason, kind, hint, inherited })
    }

    /// When its time runs out, on the host's clock.
    pub fn deadline(&self) -> Option<Duration> {
        self.ends_at().map(duration)
    }

    /// The last failure, for [`Input::BodyRead`] to revise.
    pub const fn failure(&self) -> Failure {
        self.failure
    }

    /// Why it gave up, if it has.
    pub const fn reason(&self) -> Option<Reason> {
        match self.stage {
            Stage::GivingUp(reason) | Stage::Ended(Ending::GaveUp(reason)) => Some(reason),
            _ => None,
        }
    }

    /// Whether it only passed on an inner call's give-up, which has more to tell than "one
    /// attempt". The error then keeps the inner call's `retry_info`.
    pub const fn only_relays(&self) -> bool {
        self.made == 1 && self.stopped_by_inner
    }

    /// Whether it has finished, and so holds nothing of the guards.
    #[inline]
    pub const fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Ended(_))
    }

    /// The figures for events and for `retry_info`.
    #[inline]
    pub fn info(&self) -> Info {
        let waited = duration(self.delays.waited);
        let (queued, rate) = (duration(self.queueing.total), self.queueing.rate);
        Info { attempts: self.made, waited, retry_after: self.failure.hint, queued, rate }
    }
}
