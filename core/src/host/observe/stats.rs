//! What a policy has done so far.

use core::fmt;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use super::tally::Tally;
use crate::machine::Count;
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
    /// The attempts that followed a failure.
    pub retries: u64,
    /// The hedges that were sent.
    pub hedges: u64,
    /// The hedges that succeeded before the attempt that they copied.
    pub hedges_won: u64,
    /// The hedges that were due, and were not sent.
    pub hedges_held: u64,
    /// The time that calls have stood in line, for turns and slots.
    pub queued: Duration,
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
    rarer: [AtomicU64; Count::LEN],
}

impl Counters {
    #[inline]
    pub fn add(&self, count: Count, amount: u64) {
        match count {
            Count::Calls => self.calls.add_one(),
            _ => _ = self.rarer[count.index()].fetch_add(amount, Relaxed),
        }
    }

    fn read(&self) -> Stats {
        let read = |count: Count| self.rarer[count.index()].load(Relaxed);
        Stats {
            calls: self.calls.sum(),
            retries: read(Count::Retries),
            hedges: read(Count::Hedges),
            hedges_won: read(Count::HedgesWon),
            hedges_held: read(Count::HedgesHeld),
            queued: Duration::from_nanos(read(Count::Queued)),
            give_ups: Reason::ALL.map(|reason| read(Count::GiveUps(reason))),
        }
    }
}

impl fmt::Debug for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read().fmt(f)
    }
}
