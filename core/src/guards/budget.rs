//! The retry budget: only failed retries cost, and when it is dry, calls back off together.

use crate::errors::Outcome;
use crate::settings::{Problem, Setting, SettingError, Value};
use crate::time::{MILLISECOND, Nanos, SECOND};

/// The level is kept in tenths, so that it adds up exactly.
const TOKEN: i32 = 10;
const FIRST_SUCCESS: i32 = 1;
const RETRY_SUCCESS: i32 = 2 * TOKEN;
const DEFAULT_CAPACITY: i32 = 50 * TOKEN;

/// With nobody asking for this long, the level refills.
pub(super) const IDLE_REFILL: Nanos = 60 * SECOND;
/// A spell outlasts the refill by this long, or the waiting calls would knock the server over.
const CALM: Nanos = 3 * SECOND;
const SPELL_LAPSE: Nanos = 10 * SECOND;
const SHORTEST_WINDOW: Nanos = 250 * MILLISECOND;
const LONGEST_WINDOW: Nanos = 30 * SECOND;

/// What an attempt owes the budget, and is owed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Charge {
    First,
    Retry,
    RetryWithDeposit,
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
///
/// ```
/// assert_eq!(relance::machine::BudgetState::default().level(), 50.0);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BudgetState {
    capacity: i32,
    level: i32,
    pub(super) last_asked: Nanos,
    spell: Option<Spell>,
}

impl BudgetState {
    /// A full budget.
    ///
    /// ```
    /// assert_eq!(relance::machine::BudgetState::new(10.into())?.level(), 10.0);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn new(capacity: Value<'_>) -> Result<Self, SettingError> {
        let tokens = Setting::Capacity.whole(capacity, (1.0, 1e6), Problem::Capacity)?;
        Ok(Self::full(tokens as i32 * TOKEN))
    }

    const fn full(capacity: i32) -> Self {
        Self { capacity, level: capacity, last_asked: 0, spell: None }
    }

    /// From 0 to the capacity. See [`BudgetState::new`].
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
        self.is_full() && self.spell_within(CALM, now).is_none()
    }

    fn spell_within(&self, quiet: Nanos, now: Nanos) -> Option<Spell> {
        self.spell.filter(|spell| now.saturating_sub(spell.last_dry) < quiet)
    }

    pub(crate) fn ask(&mut self, now: Nanos) -> Answer {
        if self.is_idle(now) {
            self.level = self.capacity;
        }
        self.last_asked = now;
        if 2 * self.level > self.capacity {
            self.spell = self.spell_within(CALM, now);
            return Answer::Send(Charge::Retry);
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
        if now < spell.probe_due {
            return Answer::Dry { window };
        }
        spell.probe_due = now + window;
        Answer::Probe { begins_spell: ongoing.is_none() }
    }

    pub(super) fn settle(&mut self, charge: Charge, outcome: Outcome) {
        let deposit = if charge == Charge::RetryWithDeposit { TOKEN } else { 0 };
        let earned = match (charge, outcome) {
            (Charge::First, Outcome::Success) => FIRST_SUCCESS,
            (Charge::First, _) | (_, Outcome::Neutral) => 0,
            (_, Outcome::Success) => RETRY_SUCCESS,
            (_, Outcome::Failure | Outcome::Cancelled) => -TOKEN,
        };
        self.level = (self.level + deposit + earned).min(self.capacity).max(0);
    }
}

impl Default for BudgetState {
    fn default() -> Self {
        Self::full(DEFAULT_CAPACITY)
    }
}
