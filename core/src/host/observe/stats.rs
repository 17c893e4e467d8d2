//! What a policy has done so far.
//!
//! Every call is counted, and even an uncontended atomic increment would cost more than the rest
//! of a successful call. So each thread claims a counter that it alone writes.

use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};
use std::boxed::Box;
use std::sync::OnceLock;

use crate::Policy;
use crate::Reason;

const LANES: usize = 128;
const PROBES: usize = 8;
const UNCLAIMED: usize = 0;

/// The counts of a policy and its clones.
///
/// ```
/// use relance::{Policy, Reason};
///
/// let policy = Policy::builder().attempts(3).build()?;
/// let _ = policy.retry(|| Err::<(), _>("down")).sleep(|_| ()).call();
/// let stats = policy.stats();
/// assert_eq!((stats.calls, stats.retries, stats.give_ups(Reason::Attempts)), (1, 2, 1));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    /// The calls that began.
    pub calls: u64,
    /// The attempts after the first.
    pub retries: u64,
    give_ups: [u64; Reason::ALL.len()],
}

impl Stats {
    /// The calls that gave up for `reason`.
    ///
    /// ```
    /// let stats = relance::Policy::default().stats();
    /// assert_eq!(relance::Reason::ALL.map(|reason| stats.give_ups(reason)).iter().sum::<u64>(), 0);
    /// ```
    pub const fn give_ups(&self, reason: Reason) -> u64 {
        self.give_ups[reason as usize]
    }
}

impl Policy {
    /// The calls, retries and give-ups so far.
    ///
    /// ```
    /// assert_eq!(relance::Policy::default().stats().calls, 0);
    /// ```
    pub fn stats(&self) -> Stats {
        self.counters.read()
    }
}

/// The order keeps the count that one thread writes a cache line away from what all others read.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Counters {
    first_thread: AtomicUsize,
    other_threads: OnceLock<Box<Lanes>>,
    give_ups: [AtomicU64; Reason::ALL.len()],
    retries: AtomicU64,
    first_threads_calls: AtomicU64,
}

struct Lanes {
    owners: [AtomicUsize; LANES],
    lanes: [Lane; LANES],
}

#[derive(Default)]
#[repr(align(64))]
struct Lane {
    owners_calls: AtomicU64,
    /// From threads that found no lane to claim.
    guests_calls: AtomicU64,
}

impl Counters {
    #[inline]
    pub(crate) fn count_call(&self) {
        let thread = thread_address();
        if self.first_thread.load(Relaxed) == thread {
            bump(&self.first_threads_calls);
        } else {
            self.count_call_from(thread);
        }
    }

    fn count_call_from(&self, thread: usize) {
        match self.other_threads.get() {
            Some(lanes) => lanes.count(thread),
            None => self.count_newcomer(thread),
        }
    }

    #[cold]
    fn count_newcomer(&self, thread: usize) {
        if claim(&self.first_thread, thread) {
            return bump(&self.first_threads_calls);
        }
        let owners = [const { AtomicUsize::new(UNCLAIMED) }; LANES];
        let lanes = || Box::new(Lanes { owners, lanes: core::array::from_fn(|_| Lane::default()) });
        self.other_threads.get_or_init(lanes).count(thread);
    }

    pub(crate) fn count_retry(&self) {
        self.retries.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_give_up(&self, reason: Reason) {
        self.give_ups[reason as usize].fetch_add(1, Relaxed);
    }

    fn read(&self) -> Stats {
        let lanes = self.other_threads.get().into_iter().flat_map(|others| &others.lanes);
        let counts = lanes.flat_map(|lane| [&lane.owners_calls, &lane.guests_calls]);
        Stats {
            calls: counts.chain([&self.first_threads_calls]).map(|calls| calls.load(Relaxed)).sum(),
            retries: self.retries.load(Relaxed),
            give_ups: self.give_ups.each_ref().map(|count| count.load(Relaxed)),
        }
    }
}

impl Lanes {
    #[inline]
    fn count(&self, thread: usize) {
        // Fibonacci hashing: the addresses differ only in their middle bits.
        let hash = (thread as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let home = (hash >> (u64::BITS - LANES.ilog2())) as usize;
        let mut near = (0..PROBES).map(|step| (home + step) % LANES);
        match near.find(|&lane| claim(&self.owners[lane], thread)) {
            Some(lane) => bump(&self.lanes[lane].owners_calls),
            None => _ = self.lanes[home].guests_calls.fetch_add(1, Relaxed),
        }
    }
}

impl fmt::Debug for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read().fmt(f)
    }
}

/// No two living threads have the same. One that inherits an address inherits its counters.
#[inline]
fn thread_address() -> usize {
    std::thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| core::ptr::from_ref(anchor).addr())
}

#[inline]
fn claim(owner: &AtomicUsize, thread: usize) -> bool {
    match owner.load(Relaxed) {
        UNCLAIMED => owner.compare_exchange(UNCLAIMED, thread, Relaxed, Relaxed).is_ok(),
        owner => owner == thread,
    }
}

#[inline]
fn bump(own_count: &AtomicU64) {
    own_count.store(own_count.load(Relaxed) + 1, Relaxed);
}
