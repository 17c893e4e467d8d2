//! One attempt's turns at all of its rate limits, or at its pace.

use core::time::Duration;

use super::line::{Line, Waiter};
use super::permit::Stop;
use super::rate_limit::{Advice, Ended};
use super::{Guards, MOST_RATE_LIMITS, RateLimitState};
use crate::errors::Reason;
use crate::time::{Nanos, duration};

/// The guards with a line are numbered: the rate limits, then these.
const PACE: usize = MOST_RATE_LIMITS;
pub(super) const BULKHEAD: usize = PACE + 1;

/// The turn that an attempt took.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(super) sent: Nanos,
    pub(super) is_pace: bool,
}

/// A throttled call's claim on the pace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pacing {
    /// When it got its last 429.
    pub(crate) throttled: Nanos,
    /// When it first asked for a turn.
    pub(crate) since: Nanos,
    pub(crate) patience: Nanos,
}

fn with_limit<R>(
    guards: &mut impl Guards,
    (index, now): (usize, Nanos),
    update: impl FnOnce(&mut RateLimitState, &mut dyn Line, f64) -> R,
) -> Option<R> {
    if index == PACE {
        return guards.pace(false, duration(now), |pace, line| update(pace, line, 1.0));
    }
    let cost = guards.cost(index);
    guards.rate_limit(index, |limit, line| update(limit, line, cost))
}

#[inline]
pub(super) fn count(guards: &impl Guards) -> usize {
    guards.rate_limits().min(MOST_RATE_LIMITS)
}

impl Waiter {
    /// Why it gives up, when its time has run out.
    pub(crate) const fn reason(&self) -> Reason {
        match self.lines {
            0 => Reason::Deadline,
            lines if lines & 1 << BULKHEAD != 0 => Reason::BulkheadFull,
            _ => Reason::RateLimited,
        }
    }

    /// Notes where `answer` from guard `index` has put it. It keeps its places in the lines that it
    /// `passed`, so that a heavy call is not starved, and gives up the others.
    #[inline]
    pub(super) fn heed<T>(
        &mut self,
        guards: &mut impl Guards,
        (index, passed): (usize, u16),
        answer: Result<T, Stop>,
        now: Nanos,
    ) -> Result<T, Stop> {
        if let Err(Stop::Wait(_)) = answer {
            self.lines |= 1 << index;
            self.leave_lines(guards, !(passed | 1 << index), now);
        }
        answer
    }

    /// Passes if every rate limit has a turn for it, and takes none of them.
    pub(super) fn ask_limits(&mut self, guards: &mut impl Guards, now: Nanos) -> Result<(), Stop> {
        let mut lengths = [0.0; MOST_RATE_LIMITS];
        let lengths = lengths.get_mut(..count(guards)).unwrap_or_default();
        for (index, length) in lengths.iter_mut().enumerate() {
            *length =
                with_limit(guards, (index, now), |it, _, cost| it.length(cost)).unwrap_or(0.0);
        }
        // The slowest comes first, so a call that waits for it holds up no faster limit's line.
        let mut passed = 0;
        loop {
            let left = lengths.iter().enumerate().filter(|(index, _)| passed & 1 << index == 0);
            let slowest = left.reduce(|best, next| if next.1 > best.1 { next } else { best });
            let Some((index, _)) = slowest else { return Ok(()) };
            let answer =
                with_limit(guards, (index, now), |it, line, cost| it.ask(line, self, cost, now));
            self.heed(guards, (index, passed), answer.unwrap_or(Ok(())), now)?;
            passed |= 1 << index;
        }
    }

    /// Takes the turns that it was just offered. If another thread was quicker, it asks again.
    pub(super) fn take_turns(&self, guards: &mut impl Guards, now: Nanos) -> Result<Turn, Stop> {
        let has_waited = self.has_waited();
        for index in 0..count(guards) {
            let taken =
                with_limit(guards, (index, now), |it, _, cost| it.take(cost, has_waited, now));
            if taken == Some(false) {
                Turn { sent: now, is_pace: false }.record_up_to(index, guards, Ended::UNSENT, now);
                return Err(Stop::Again);
            }
        }
        Ok(Turn { sent: now, is_pace: false })
    }

    /// Asks and takes in one step, for a call whose only line is that of one rate limit.
    #[inline]
    pub(super) fn take_only_turn(
        &mut self,
        guards: &mut impl Guards,
        now: Nanos,
    ) -> Result<Turn, Stop> {
        let answer = with_limit(guards, (0, now), |limit, line, cost| {
            limit.ask(line, self, cost, now).map(|()| limit.force(cost, self.has_waited(), now))
        });
        self.heed(guards, (0, 0), answer.unwrap_or(Ok(())), now)?;
        Ok(Turn { sent: now, is_pace: false })
    }

    /// Takes a turn of the pace. `None` sends the call on to ordinary retries.
    pub(crate) fn take_pace(
        &mut self,
        guards: &mut impl Guards,
        pacing: Pacing,
        now: Nanos,
    ) -> Result<Option<Turn>, Stop> {
        let answer = with_limit(guards, (PACE, now), |pace, line, cost| {
            match pace.advise(line, pacing, now) {
                Advice::Go => {}
                Advice::Leave => return Ok(None),
                Advice::Wait(left) => match pace.ask(line, self, cost, now) {
                    Ok(()) => {}
                    Err(Stop::Wait(Some(wait))) => {
                        return Err(Stop::Wait(Some(wait.min(left.unwrap_or(wait)))));
                    }
                    Err(Stop::Refused(_)) => return Ok(None),
                    Err(stop) => return Err(stop),
                },
            }
            pace.force(cost, self.has_waited(), now);
            pace.crowd.use_pass();
            Ok(Some(Turn { sent: now, is_pace: true }))
        });
        let turn = self.heed(guards, (PACE, 0), answer.unwrap_or(Ok(None)), now)?;
        self.leave(guards, now);
        Ok(turn)
    }

    /// Leaves every line.
    #[inline]
    pub(crate) fn leave(&mut self, guards: &mut impl Guards, now: Nanos) {
        if self.lines != 0 {
            self.leave_lines(guards, u16::MAX, now);
        }
    }

    fn leave_lines(&mut self, guards: &mut impl Guards, which: u16, now: Nanos) {
        let leaving = self.lines & which;
        self.lines &= !which;
        for index in (0..BULKHEAD).filter(|index| leaving & 1 << index != 0) {
            with_limit(guards, (index, now), |limit, line, cost| {
                if limit.queue.leave(line, self, cost) {
                    limit.queue.wake_front(line);
                }
            });
        }
        if leaving & 1 << BULKHEAD != 0 {
            guards.bulkhead_line(|bulkhead, line| bulkhead.leave_line(line, self));
        }
    }
}

impl Ended {
    pub(crate) const UNSENT: Self = Self { succeeded: false, throttled: None, longest_pause: 0 };
}

impl Turn {
    pub(crate) const fn sent(self) -> Nanos {
        self.sent
    }

    /// Gives whether the attempt was a probe that failed.
    #[inline]
    pub(crate) fn record(self, guards: &mut impl Guards, ended: Ended, now: Nanos) -> bool {
        self.record_up_to(if self.is_pace { PACE + 1 } else { count(guards) }, guards, ended, now)
    }

    #[inline]
    fn record_up_to(self, end: usize, guards: &mut impl Guards, ended: Ended, now: Nanos) -> bool {
        let quotas = guards.quotas().filter(|_| !self.is_pace).copied();
        let mut was_probe = false;
        for index in (if self.is_pace { PACE } else { 0 })..end {
            with_limit(guards, (index, now), |limit, line, cost| {
                was_probe |= limit.record(line, (cost, self.sent), (ended, quotas.as_ref()), now);
            });
        }
        was_probe
    }
}

/// Tells the pace of an attempt that took no turn. A 429 starts one.
pub(crate) fn record_unpaced(guards: &mut impl Guards, ended: Ended, now: Duration) {
    let at = crate::time::nanos(now);
    guards.pace(ended.throttled.is_some(), now, |pace, line| pace.record_unpaced(line, ended, at));
}

/// The lowest rate that any of a call's limits admits, in calls like this one a second.
pub(crate) fn rate(guards: &mut impl Guards, now: Nanos) -> Option<f64> {
    let indexes = match count(guards) {
        0 => PACE..PACE + 1,
        count => 0..count,
    };
    let lengths =
        indexes.filter_map(|at| with_limit(guards, (at, now), |it, _, cost| it.length(cost)));
    Some(1.0 / lengths.fold(0.0, f64::max)).filter(|rate| rate.is_finite())
}
