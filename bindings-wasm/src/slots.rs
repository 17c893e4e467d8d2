//! One place in memory for each kind of state.
//!
//! The core's states hold no pointer, so JavaScript owns each as bytes, and copies it into its
//! slot before it calls an export that needs it.

use core::cell::UnsafeCell;
use core::mem::{MaybeUninit, transmute};

use relance::http::download::Download;
use relance::machine::{
    BreakerState, BudgetState, BudgetTable, BulkheadState, Call, HedgeTable, RateLimitState,
};
use wasm_bindgen::prelude::wasm_bindgen;

pub struct Slot<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: the module has one thread.
unsafe impl<T> Sync for Slot<T> {}

impl<T> Slot<T> {
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(MaybeUninit::new(value)))
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        // SAFETY: as for `with`.
        unsafe { (*self.0.get()).assume_init_ref() }
    }

    #[inline(always)]
    pub fn put(&self, value: T) {
        // SAFETY: as for `with`.
        unsafe { self.0.get().cast::<T>().write(value) }
    }

    #[inline(always)]
    pub fn with<R>(&self, update: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: JavaScript fills a slot before use, through an export that calls `put` or with
        // bytes that it once copied from there. No export borrows one slot twice at once.
        update(unsafe { (*self.0.get()).assume_init_mut() })
    }

    fn span(&self) -> (usize, usize) {
        const { assert!(align_of::<T>() >= 4, "JavaScript copies 32-bit words") };
        (self.0.get().expose_provenance(), size_of::<T>())
    }
}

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
