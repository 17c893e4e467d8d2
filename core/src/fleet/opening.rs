//! A breaker's side of an exchange. Its note holds the fleet's state, how often it has opened, and
//! the time for which it stays open or for which the note's writer may probe.

use super::member::{BEAT, Role};
use super::wire::{Note, Report, View};
use crate::guards::{BreakerState, Circuit};
use crate::settings::BreakerSettings;
use crate::time::{Nanos, SECOND, duration, from_millis, to_millis};

/// Each reply keeps a breaker shut for at least this long, so only a lost store lets it probe
/// without the right to.
const HOLD: Nanos = 3 * BEAT;
/// The right to probe lapses this long after its holder's last exchange.
const RIGHT: Nanos = 3 * SECOND;
/// By their numbers in the note. `HalfOpen` gives its writer the right to probe.
const CIRCUITS: [Circuit; 4] =
    [Circuit::Closed, Circuit::Open, Circuit::HalfOpen, Circuit::ForcedOpen];

/// The [`Role`] of a breaker.
#[derive(Clone, Copy, Debug, Default)]
pub struct Opening {
    view: View,
    /// When the note's time ends.
    ends: Nanos,
    /// The breaker's last change that the fleet knows of or has overruled, and the last that was
    /// reported.
    settled: u32,
    reported: u32,
    has_right: bool,
    is_hungry: bool,
    is_heard: bool,
    /// The breaker has been in the fleet's forced state.
    was_forced: bool,
}

fn note(circuit: Circuit, openings: u32, hold: Nanos) -> Note {
    let index = CIRCUITS.iter().position(|it| *it == circuit).unwrap_or(0);
    Note { first: index as f64, second: f64::from(openings), hold: to_millis(hold) }
}

/// Equal for equal settings, on every platform.
fn fingerprint(settings: &BreakerSettings) -> f64 {
    let numbers = [
        settings.failure_rate().map_or(0, f64::to_bits),
        settings.window,
        settings.min_calls.into(),
        settings.consecutive_failures.map_or(0, u64::from),
        settings.slow_call.unwrap_or(0),
        settings.open_for(),
        settings.max_open_for(),
        settings.probes.into(),
        settings.probe_timeout,
    ];
    let mix =
        |hash: u64, number: u64| (hash.rotate_left(5) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    f64::from((numbers.into_iter().fold(0, mix) >> 32) as u32)
}

impl Opening {
    fn fleet(&self) -> Circuit {
        CIRCUITS.get(self.view.note.first as usize).copied().unwrap_or(Circuit::Closed)
    }

    /// The note for a change of this breaker's own, unless the fleet's state overrules it.
    fn news(&self, guard: &BreakerState, now: Nanos) -> Option<Note> {
        let (own, fleet) = (guard.standing(), self.fleet());
        // A store that has lost its note hears the state again.
        let is_blank = self.view.version == 0.0;
        if own.generation == self.settled && !is_blank {
            return None;
        }
        let left = own.until.saturating_sub(now);
        match guard.circuit() {
            circuit if circuit == fleet && !self.has_right => None,
            Circuit::ForcedOpen => Some(note(Circuit::ForcedOpen, own.openings, 0)),
            // Only a reset of the breaker that was forced ends that, not a probe that came late.
            _ if fleet == Circuit::ForcedOpen && !self.was_forced => None,
            Circuit::Closed => Some(note(Circuit::Closed, 0, 0)),
            Circuit::Open if self.has_right || fleet == Circuit::Closed => {
                Some(note(Circuit::Open, own.openings, left))
            }
            Circuit::HalfOpen if is_blank => Some(note(Circuit::HalfOpen, own.openings, RIGHT)),
            Circuit::Open | Circuit::HalfOpen => None,
        }
    }

    /// Takes, renews or gives up the right to probe. It goes to a process that has calls, but an
    /// idle one holds it when none has, so that its next call need not be refused first.
    fn bid(&mut self, guard: &mut BreakerState, now: Nanos) -> Option<Note> {
        let openings = self.view.note.second as u32;
        let is_wanted_elsewhere = !self.is_hungry && self.view.hungers > 0.0;
        if self.has_right && is_wanted_elsewhere {
            self.has_right = false;
            self.impose(guard, now);
            return Some(note(Circuit::Open, openings, 0));
        }
        let is_due = matches!(self.fleet(), Circuit::Open | Circuit::HalfOpen) && now >= self.ends;
        (self.has_right || is_due && !is_wanted_elsewhere)
            .then(|| note(Circuit::HalfOpen, openings, RIGHT))
    }

    fn impose(&mut self, guard: &mut BreakerState, now: Nanos) {
        let openings = self.view.note.second as u32;
        match self.fleet() {
            Circuit::HalfOpen if self.has_right && guard.circuit() == Circuit::HalfOpen => {}
            Circuit::HalfOpen if self.has_right => guard.hold_open(now, openings),
            Circuit::HalfOpen => guard.hold_open(now + HOLD, openings),
            Circuit::Open => guard.hold_open(self.ends.max(now + HOLD), openings),
            circuit if circuit == guard.circuit() => {}
            Circuit::Closed => guard.reset(),
            Circuit::ForcedOpen => guard.force_open(),
        }
        self.settled = guard.standing().generation;
        self.was_forced = guard.circuit() == Circuit::ForcedOpen;
    }
}

impl Role for Opening {
    type Guard = BreakerState;
    const SUFFIX: &str = ":breaker";

    fn join(&mut self, guard: &mut BreakerState, now: Nanos) {
        // The right to probe stays with the parent.
        if guard.circuit_at(duration(now)) == Circuit::HalfOpen {
            guard.hold_open(now + HOLD, guard.standing().openings);
        }
        self.settled = guard.standing().generation;
        self.reported = self.settled;
    }

    fn due(&self, guard: &BreakerState, last: Nanos) -> Option<Nanos> {
        if guard.standing().generation != self.settled {
            return Some(last);
        }
        // The others come at their usual times, rather than all at once.
        let is_first_in_line = self.view.is_writer || self.view.members == 1.0;
        let is_free = self.ends > last || self.view.hungers == 0.0;
        (self.fleet() == Circuit::Open && is_first_in_line && is_free).then_some(self.ends)
    }

    fn report(&mut self, guard: &mut BreakerState, now: Nanos) -> Report {
        let own = guard.standing();
        self.is_hungry = own.is_probing || (own.last_used > 0 && now < own.last_used + 2 * BEAT);
        self.reported = own.generation;
        let note = self.is_heard.then(|| self.news(guard, now).or_else(|| self.bid(guard, now)));
        Report {
            terms: fingerprint(&own.settings),
            is_hungry: self.is_hungry,
            note: note.flatten().map(|note| (note, self.view.version)),
            ..Report::default()
        }
    }

    fn hear(&mut self, guard: &mut BreakerState, report: &Report, view: &View, now: Nanos) {
        let is_written = |(_, based_on)| view.is_writer && view.version == based_on + 1.0;
        if report.note.is_some_and(is_written) && self.settled != guard.standing().generation {
            self.settled = self.reported;
        }
        (self.view, self.ends, self.is_heard) = (*view, now + from_millis(view.note.hold), true);
        self.has_right = view.is_writer && self.fleet() == Circuit::HalfOpen;
        if self.news(guard, now).is_none() {
            self.impose(guard, now);
        }
    }

    fn go_alone(&mut self, _: &mut BreakerState, _: Option<f64>, _: Nanos) {
        self.has_right = false;
    }
}
