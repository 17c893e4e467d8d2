//! How calls wake a guard's link to its fleet.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::boxed::Box;
use std::sync::OnceLock;

pub(crate) type Wake = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(crate) struct Watcher {
    wake: OnceLock<Wake>,
    wants_any_use: AtomicBool,
}

impl Watcher {
    /// Whether it is the first.
    pub(crate) fn set(&self, wake: Wake) -> bool {
        self.wake.set(wake).is_ok()
    }

    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.wake.get().is_some()
    }

    pub(crate) fn want_any_use(&self) {
        self.wants_any_use.store(true, Relaxed);
    }

    /// A call has used the guard, and released its lock.
    #[inline]
    pub(super) fn tell(&self, has_news: bool) {
        if let Some(wake) = self.wake.get() {
            let is_wanted =
                self.wants_any_use.load(Relaxed) && self.wants_any_use.swap(false, Relaxed);
            if has_news || is_wanted {
                wake();
            }
        }
    }
}
