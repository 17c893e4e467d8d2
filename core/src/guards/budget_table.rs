//! A budget for each origin, in fixed memory.

use core::time::Duration;

use super::BudgetState;
use super::budget::IDLE_REFILL;
use crate::time::{Nanos, nanos};

/// A key can live in this many places, which bounds the cost of a lookup.
const WAYS: usize = 8;
const SETS: usize = 128;

#[derive(Clone, Copy, Debug)]
struct Entry {
    key: u64,
    budget: BudgetState,
}

/// Budgets by key, for up to 1,024 keys in trouble at once. A key whose budget is full takes no
/// room. When room runs out, the fullest budget near the new one is forgotten.
///
/// ```
/// use relance::machine::{BudgetState, BudgetTable};
///
/// let mut table = BudgetTable::default();
/// let level = table.update(7, BudgetState::default(), Default::default(), |it| it.level());
/// assert_eq!(level, 50.0);
/// assert!(table.is_empty());
/// ```
#[derive(Clone, Debug)]
pub struct BudgetTable {
    sets: [[Option<Entry>; WAYS]; SETS],
    len: usize,
    last_asked: Nanos,
}

// Not a constant, which would be stored in every binary.
impl Default for BudgetTable {
    #[inline]
    fn default() -> Self {
        Self { sets: core::array::from_fn(|_| [None; WAYS]), len: 0, last_asked: 0 }
    }
}

impl BudgetTable {
    /// Whether every budget is full, so that a success need not even work out its key.
    /// See [`BudgetTable`].
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Runs `update` on the budget of `key`, a well-mixed hash, or else on `full`.
    /// See [`BudgetTable`].
    pub fn update<R>(
        &mut self,
        key: u64,
        full: BudgetState,
        now: Duration,
        update: impl FnOnce(&mut BudgetState) -> R,
    ) -> R {
        let now = nanos(now);
        // An origin that failed and is never called again must not slow the others for good.
        if !self.is_empty() && now.saturating_sub(self.last_asked) >= IDLE_REFILL {
            self.sets.as_flattened_mut().fill(None);
            self.len = 0;
        }

        let set = &mut self.sets[key as usize % SETS];
        let known = set.iter_mut().find_map(|place| place.take_if(|entry| entry.key == key));
        self.len -= usize::from(known.is_some());
        let mut budget = known.map_or(full, |entry| entry.budget);
        if known.is_none() {
            budget.last_asked = now;
        }
        let result = update(&mut budget);

        if !budget.is_at_rest(now) {
            if let Some(place) = set.iter_mut().max_by_key(|place| expendability(place, now)) {
                self.len += usize::from(place.replace(Entry { key, budget }).is_none());
            }
            self.last_asked = self.last_asked.max(budget.last_asked);
        }
        result
    }
}

/// A drained budget that is in use is the one that holds a storm back, so it is kept longest.
fn expendability(place: &Option<Entry>, now: Nanos) -> u32 {
    match place {
        None => u32::MAX,
        Some(entry) if entry.budget.is_idle(now) => u32::MAX - 1,
        Some(entry) => entry.budget.level() as u32,
    }
}
