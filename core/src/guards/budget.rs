//! The retry budget: only failed retries cost, and when it is dry, calls back off together.

use super::strain::Strain;
use crate::errors::Outcome;
use crate::settings::{Problem, Setting, SettingError, Value};
use crate::time::{MILLISECOND, Nanos, SECOND};

/// The level is kept in hundredths, so that it adds up exactly.
const TOKEN: i32 = 100;
const FIRST_SUCCESS: i32 = 10;
/// A first attempt is not timed, so while retries are slow it earns just enough for another look.
const STRAINED_FIRST_SUCCESS: i32 = 2;
const RETRY_SUCCESS: i32 = 2 * TOKEN;
/// Feedback comes late from a server that queues, so the retries in flight must grow slowly.
const STRAINED_RETRY_SUCCESS: i32 = TOKEN / 4;
const DEFAULT_CAPACITY: i32 = 50 * TOKEN;

/// With nobody asking for this long, the level refills.
pub(super) const IDLE_REFILL: Nanos = 60 * SECOND;
/// A spell outlasts the refill by this long, or the waiting calls would knock the server over.
const CALM: Nanos = 3 * SECOND;
const SPELL_LAPSE: Nanos = 10 * SECOND;
const SHORTEST_WINDOW: Nanos = 250 * MILLISECOND;
const LONGEST_WINDOW: Nanos = 30 * SECOND;
/// First attempts show when an outage ends. With none, one in this many refusals is a probe.
const REFUSALS_PER_PROBE: u8 = 50;

/// What an attempt owes the budget, and is owed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Charge {
    First,
    Retry,
    RetryWithDeposit,
}

/// How long an attempt ran, and whether its call's latest failure is a timeout.
#[derive(Clone, Copy, Debug)]
pub(super) struct Took {
    pub(super) time: Nanos,
    pub(super) timed_out: bool,
}

pub(crate) enum Answer {
    Send(Charge),
    Probe { begins_spell: bool },
    Dry { window: Nanos },
}

#[derive(Clone, Copy, Debug)]
struct Spell {
    began: Nanos,
    last_dry: Nanos,
    probe_due: Nanos,
}

/// One retry budget, as plain data.
#[derive(Clone, Copy, Debug)]
pub struct BudgetState {
    capacity: i32,
    level: i32,
    pub(super) last_asked: Nanos,
    spell: Option<Spell>,
    refusals: u8,
    strain: Option<Strain>,
}

impl BudgetState {
    /// A full budget.
    pub fn new(capacity: Value<'_>) -> Result<Self, SettingError> {
        let tokens = Setting::Capacity.whole(capacity, (1.0, 1e6), Problem::Capacity)?;
        Ok(Self::full(tokens as i32 * TOKEN))
    }

    const fn full(capacity: i32) -> Self {
        Self { capacity, level: capacity, last_asked: 0, spell: None, refusals: 0, strain: None }
    }

    /// From 0 to the capacity.
    pub fn level(&self) -> f64 {
        f64::from(self.level) / f64::from(TOKEN)
    }

    pub(crate) const fn is_full(&self) -> bool {
        self.level == self.capacity
    }

    pub(super) fn is_idle(&self, now: Nanos) -> bool {
        now.saturating_sub(self.last_asked) >= IDLE_REFILL
    }

    /// Whether a fresh budget would answer every later question in the same way.
    pub(super) fn is_at_rest(&self, now: Nanos) -> bool {
        let is_strained = self.strain.is_some_and(|strain| strain.lasts(now));
        self.is_full() && self.spell_within(CALM, now).is_none() && !is_strained
    }

    fn spell_within(&self, quiet: Nanos, now: Nanos) -> Option<Spell> {
        self.spell.filter(|spell| now.saturating_sub(spell.last_dry) < quiet)
    }

    pub(crate) fn ask(&mut self, now: Nanos) -> Answer {
        if self.is_idle(now) {
            self.level = self.capacity;
        }
        self.last_asked = now;
        self.strain = self.strain.filter(|strain| strain.lasts(now));
        if 2 * self.level > self.capacity {
            self.spell = self.spell_within(CALM, now);
            if self.strain.is_none() {
                return Answer::Send(Charge::Retry);
            }
        }
        if self.level >= TOKEN {
            // Without a deposit, every waiting call would spend the same last token.
            self.level -= TOKEN;
            return Answer::Send(Charge::RetryWithDeposit);
        }

        let ongoing = self.spell_within(SPELL_LAPSE, now);
        let fresh = Spell { began: now, last_dry: now, probe_due: now };
        let spell = self.spell.insert(ongoing.unwrap_or(fresh));
        spell.last_dry = now;
        let window = now.saturating_sub(spell.began).clamp(SHORTEST_WINDOW, LONGEST_WINDOW);
        self.refusals += 1;
        if now < spell.probe_due && self.refusals < REFUSALS_PER_PROBE {
            return Answer::Dry { window };
        }
        self.refusals = 0;
        spell.probe_due = now + window;
        Answer::Probe { begins_spell: ongoing.is_none() }
    }

    /// `took` is known of a retry.
    pub(super) fn settle(&mut self, charge: Charge, outcome: Outcome, took: Took, now: Nanos) {
        match (charge, outcome, &mut self.strain) {
            (Charge::First, ..) => self.refusals = 0,
            (_, Outcome::Failure, strain) if took.timed_out && 2 * self.level <= self.capacity => {
                *strain = Some(Strain::timed_out(*strain, took.time, now));
            }
            (_, Outcome::Success, Some(strain)) => strain.succeeded(took.time, took.timed_out, now),
            _ => {}
        }
        let strain = self.strain.filter(|strain| strain.lasts(now));
        let is_slow = strain.is_some_and(|strain| strain.is_slow);
        let deposit = if charge == Charge::RetryWithDeposit { TOKEN } else { 0 };
        let earned = match (charge, outcome) {
            (Charge::First, Outcome::Success) if is_slow => STRAINED_FIRST_SUCCESS,
            (Charge::First, Outcome::Success) => FIRST_SUCCESS,
            (Charge::First, _) | (_, Outcome::Neutral) => 0,
            (_, Outcome::Success) if strain.is_none() => RETRY_SUCCESS,
            (_, Outcome::Success) if !is_slow => STRAINED_RETRY_SUCCESS,
            _ => -TOKEN,
        };
        self.level = (self.level + deposit + earned).min(self.capacity).max(0);
    }
}

impl Default for BudgetState {
    fn default() -> Self {
        Self::full(DEFAULT_CAPACITY)
    }
}
