//! The budget, the breaker and the bulkhead that are in their slots.

use core::time::Duration;

use relance::machine::{BreakerState, BudgetState, BudgetTable, BulkheadState, Guards};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::host::{clock, say};
use crate::slots::{BREAKER, BUDGET, BULKHEAD, Slot, TABLE};

pub static GUARDS: Slot<Selected> = Slot::empty();

pub struct Selected {
    budget: bool,
    key: Option<u64>,
    breaker: bool,
    bulkhead: bool,
}

impl Guards for Selected {
    /// JavaScript selects a full budget only for a retry.
    fn budget_is_low(&self) -> bool {
        self.budget
    }

    fn has_budget(&self) -> bool {
        self.budget
    }

    fn has_breaker(&self) -> bool {
        self.breaker
    }

    fn budget<R>(
        &mut self,
        now: Duration,
        update: impl FnOnce(&mut BudgetState) -> R,
    ) -> Option<R> {
        // One copy of the table's code serves every `update`.
        let (mut update, mut result) = (Some(update), None);
        self.update_budget(now, &mut |budget| result = update.take().map(|it| it(budget)));
        result
    }

    fn breaker<R>(&mut self, update: impl FnOnce(&mut BreakerState) -> R) -> Option<R> {
        self.breaker.then(|| BREAKER.with(update))
    }

    fn bulkhead<R>(&mut self, update: impl FnOnce(&mut BulkheadState) -> R) -> Option<R> {
        self.bulkhead.then(|| BULKHEAD.with(update))
    }
}

impl Selected {
    fn update_budget(&self, now: Duration, update: &mut dyn FnMut(&mut BudgetState)) {
        if self.budget {
            BUDGET.with(|budget| match self.key {
                Some(key) => TABLE.with(|table| table.update(key, budget.full, now, update)),
                None => update(&mut budget.plain),
            });
        }
    }
}

/// Names the guards of the call in hand. A negative `key` means the budget's plain level.
#[wasm_bindgen]
pub fn select(budget: bool, key: f64, breaker: bool, bulkhead: bool) {
    GUARDS.put(Selected { budget, key: (key >= 0.0).then_some(key as u64), breaker, bulkhead });
}

#[wasm_bindgen(js_name = newTable)]
pub fn new_table() {
    TABLE.put(BudgetTable::default());
}

/// Whether a first attempt's success could raise a level.
#[wasm_bindgen(js_name = isLow)]
pub fn is_low(keyed: bool) -> bool {
    match keyed {
        true => !TABLE.with(|table| table.is_empty()),
        false => BUDGET.with(|budget| budget.plain.level() < budget.full.level()),
    }
}

#[wasm_bindgen]
pub fn level() -> f64 {
    BUDGET.with(|budget| budget.plain.level())
}

/// Says the breaker's state.
#[wasm_bindgen]
pub fn circuit() {
    let now = clock();
    say(BREAKER.with(|breaker| breaker.circuit_at(now)).as_str());
}

/// Forces the breaker open, or resets it, and tells whether that changed its state.
#[wasm_bindgen]
pub fn force(open: bool) -> bool {
    BREAKER.with(|breaker| {
        let before = breaker.circuit();
        if open {
            breaker.force_open()
        } else {
            breaker.reset()
        };
        breaker.circuit() != before
    })
}

#[wasm_bindgen(js_name = inFlight)]
pub fn in_flight() -> u32 {
    BULKHEAD.with(|bulkhead| bulkhead.in_flight())
}
