//! One place in memory for each kind of state.
//!
//! The core's states hold no pointer, so JavaScript owns each as bytes, and copies it into its
//! slot before it calls an export that needs it.

use core::mem::transmute;

use relance::http::download::Download;
use relance::machine::{
    BreakerState, BudgetState, BudgetTable, BulkheadState, Call, HedgeTable, RateLimitState,
};
use wasm_bindgen::prelude::wasm_bindgen;

pub use crate::bare::Slot;

pub struct Budget {
    pub full: BudgetState,
    pub plain: BudgetState,
}

pub static CALL: Slot<Call> = Slot::empty();
pub static FIGURES: Slot<[f64; 8]> = Slot::empty();
pub static BUDGET: Slot<Budget> = Slot::empty();
pub static TABLE: Slot<BudgetTable> = Slot::empty();
pub static BREAKER: Slot<BreakerState> = Slot::empty();
pub static DOWNLOAD: Slot<Download> = Slot::empty();
pub static BULKHEAD: Slot<BulkheadState> = Slot::empty();
pub static RATE_LIMIT: Slot<RateLimitState> = Slot::empty();
pub static HEDGE: Slot<HedgeTable> = Slot::empty();

#[wasm_bindgen(js_name = Slot)]
pub enum Name {
    Call,
    Figures,
    Budget,
    Table,
    Breaker,
    Bulkhead,
    RateLimit,
    Hedge,
    Download,
}

/// The address at which a slot starts, or ends.
#[wasm_bindgen]
pub fn bound(slot: u8, end: bool) -> usize {
    // SAFETY: JavaScript passes a member of the generated enum.
    let (start, size) = match unsafe { transmute::<u8, Name>(slot) } {
        Name::Call => CALL.span(),
        Name::Figures => FIGURES.span(),
        Name::Budget => BUDGET.span(),
        Name::Table => TABLE.span(),
        Name::Breaker => BREAKER.span(),
        Name::Download => DOWNLOAD.span(),
        Name::Bulkhead => BULKHEAD.span(),
        Name::RateLimit => RATE_LIMIT.span(),
        Name::Hedge => HEDGE.span(),
    };
    if end { start + size } else { start }
}
