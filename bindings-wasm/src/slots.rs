//! One place in memory for each kind of state.
//!
//! The core's states hold no pointer, so JavaScript owns each as bytes, and copies it into its
//! slot before it calls an export that needs it.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use relance::machine::{Attempts, BreakerState, BudgetState, BudgetTable, BulkheadState, Permit};
use wasm_bindgen::prelude::wasm_bindgen;

pub struct Slot<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: the module has one thread.
unsafe impl<T> Sync for Slot<T> {}

impl<T> Slot<T> {
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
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

pub struct Call {
    pub attempts: Option<Attempts>,
    pub permit: Permit,
}

pub struct Budget {
    pub full: BudgetState,
    pub plain: BudgetState,
}

pub static CALL: Slot<Call> = Slot::empty();
pub static BUDGET: Slot<Budget> = Slot::empty();
pub static TABLE: Slot<BudgetTable> = Slot::empty();
pub static BREAKER: Slot<BreakerState> = Slot::empty();
pub static BULKHEAD: Slot<BulkheadState> = Slot::empty();

/// The address at which a slot starts, or ends. They are numbered as `Slot` in `js/engine/state.ts`.
#[wasm_bindgen]
pub fn bound(slot: u32, end: bool) -> usize {
    let (start, size) = match slot {
        0 => CALL.span(),
        1 => BUDGET.span(),
        2 => TABLE.span(),
        3 => BREAKER.span(),
        _ => BULKHEAD.span(),
    };
    if end { start + size } else { start }
}
