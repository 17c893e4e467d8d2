//! The standard library's primitives, or loom's when its model checker runs.

use std::sync::PoisonError;

#[cfg(relance_loom)]
pub(super) use loom::sync::{Mutex, MutexGuard, atomic::AtomicBool};
#[cfg(not(relance_loom))]
pub(super) use std::sync::{Mutex, MutexGuard, atomic::AtomicBool};

/// The states are counters, usable wherever an update stopped, so poison is ignored.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
