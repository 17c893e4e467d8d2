//! A rate limit's side of an exchange. Its note holds the learnt rate, how often that was cut,
//! and a server's pause.

use core::ops::Range;

use super::division::Division;
use super::member::{BEAT, Role};
use super::wire::{Note, Report, View};
use crate::guards::RateLimitState;
use crate::guards::share::Share;
use crate::time::{MILLISECOND, Nanos, from_millis, seconds, to_millis};

/// The time between the exchanges of a process that is sending. A call needs no booking if an
/// equal share gives a turn in this time, and one booking is for no more than this time's turns.
const ROUND: Nanos = 250 * MILLISECOND;
/// A member wants this much more than it uses and than would empty its line in `DRAIN`.
const MARGIN: f64 = 1.1;
const DRAIN: Nanos = 2 * ROUND;
/// If the line has not shrunk for that long, its callers may each be making one call after
/// another, and want any number of turns. It then wants this many times as much.
const APPETITE: f64 = 8.0;
/// Use is averaged over at least this many turns of an equal part, so one call is no rush.
const MEMORY_TURNS: f64 = 4.0;
/// If the quota is spoken for this far ahead, in milliseconds, every turn must be booked.
const OVERDRAWN: f64 = 1000.0;
/// Turns that a late timer missed by this much are made up for.
const LATENESS: Nanos = 20 * MILLISECOND;
/// A learnt rate that has grown by less is not worth a note.
const NOTABLE_GROWTH: f64 = 1.005;
/// What one round of 429s leaves of the fleet's rate.
const CUT: Range<f64> = 0.85..0.96;
const ENDLESS: f64 = 1e18;

/// The [`Role`] of a rate limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    division: Division,
    /// The seconds that a unit of cost takes under the fleet's lowest stated quota.
    strictest: f64,
    note: Note,
    version: f64,
    /// The last of this process's own cuts that the note has dealt with.
    cut_at: Nanos,
    reported: Nanos,
    is_sending: bool,
    want: f64,
    /// When it last found its line empty or shrinking, and how long the line was last.
    eased: Nanos,
    waiting: f64,
    /// The cost that it sent in a round, lately.
    pace: f64,
    /// That of the last call that needed a booking.
    cost: f64,
    /// The cost that the command in flight books.
    booking: f64,
    booking_ends: Nanos,
    /// The ledger should hear from it again at once.
    has_more: bool,
    is_alone: bool,
    is_overdrawn: bool,
}

impl Quota {
    /// The fleet's cost a second.
    fn rate(&self, guard: &RateLimitState) -> Option<f64> {
        let strictest = (self.strictest > 0.0).then(|| 1.0 / self.strictest);
        [guard.rate(), strictest].into_iter().flatten().reduce(f64::min)
    }

    /// Gives the guard's calls what they go by.
    fn apply(&self, guard: &mut RateLimitState, now: Nanos) {
        let (whole, part) = (self.rate(guard), self.division.part());
        let rate = whole.map_or(ENDLESS, |whole| whole * part);
        let small = match whole {
            _ if self.is_alone => ENDLESS,
            _ if self.is_overdrawn || self.division.processes() == 0.0 => 0.0,
            Some(whole) => whole * seconds(ROUND) / self.division.processes(),
            None => ENDLESS,
        };
        let depth = ((guard.survey().burst - 1.0) * part).max(rate * seconds(LATENESS));
        let share = guard.share();
        share.fill(now);
        *share = Share { rate, depth, small, ..*share };
        guard.stand_for(1.0 / part);
    }

    fn measure_want(&mut self, guard: &mut RateLimitState, now: Nanos) {
        let (waiting, rate) = (guard.survey().waiting, self.rate(guard));
        let share = guard.share();
        self.cost = share.need.map_or(self.cost, |need| need.cost);
        let turn = rate.map_or(0.0, |rate| self.cost * self.division.processes() / rate);
        let memory = (MEMORY_TURNS * turn).max(seconds(ROUND));

        let elapsed = seconds(now - self.reported.min(now)).max(1e-3);
        let spent = core::mem::take(&mut share.spent);
        self.pace += (elapsed / memory).min(1.0) * (spent * seconds(ROUND) / elapsed - self.pace);
        (self.reported, self.is_sending) = (now, self.pace >= 0.5 || waiting > 0.0);
        if waiting == 0.0 || waiting < 0.75 * self.waiting || share.level_at(now) > 0.0 {
            self.eased = now;
        }
        self.waiting = waiting;

        let drain = memory.max(seconds(DRAIN));
        let appetite = if seconds(now - self.eased.min(now)) >= drain { APPETITE } else { MARGIN };
        self.want = match rate {
            Some(rate) => (self.pace / seconds(ROUND) + waiting / drain) / rate * appetite,
            None if self.is_sending => ENDLESS,
            None => 0.0,
        };
    }

    /// A new note, if this process knows more than the fleet's.
    fn news(&self, guard: &mut RateLimitState, now: Nanos) -> Option<Note> {
        let survey = guard.survey();
        let Share { paused_until: fleet_pause, hinted_until, .. } = *guard.share();
        let Note { first: known, second: cuts, .. } = self.note;
        let (first, second) = match survey.learnt {
            // One process measures only its own part, and may have seen few calls.
            Some(rate) if survey.cut_at != self.cut_at => {
                let before = [Some(known).filter(|it| *it > 0.0), survey.stated];
                let cut = |before: f64| rate.max(before * CUT.start).min(before * CUT.end);
                (before.into_iter().flatten().reduce(f64::min).map_or(rate, cut), cuts + 1.0)
            }
            Some(rate) if rate > known * NOTABLE_GROWTH && !survey.is_closed => (rate, cuts),
            _ => (known, cuts),
        };
        let has_pause = hinted_until > fleet_pause.max(now) + ROUND;
        let pause = if has_pause { hinted_until } else { fleet_pause };
        let note = Note { first, second, hold: to_millis(pause.saturating_sub(now)) };
        (has_pause || (first, second) != (known, cuts)).then_some(note)
    }

    fn follow(&mut self, guard: &mut RateLimitState, view: &View, now: Nanos) {
        let Note { first: rate, second: cuts, hold } = view.note;
        let is_cut = cuts != self.note.second;
        let survey = guard.survey();
        let is_own_cut_untold = survey.cut_at != self.cut_at;
        let is_higher = survey.learnt.is_none_or(|own| rate > own && !is_own_cut_untold);
        if rate > 0.0 && (is_cut || is_higher) {
            guard.adopt(rate, is_cut, now);
            self.cut_at = guard.survey().cut_at;
        }
        (self.note, self.version) = (view.note, view.version);
        if hold > 0.0 {
            guard.share().paused_until = now + from_millis(hold);
        }
    }

    fn take_booking(&mut self, share: &mut Share, report: &Report, view: &View, now: Nanos) {
        share.need = None;
        let start = now + from_millis(view.start.max(0.0));
        share.from = if start > now { start } else { 0 };
        if view.start <= report.horizon {
            // Calls that stopped waiting for the answer have used some of it.
            let used = share.unpaid.min(self.booking);
            (share.booked, share.unpaid) = (self.booking - used, share.unpaid - used);
            self.booking_ends = start + from_millis(report.booked).min(ROUND) + ROUND;
        }
    }
}

impl Role for Quota {
    type Guard = RateLimitState;
    const SUFFIX: &str = ":rate_limit";

    fn join(&mut self, guard: &mut RateLimitState, now: Nanos) {
        *guard.share() = Share { paused_until: guard.share().paused_until, ..Share::default() };
        (self.reported, self.eased, self.cut_at) = (now, now, guard.survey().cut_at);
        self.apply(guard, now);
    }

    fn due(&self, guard: &RateLimitState, last: Nanos) -> Option<Nanos> {
        let is_urgent = self.has_more || guard.needs_store();
        if is_urgent { Some(last) } else { self.is_sending.then_some(last + ROUND) }
    }

    fn report(&mut self, guard: &mut RateLimitState, now: Nanos) -> Report {
        self.measure_want(guard, now);
        let (survey, fair) = (guard.survey(), self.division.fair());
        let (is_hungry, claim) = (self.want > fair, self.division.claim(self.want));
        self.division.lower_to(claim);
        self.apply(guard, now);

        let length = self.rate(guard).map_or(0.0, |rate| 1e3 / (rate * self.division.whole()));
        let note = self.news(guard, now).map(|note| (note, self.version));
        let share = guard.share();
        // A call that waits for another of its limits keeps the turn that it has here.
        if now >= self.booking_ends && survey.waiting == 0.0 {
            share.booked = 0.0;
        }
        self.booking = share.need.filter(|_| !self.is_alone).map_or(0.0, |need| {
            let most = if length > 0.0 { fair * to_millis(ROUND) / length } else { 0.0 };
            let calls = (self.pace.max(survey.waiting).min(most) / need.cost) as u64;
            need.cost * calls.max(1) as f64
        });
        let unpaid = core::mem::take(&mut share.unpaid);
        Report {
            terms: survey.stated.map_or(0.0, |rate| 1.0 / rate),
            want: if is_hungry { 0.0 } else { self.want },
            is_hungry,
            claim,
            paid: if self.is_alone { 0.0 } else { unpaid * length },
            booked: self.booking * length,
            horizon: share.need.map_or(0.0, |need| to_millis(need.patience)),
            burst: (survey.burst - self.cost.max(1.0)).max(0.0) * length,
            note,
        }
    }

    fn hear(&mut self, guard: &mut RateLimitState, report: &Report, view: &View, now: Nanos) {
        let is_first = self.division.processes() == 0.0;
        if self.is_alone {
            // What went while the store was lost lies too far back to hold anybody up.
            guard.share().unpaid = 0.0;
        }
        self.division.hear(view, now);
        (self.strictest, self.is_alone) = (view.terms.1, false);
        self.is_overdrawn = view.start > OVERDRAWN;
        self.follow(guard, view, now);
        if self.booking > 0.0 {
            self.take_booking(guard.share(), report, view, now);
        }
        self.apply(guard, now);

        let share = guard.share();
        share.need = share.need.filter(|need| need.cost > share.small);
        // Others wait for what it should give up, and for a cut or a pause that came second.
        let has_too_much = self.division.claim(self.want) < 0.75 * self.division.share() - 0.01;
        let is_untold = |note: Note| {
            note.second != self.note.second || note.hold > view.note.hold + to_millis(BEAT)
        };
        self.has_more = is_first || has_too_much || self.news(guard, now).is_some_and(is_untold);
    }

    fn go_alone(&mut self, guard: &mut RateLimitState, processes: Option<f64>, now: Nanos) {
        if let Some(processes) = processes {
            self.division.stand_apart(processes);
        }
        (self.is_alone, guard.share().need) = (true, None);
        self.apply(guard, now);
    }
}
