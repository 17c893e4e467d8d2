//! The guards of the call in hand. JavaScript puts each in its slot when the core reaches for it.

use core::time::Duration;

use relance::http::Quotas;
use relance::machine::{
    BreakerState, BudgetState, BudgetTable, BulkheadState, Circuit, Guards, HedgeState, Line,
    RateLimitState, Ticket,
};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::host::{self, clock, optional, say};
use crate::slots::{BREAKER, BUDGET, BULKHEAD, HEDGE, RATE_LIMIT, Slot, TABLE};

/// What a step has. The number of rate limits is a multiple of the last.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Has {
    Budget = 1,
    Breaker = 2,
    Bulkhead = 4,
    Hedge = 8,
    Quotas = 16,
    /// Reached through the budget, with 1 to make a new one.
    Pace = 32,
    /// A hook or an observer, which may want to hear of a retry.
    Listener = 64,
    RateLimit = 128,
}

/// What the core asks of the line of the guard that it reached last.
#[wasm_bindgen]
pub enum Ask {
    Front,
    Join,
    Leave,
    Wake,
}

pub static QUOTAS: Slot<Quotas> = Slot::empty();
static TICKETS: Slot<u64> = Slot::new(0);

#[derive(Clone, Copy)]
pub struct Reach {
    pub has: u32,
    /// The budget's level, unless it is the plain one.
    pub key: Option<u64>,
}

impl Reach {
    pub fn has(self, guard: Has) -> bool {
        self.has & guard as u32 != 0
    }

    /// Has `guard` put in its slot, and gives its line.
    fn line(self, needs: Has, guard: Has, index: usize) -> Option<Waiting> {
        let waiting = self.has(needs).then(|| host::reach(guard as u32, index))?;
        usize::try_from(waiting).ok().map(Waiting)
    }

    fn update_budget(self, now: Duration, update: &mut dyn FnMut(&mut BudgetState)) {
        if self.line(Has::Budget, Has::Budget, 0).is_some() {
            BUDGET.with(|budget| match self.key {
                Some(key) => TABLE.with(|table| table.update(key, budget.full, now, update)),
                None => update(&mut budget.plain),
            });
        }
    }

    pub fn hedge<R>(self, update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        self.line(Has::Hedge, Has::Hedge, 0)?;
        let origin = host::origin() as u64;
        Some(HEDGE.with(|table| update(table.state(origin))))
    }
}

impl Guards for Reach {
    /// JavaScript gives a step a full budget only once an attempt has failed.
    fn budget_is_low(&self) -> bool {
        self.has(Has::Budget)
    }

    fn has_budget(&self) -> bool {
        self.has(Has::Budget)
    }

    fn has_breaker(&self) -> bool {
        self.has(Has::Breaker)
    }

    fn has_bulkhead(&self) -> bool {
        self.has(Has::Bulkhead)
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
        self.line(Has::Breaker, Has::Breaker, 0).map(|_| BREAKER.with(update))
    }

    fn bulkhead<R>(&mut self, update: impl FnOnce(&mut BulkheadState) -> R) -> Option<R> {
        self.bulkhead_line(|bulkhead, _| update(bulkhead))
    }

    fn bulkhead_line<R>(
        &mut self,
        update: impl FnOnce(&mut BulkheadState, &mut dyn Line) -> R,
    ) -> Option<R> {
        let mut line = self.line(Has::Bulkhead, Has::Bulkhead, 0)?;
        Some(BULKHEAD.with(|bulkhead| update(bulkhead, &mut line)))
    }

    fn rate_limits(&self) -> usize {
        (self.has / Has::RateLimit as u32) as usize
    }

    fn rate_limit<R>(
        &mut self,
        index: usize,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        let mut line = Waiting(usize::try_from(host::reach(Has::RateLimit as u32, index)).ok()?);
        Some(RATE_LIMIT.with(|limit| update(limit, &mut line)))
    }

    fn cost(&self, index: usize) -> f64 {
        host::cost(index)
    }

    fn quotas(&self) -> Option<&Quotas> {
        self.has(Has::Quotas).then(|| QUOTAS.get())
    }

    fn pace<R>(
        &mut self,
        create: bool,
        _: Duration,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        let mut line = self.line(Has::Budget, Has::Pace, create.into())?;
        Some(RATE_LIMIT.with(|pace| update(pace, &mut line)))
    }
}

/// JavaScript sees each ticket less this. A first attempt's is then a small integer, which it need
/// not allocate.
const TICKET_BIAS: i64 = 1 << 52;

#[inline(never)]
fn ask_line(ask: Ask, ticket: Ticket) -> f64 {
    host::line(ask as u32, (ticket as i64 - TICKET_BIAS) as f64)
}

/// The line of the guard that was reached last, by its length.
struct Waiting(usize);

impl Line for Waiting {
    fn number(&mut self) -> u64 {
        TICKETS.with(|last| {
            *last += 1;
            *last
        })
    }

    fn waiting(&self) -> usize {
        self.0
    }

    fn front(&self) -> Option<Ticket> {
        (self.0 > 0).then(|| (host::line(Ask::Front as u32, 0.0) as i64 + TICKET_BIAS) as Ticket)
    }

    fn join(&mut self, ticket: Ticket) {
        self.0 = ask_line(Ask::Join, ticket) as usize;
    }

    fn leave(&mut self, ticket: Ticket) {
        self.0 = ask_line(Ask::Leave, ticket) as usize;
    }

    fn wake(&mut self, ticket: Ticket) {
        ask_line(Ask::Wake, ticket);
    }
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

#[wasm_bindgen(js_name = newPace)]
pub fn new_pace() {
    RATE_LIMIT.put(RateLimitState::pace());
}

#[wasm_bindgen(js_name = paceIsAtRest)]
pub fn pace_is_at_rest() -> bool {
    RATE_LIMIT.with(|pace| pace.is_at_rest(clock()))
}

#[wasm_bindgen]
pub fn rate() -> f64 {
    optional(RATE_LIMIT.with(|limit| limit.rate()))
}

static SIBLING: Slot<BreakerState> = Slot::empty();

/// Makes a state for a new origin, from the breaker in its slot, or with `is_placed` puts it there.
#[wasm_bindgen]
pub fn sibling(is_placed: bool) {
    match is_placed {
        true => BREAKER.put(*SIBLING.get()),
        false => SIBLING.put(BREAKER.with(|breaker| breaker.sibling())),
    }
}

#[wasm_bindgen(js_name = breakerIsAtRest)]
pub fn breaker_is_at_rest() -> bool {
    BREAKER.with(|breaker| breaker.is_at_rest(clock()))
}

/// Says the worst state of the breakers that were in the slot since one that `is_first`.
#[wasm_bindgen]
pub fn circuit(is_first: bool) {
    static WORST: Slot<Circuit> = Slot::empty();
    let own = BREAKER.with(|breaker| breaker.circuit_at(clock()));
    WORST.put(if is_first { own } else { own.worse(*WORST.get()) });
    say(WORST.get().as_str());
}

/// Forces the breaker open, or resets it.
#[wasm_bindgen]
pub fn force(open: bool) {
    BREAKER.with(|breaker| if open { breaker.force_open() } else { breaker.reset() });
}

#[wasm_bindgen(js_name = slotsTaken)]
pub fn slots_taken() -> u32 {
    BULKHEAD.with(|bulkhead| bulkhead.in_flight())
}
