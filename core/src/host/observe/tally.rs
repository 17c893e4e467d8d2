//! A count that every call adds to.
//!
//! Even an uncontended atomic increment costs several times the rest of a successful call, so each
//! thread adds to a count that it alone writes.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};
use std::boxed::Box;
use std::sync::OnceLock;

use thread_local::ThreadLocal;

const NOBODY: usize = 0;

#[derive(Default)]
#[repr(C)]
pub(super) struct Tally {
    /// Most policies have one thread, which this spares the look-up.
    first_thread: AtomicUsize,
    others: OnceLock<Box<ThreadLocal<Count>>>,
    first_threads_count: Count,
}

/// The padding keeps it off the cache line of what comes before. Alignment would too, but makes a
/// policy slow to allocate.
#[derive(Default)]
#[repr(C)]
struct Count([u64; 7], AtomicU64);

impl Count {
    #[inline]
    fn add_one(&self) {
        self.1.store(self.1.load(Relaxed) + 1, Relaxed);
    }
}

impl Tally {
    #[inline]
    pub fn add_one(&self) {
        if self.first_thread.load(Relaxed) == thread_address() {
            self.first_threads_count.add_one();
        } else {
            self.add_one_elsewhere();
        }
    }

    #[inline(never)]
    fn add_one_elsewhere(&self) {
        let first = &self.first_thread;
        if first.load(Relaxed) == NOBODY
            && first.compare_exchange(NOBODY, thread_address(), Relaxed, Relaxed).is_ok()
        {
            return self.first_threads_count.add_one();
        }
        self.others.get_or_init(Box::default).get_or_default().add_one();
    }

    pub fn sum(&self) -> u64 {
        let others = self.others.get().into_iter().flat_map(|others| others.iter());
        others.chain([&self.first_threads_count]).map(|count| count.1.load(Relaxed)).sum()
    }
}

/// No two living threads have the same. One that inherits an address inherits its count.
#[inline]
fn thread_address() -> usize {
    std::thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| core::ptr::from_ref(anchor).addr())
}
