//! Learns a server's limit from its 429s.
//!
//! A 429 *closes* the limit: calls pause, and then go one at a time, as probes. When a probe is not
//! refused, the rate becomes a little less than what got through since the closures before. From
//! there it grows, slowly at first. Too high a rate costs a few 429s and too low a one costs time
//! without end, so every doubt is settled upwards.

use crate::time::{MILLISECOND, Nanos, SECOND, from_seconds, seconds};

/// Calls a second, until the first 429.
const FIRST_RATE: f64 = 16.0;
/// What each turn adds to that, so that it doubles every 0.4 s.
const FIRST_GROWTH: f64 = 1.75;
/// The share of the measured rate at which calls go on after a closure.
const CUT: f64 = 0.99;
/// The rate grows by this share in a span, and by `ACCELERATION` more for each square of the spans
/// since the last closure.
const GROWTH: f64 = 0.03;
const ACCELERATION: f64 = 0.035;
/// A span is the longest of these turns, these seconds and the recent closures, which show how
/// long the server's window is.
const SPAN_TURNS: f64 = 50.0;
const SHORTEST_SPAN: f64 = 2.5;
const SPAN_DECAY: f64 = 0.97;
/// A closure within this many turns of the last one keeps only this share of what was measured.
const BRIEF: f64 = 4.0;
const BRIEF_MEMORY: f64 = 0.7;
/// The pause before a probe is the longer of these turns and this share of the closure so far.
const PAUSE_TURNS: f64 = 1.4;
const PAUSE_SHARE: f64 = 0.5;
const LONGEST_PAUSE: f64 = 4.0;
/// How far the attempts that do not wait can put off the next turn, in seconds.
const DEBT: f64 = 0.8;
/// The turns that such an attempt uses up if it is refused during a closure.
const CLOSED_COST: f64 = 0.15;
/// After a closure in which no turn was refused, the rate goes up by `UP` if less than `WASTE` of
/// the best got through, and else down by `DOWN`.
const WASTE: f64 = 0.65;
const UP: f64 = 0.02;
const DOWN: f64 = 0.025;
/// It is multiplied by `LEAP` if other attempts still got through `QUIET` seconds into the closure.
const QUIET: f64 = 1.5;
const LEAP: f64 = 1.25;
/// No limit's window is taken to be longer, and no turn is.
const LONGEST_SPAN: f64 = 60.0;
/// Turns that a late timer missed by this much are made up for.
const SLACK: Nanos = 10 * MILLISECOND;
const FASTEST: f64 = 1e15;

#[derive(Clone, Copy, Debug)]
struct Closure {
    since: Nanos,
    /// When the last round of requests was found refused.
    refused: Nanos,
    until: Nanos,
    refused_a_turn: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// It holds nobody back.
    Silent,
    /// The rate is in calls, whatever they cost, and doubles.
    Starting,
    Learnt,
}

/// An attempt that the server refused.
#[derive(Clone, Copy, Debug)]
pub(super) struct Throttle {
    /// Unknown if it took no turn.
    pub(super) sent: Option<Nanos>,
    pub(super) hint: Nanos,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Learner {
    phase: Phase,
    /// Cost a second.
    rate: f64,
    /// What it was after the last closure.
    base: f64,
    /// The most that was measured since a turn was last refused.
    best: f64,
    /// The usual cost of a call.
    unit: f64,
    due: Nanos,
    last_turn: Nanos,
    /// The cost that got through lately, and the seconds that this took, idle time left out.
    through: f64,
    busy: f64,
    last_through: Nanos,
    /// The longest recent closure, in seconds.
    window: f64,
    /// The spans for which calls have gone at the full rate since the last closure.
    age: f64,
    closure: Option<Closure>,
    reopened: Nanos,
    /// How long a 429 takes to come.
    round_trip: Nanos,
    /// How many of a fleet's calls each of this process's stands for.
    pub(super) weight: f64,
}

impl Learner {
    pub(super) const SILENT: Self = Self {
        phase: Phase::Silent,
        rate: FASTEST,
        base: 0.0,
        best: 0.0,
        unit: 0.0,
        due: 0,
        last_turn: 0,
        through: 0.0,
        busy: 0.0,
        last_through: 0,
        window: 0.0,
        age: 0.0,
        closure: None,
        reopened: 0,
        round_trip: 0,
        weight: 1.0,
    };
    pub(super) const STARTING: Self =
        Self { phase: Phase::Starting, rate: FIRST_RATE, ..Self::SILENT };

    pub(super) fn rate(&self) -> Option<f64> {
        (self.phase == Phase::Learnt && self.rate < FASTEST).then_some(self.rate)
    }

    pub(super) fn paused_until(&self) -> Nanos {
        self.closure.map_or(0, |closure| closure.until)
    }

    /// For how long every request has been refused.
    pub(super) fn shut_for(&self) -> Nanos {
        let since = |closure: Closure| closure.since.max(self.last_through);
        self.closure.map_or(0, |closure| closure.refused.saturating_sub(since(closure)))
    }

    #[inline]
    pub(super) fn ready_at(&self) -> Nanos {
        match self.closure {
            None => self.due,
            // A success may take minutes, but a 429 comes at once.
            Some(closure) if self.last_turn > closure.refused => {
                let answered = self.last_turn + self.round_trip * 3 / 2 + MILLISECOND;
                closure.until.max(answered).max(self.due)
            }
            Some(closure) => closure.until.max(self.due),
        }
    }

    /// A call goes, that could have gone at `ready`.
    #[inline]
    pub(super) fn take(&mut self, cost: f64, ready: Nanos, has_waited: bool, now: Nanos) {
        if let Some(closure) = self.closure.filter(|closure| self.last_turn > closure.refused) {
            self.reopen(closure);
        }
        self.count(cost, ready, now);
        self.last_turn = now;
        if self.phase != Phase::Silent {
            self.spend(cost, has_waited, now);
        }
    }

    /// An attempt that took no turn has ended, and uses one up.
    pub(super) fn use_up(&mut self, got_through: bool, now: Nanos) {
        if got_through {
            (self.through, self.last_through) = (self.through + 1.0, now);
        }
        if self.closure.is_none() {
            self.count(0.0, self.due, now);
            self.last_turn = now;
        }
        let cost = if got_through || self.closure.is_none() { 1.0 } else { CLOSED_COST };
        self.spend(cost, false, now);
        self.due = self.due.min(now + from_seconds(DEBT));
    }

    #[inline]
    fn count(&mut self, cost: f64, ready: Nanos, now: Nanos) {
        self.busy += seconds(now.min(ready + SLACK).saturating_sub(self.last_turn));
        self.through += cost * self.weight;
        if cost > 0.0 {
            self.unit += (cost - self.unit) * if self.unit > 0.0 { 0.1 } else { 1.0 };
        }
        self.forget_beyond(2.0 * LONGEST_SPAN);
    }

    #[inline]
    fn forget_beyond(&mut self, memory: f64) {
        if self.busy > memory {
            (self.through, self.busy) = (self.through * memory / self.busy, memory);
        }
    }

    fn spend(&mut self, cost: f64, has_waited: bool, now: Nanos) {
        let is_starting = self.phase == Phase::Starting;
        let length = (if is_starting { 1.0 } else { cost } / self.rate).min(LONGEST_SPAN);
        // A rate that holds nobody back has not been put to the test.
        let is_tested = self.closure.is_none() && (has_waited || now <= self.due + SLACK);
        self.due = self.due.max(now.saturating_sub(SLACK)) + from_seconds(length);
        if is_tested && is_starting {
            self.rate += FIRST_GROWTH;
        } else if is_tested {
            let step = length * self.weight / self.span();
            self.age += step;
            let growth = step * (GROWTH + ACCELERATION * self.age * self.age);
            self.rate =
                (self.rate * (1.0 + growth.min(length * self.weight * FIRST_GROWTH))).min(FASTEST);
        }
    }

    fn span(&self) -> f64 {
        (SPAN_TURNS * self.unit / self.rate).max(self.window).clamp(SHORTEST_SPAN, LONGEST_SPAN)
    }

    /// What got through in a second, if `more` seconds have passed in vain.
    fn measured(&self, more: f64) -> f64 {
        (self.through.max(self.unit) / (self.busy + more).max(1e-3)).max(self.unit / LONGEST_SPAN)
    }

    /// Gives whether the attempt was a probe.
    pub(super) fn refused(&mut self, cost: f64, throttle: Throttle, now: Nanos) -> bool {
        if self.unit == 0.0 {
            (self.unit, self.last_turn) = (1.0, now);
        }
        if self.phase == Phase::Starting {
            self.rate *= self.unit;
        }
        self.phase = Phase::Learnt;
        if let Some(sent) = throttle.sent {
            self.through = (self.through - cost * self.weight).max(0.0);
            self.round_trip = now.saturating_sub(sent).min(2 * SECOND);
        }
        let sent = throttle.sent;
        let was_probe = self.closure.is_some_and(|it| sent.is_some_and(|sent| sent > it.refused));
        // All that were sent before the first 429 came back are one round, and count once.
        let closes = self.closure.is_none() && sent.is_none_or(|sent| sent >= self.reopened);
        if was_probe || closes {
            let since = self.closure.map_or(now, |closure| closure.since);
            let age = seconds(now.saturating_sub(since.max(self.last_through)));
            // A pause counts as time in which little got through, so it must not grow by that alone.
            let turn = self.unit / self.measured(0.0).max(self.base);
            let longest = LONGEST_PAUSE.max(age / 16.0).min(LONGEST_SPAN);
            let pause = (PAUSE_TURNS * turn).max(PAUSE_SHARE * age).min(longest);
            self.closure = Some(Closure {
                since,
                refused: now,
                until: now + from_seconds(pause),
                refused_a_turn: sent.is_some(),
            });
        }
        // `Retry-After` cannot say less than one second, so that tells nothing of the other calls.
        if let Some(closure) = self.closure.as_mut().filter(|_| throttle.hint != SECOND) {
            closure.until = closure.until.max(now + throttle.hint);
        }
        was_probe
    }

    /// The attempt that was sent at `sent` was not refused.
    #[inline]
    pub(super) fn admitted(&mut self, sent: Nanos) {
        if let Some(closure) = self.closure.filter(|closure| sent > closure.refused) {
            self.reopen(closure);
        }
    }

    /// The server has named its rate, so there is no need to feel the way up to it.
    pub(super) fn expect(&mut self, rate: f64) {
        if self.phase == Phase::Starting {
            self.rate = self.rate.max(rate / self.unit.max(1.0));
        }
    }

    /// When it last set its rate after a closure, and whether it is in one.
    pub(super) fn last_cut(&self) -> (Nanos, bool) {
        (self.reopened, self.closure.is_some())
    }

    /// Takes the rate that another process of its fleet has learnt.
    pub(super) fn adopt(&mut self, rate: f64, is_cut: bool, now: Nanos) {
        (self.phase, self.rate) = (Phase::Learnt, rate);
        if is_cut {
            (self.reopened, self.age) = (now, 0.0);
            self.forget_beyond(self.span());
        }
    }

    fn reopen(&mut self, closure: Closure) {
        let lasted = seconds(self.last_turn.saturating_sub(closure.since));
        self.window = (self.window * SPAN_DECAY).max(lasted).min(LONGEST_SPAN);
        // Refused again at once: the older measure was of a burst, or of a limit that has changed.
        if seconds(closure.since.saturating_sub(self.reopened)) * self.rate < BRIEF * self.unit {
            self.forget_beyond((self.busy * BRIEF_MEMORY).max(self.window * 4.0));
        }
        let mut measured = self.measured(0.0);
        // The limit has been raised, and most of what was measured is from before that.
        if self.base > 0.0 && closure.refused_a_turn && lasted < 0.1 * self.span() {
            measured = measured.max(self.rate / 2.0);
            self.through = measured * self.busy;
        }
        if closure.refused_a_turn || self.base == 0.0 {
            (self.rate, self.best) = (CUT * measured, measured);
        } else {
            // A pace expects first attempts to be refused: that is how their workers come to wait.
            // Longer waits between them mean fewer 429s, for as long as enough gets through.
            self.best = self.best.max(measured);
            let step = if measured < WASTE * self.best { UP } else { -DOWN };
            self.rate = measured.max(self.base * (1.0 + step));
            // The other attempts kept the line from its probe, and got through: there is more room.
            if self.last_through > closure.since + from_seconds(QUIET.max(self.window / 2.0)) {
                self.rate *= LEAP;
            }
        }
        // A pace begins at a 429, so of a quick server it has missed all that got through before.
        if self.base == 0.0 && !closure.refused_a_turn && self.through < BRIEF * self.unit {
            self.phase = Phase::Starting;
        }
        self.base = self.rate;
        self.forget_beyond(self.span());
        self.due = self.due.max(self.last_turn + from_seconds(self.unit / self.rate));
        (self.closure, self.reopened, self.age) = (None, self.last_turn, 0.0);
    }
}
