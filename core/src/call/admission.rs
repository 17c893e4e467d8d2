//! What an attempt asks of the guards, in their fixed order: deadline, pace or budget, breaker,
//! rate limits, bulkhead.

use super::Host;
use super::state::{Call, Context, Flight, Stage};
use crate::errors::{Failure, Kind, Outcome, Reason};
use crate::guards::budget::{Answer, Charge};
use crate::guards::line::Waiter;
use crate::guards::permit::Stop;
use crate::guards::rate_limit::Ended;
use crate::guards::turns::{self, Pacing, Turn};
use crate::guards::{Guards, Permit, Refusal};
use crate::observe::{Count, Event, Level};
use crate::time::{MILLISECOND, Nanos, duration};

/// A longer wait before the last ask would save more calls, and hold up the callers of all.
const LAST_WAIT: Nanos = 500 * MILLISECOND;

/// A call's waits in line.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Queueing {
    waiter: Waiter,
    /// What the waiting attempt owes the budget, once that has let it by.
    charge: Option<Charge>,
    /// When the call got its last 429.
    throttled: Option<Nanos>,
    /// When it first asked the pace for a turn.
    paced_since: Option<Nanos>,
    has_left_pace: bool,
    has_spent_patience: bool,
    /// Its last attempt was spent on finding the limit still shut, so the next is another call's.
    has_probed: bool,
    pub(super) total: Nanos,
    pub(super) rate: Option<f64>,
}

impl Call {
    /// Asks for the next attempt: the first, a retry whose sleep is over, or one that is in line.
    #[inline]
    pub(super) fn admit(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) {
        let is_retry = self.made > 0;
        let is_timed = is_retry || cx.guards.has_breaker() || cx.guards.rate_limits() > 0;
        if !is_timed && !self.queueing.waiter.has_waited() {
            // A free slot costs no clock read.
            let (waiter, changed) = (&mut Waiter::default(), &mut self.news.circuit);
            if let Ok(permit) = Permit::ask(cx.guards, Charge::First, waiter, 0, changed) {
                return self.board(permit);
            }
        }
        self.admit_in_turn(cx);
    }

    fn admit_in_turn(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) {
        let (is_retry, left) = (self.made > 0, self.time_left(cx));
        let waiter = &mut self.queueing.waiter;
        // A first attempt is made even with no time left, so that there is a real error to give.
        if left == 0 && (is_retry || waiter.has_waited()) {
            let reason = waiter.reason();
            return self.give_up(reason, cx);
        }
        (waiter.is_ahead, waiter.patience) = (is_retry && !self.queueing.has_probed, left);
        let is_free = is_retry && !cx.guards.has_bulkhead() && cx.guards.rate_limits() == 0;
        let now = if is_free { cx.guards_now() } else { cx.now() };
        match self.ask_guards(now, cx) {
            Ok(Some(permit)) => {
                self.queueing.charge = None;
                let has_waited = self.queueing.waiter.has_waited();
                if let Some(wait) = has_waited.then(|| self.stop_queueing(cx)).flatten() {
                    self.news.pace = Some((Event::Queued(duration(wait)), Level::Debug));
                }
                if is_retry {
                    cx.host.count(Count::Retries, 1);
                }
                self.board(permit);
            }
            Ok(None) => {}
            Err(Stop::Refused(Refusal { reason, retry_after })) => {
                if !is_retry {
                    self.failure.hint = retry_after;
                }
                self.give_up(reason, cx);
            }
            Err(stop) => {
                let timer = if let Stop::Wait(timer) = stop { timer } else { Some(0) };
                let timer = Some(timer.unwrap_or(left).min(left)).filter(|&it| it != Nanos::MAX);
                self.stage = Stage::Parked { timer };
            }
        }
    }

    /// `None` if the budget has made the call sleep or give up.
    fn ask_guards(
        &mut self,
        now: Nanos,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) -> Result<Option<Permit>, Stop> {
        let mut turn = None;
        if self.queueing.charge.is_none() {
            turn = self.take_pace(now, cx)?;
            // Turns hold a throttled call back, so the budget need not.
            let has_turns = turn.is_some() || cx.guards.rate_limits() > 0;
            let is_free = self.made == 0 || (self.failure.throttled && has_turns);
            self.queueing.charge = if is_free { Some(Charge::First) } else { self.ask_budget(cx) };
        }
        let Some(charge) = self.queueing.charge else { return Ok(None) };
        let waiter = &mut self.queueing.waiter;
        let mut permit = Permit::ask(cx.guards, charge, waiter, now, &mut self.news.circuit)?;
        permit.turn = permit.turn.or(turn);
        Ok(Some(permit))
    }

    fn take_pace(
        &mut self,
        now: Nanos,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) -> Result<Option<Turn>, Stop> {
        let queueing = &mut self.queueing;
        let is_paced = self.failure.throttled && !queueing.has_left_pace;
        let throttled = queueing.throttled.filter(|_| is_paced && cx.guards.rate_limits() == 0);
        let Some(throttled) = throttled else { return Ok(None) };
        // All that stand in a pace's line are retries.
        queueing.waiter.is_ahead = true;
        let since = *queueing.paced_since.get_or_insert(now);
        let pacing = Pacing { throttled, since, patience: cx.settings.max_retry_after };
        let turn = queueing.waiter.take_pace(cx.guards, pacing, now)?;
        if turn.is_none() {
            queueing.has_left_pace = true;
            self.stop_queueing(cx);
        }
        Ok(turn)
    }

    /// What the retry owes the budget, unless the call must wait for it or give up.
    fn ask_budget(&mut self, cx: &mut Context<'_, impl Guards, impl Host>) -> Option<Charge> {
        let now = cx.guards_now();
        match cx.guards.budget(duration(now), |budget| budget.ask(now)) {
            None => Some(Charge::Retry),
            Some(Answer::Send(charge)) => Some(charge),
            Some(Answer::Probe { begins_spell }) => {
                self.news.dry_spell = begins_spell;
                Some(Charge::Retry)
            }
            Some(Answer::Dry { window }) => {
                let patience = self.delays.patience(cx.settings);
                let mut wait = self.delays.within(cx.settings, window, || cx.host.seed());
                let is_spent = patience == 0 || self.queueing.has_spent_patience;
                if wait > patience {
                    // One last ask, for the outage may be in its last second.
                    self.queueing.has_spent_patience = true;
                    wait =
                        self.delays.within(cx.settings, patience.min(LAST_WAIT), || cx.host.seed());
                }
                if is_spent || wait >= self.time_left(cx) {
                    self.give_up(Reason::Budget, cx);
                } else {
                    self.sleep(wait);
                }
                None
            }
        }
    }

    /// Leaves every line, and gives how long the attempt stood in them.
    pub(super) fn stop_queueing(
        &mut self,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) -> Option<Nanos> {
        let queueing = &mut self.queueing;
        if let Some(charge) = queueing.charge.take() {
            let now = cx.guards_now();
            Permit::charged(charge).settle_noting(cx.guards, Outcome::Neutral, now, &mut None);
        }
        let mut waiter = core::mem::take(&mut queueing.waiter);
        let now = waiter.has_waited().then(|| cx.now())?;
        waiter.leave(cx.guards, now);
        let wait = now.saturating_sub(waiter.since);
        queueing.total = queueing.total.saturating_add(wait);
        queueing.rate = turns::rate(cx.guards, now);
        cx.host.count(Count::Queued, wait);
        Some(wait)
    }

    /// The call gives up.
    pub(super) fn lose(&mut self, reason: Reason, cx: &mut Context<'_, impl Guards, impl Host>) {
        self.stop_queueing(cx);
        let was_patient = matches!(reason, Reason::Attempts | Reason::Budget) && self.made > 1;
        if was_patient && self.failure.throttled && cx.guards.rate_limits() == 0 {
            let now = duration(cx.guards_now());
            if cx.guards.pace(false, now, |pace, _| pace.lose_call()) == Some(true) {
                self.news.pace = Some((Event::Throttled, Level::Warning));
            }
        }
    }

    #[inline]
    pub(super) fn board(&mut self, permit: Permit) {
        self.made = self.made.saturating_add(1);
        if self.flights[0].is_some() {
            self.change_seats();
        }
        self.flights[0] = Some(Flight { attempt: self.made, permit });
        self.stage = Stage::Admitted;
    }

    /// Whether `attempt` is in flight. If so, it now has the first seat.
    #[inline]
    pub(super) fn bring_forward(&mut self, attempt: u32) -> bool {
        let holds = |seat: &Option<Flight>| seat.as_ref().is_some_and(|it| it.attempt == attempt);
        holds(&self.flights[0]) || {
            self.change_seats();
            holds(&self.flights[0])
        }
    }

    #[cold]
    fn change_seats(&mut self) {
        self.flights.swap(0, 1);
    }

    /// Tells the rate limits or the pace how the attempt in the first seat has ended.
    #[inline]
    pub(super) fn end_turn(
        &mut self,
        failure: Option<&Failure>,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        let turn = self.flights[0].as_mut().and_then(|Flight { permit, .. }| {
            permit.timed_out = failure.unwrap_or(&self.failure).timed_out;
            permit.turn.take()
        });
        let throttled = failure.filter(|it| it.throttled && it.kind != Kind::Permanent);
        if turn.is_some() || throttled.is_some() || cx.guards.budget_is_low() {
            self.record_turn(turn, failure, throttled, cx);
        }
    }

    #[inline(never)]
    fn record_turn(
        &mut self,
        turn: Option<Turn>,
        failure: Option<&Failure>,
        throttled: Option<&Failure>,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        let ended = Ended {
            succeeded: failure.is_none_or(|failure| failure.kind == Kind::Pending),
            throttled: throttled.map(|failure| failure.hint.map_or(0, crate::time::nanos)),
            longest_pause: cx.settings.max_retry_after,
        };
        let now = match turn {
            Some(turn) if throttled.is_none() && cx.guards.quotas().is_none() => turn.sent(),
            Some(_) => cx.now(),
            None => cx.guards_now(),
        };
        let queueing = &mut self.queueing;
        if throttled.is_some() {
            queueing.throttled = Some(now);
        }
        queueing.has_probed = turn.is_some_and(|turn| turn.record(cx.guards, ended, now));
        if turn.is_none() && (ended.succeeded || throttled.is_some()) {
            turns::record_unpaced(cx.guards, ended, duration(now));
        }
    }

    /// Gives back what `attempt` holds, and records how it ended.
    #[inline]
    pub(super) fn land(
        &mut self,
        attempt: u32,
        outcome: Outcome,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        if self.bring_forward(attempt) {
            self.vacate(0, outcome, cx);
        }
    }

    #[inline]
    fn vacate(
        &mut self,
        seat: usize,
        outcome: Outcome,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        if let Some(Flight { permit, .. }) = &self.flights[seat] {
            let now = if permit.needs_clock(cx.guards, outcome) { cx.guards_now() } else { 0 };
            permit.settle_noting(cx.guards, outcome, now, &mut self.news.circuit);
            self.flights[seat] = None;
        }
    }

    #[inline]
    pub(super) fn land_all(
        &mut self,
        outcome: Outcome,
        cx: &mut Context<'_, impl Guards, impl Host>,
    ) {
        for seat in 0..self.flights.len() {
            self.vacate(seat, outcome, cx);
        }
    }
}
