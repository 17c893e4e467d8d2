//! What a policy has done so far.

use core::fmt;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use super::tally::Tally;
use crate::{Policy, Reason};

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
    pub const fn give_ups(&self, reason: Reason) -> u64 {
        self.give_ups[reason as usize]
    }
}

impl Policy {
    /// The calls, retries and give-ups so far.
    pub fn stats(&self) -> Stats {
        self.counters.read()
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    calls: Tally,
    retries: AtomicU64,
    give_ups: [AtomicU64; Reason::ALL.len()],
}

impl Counters {
    #[inline]
    pub(crate) fn count_call(&self) {
        self.calls.add_one();
    }

    pub(crate) fn count_retry(&self) {
        self.retries.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_give_up(&self, reason: Reason) {
        self.give_ups[reason as usize].fetch_add(1, Relaxed);
    }

    fn read(&self) -> Stats {
        Stats {
            calls: self.calls.sum(),
            retries: self.retries.load(Relaxed),
            give_ups: self.give_ups.each_ref().map(|count| count.load(Relaxed)),
        }
    }
}

impl fmt::Debug for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read().fmt(f)
    }
}
