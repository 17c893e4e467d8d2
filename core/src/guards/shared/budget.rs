use core::fmt;
use core::hash::{BuildHasher, Hash};
use core::sync::atomic::Ordering::Relaxed;
use core::task::Waker;
use core::time::Duration;
use std::boxed::Box;
use std::hash::RandomState;
use std::sync::Arc;

use super::keyed::Keyed;
use super::line::{Lined, Wakeups};
use super::sync::{AtomicBool, Mutex, lock};
use crate::SettingError;
use crate::machine::{BudgetState, BudgetTable, Line, RateLimitState};

/// A retry budget. Clones share it. It keeps one level for plain retries, and one for each origin
/// of an HTTP client. It also keeps the pace at which throttled calls take turns.
#[derive(Clone)]
pub struct Budget(Arc<Inner>);

struct Inner {
    full: BudgetState,
    hasher: RandomState,
    // Copies of what the lock guards, so that a success need not take it. A stale read loses at
    // most that success's credit.
    plain_is_low: AtomicBool,
    keyed_is_low: AtomicBool,
    is_pacing: AtomicBool,
    levels: Mutex<Levels>,
    paces: Mutex<Keyed<Lined<RateLimitState>>>,
}

struct Levels {
    plain: BudgetState,
    keyed: Option<Box<BudgetTable>>,
}

impl Budget {
    /// A full budget that pays for `capacity` failed retries. The default is 50.
    pub fn new(capacity: u32) -> Result<Self, SettingError> {
        BudgetState::new(capacity.into()).map(Self::from)
    }

    /// The level that plain retries use, from 0 to the capacity.
    pub fn level(&self) -> f64 {
        lock(&self.0.levels).plain.level()
    }

    /// Whether the level of every key is full and no call is paced, so that a success need not
    /// work out its key or its credential.
    #[inline]
    pub fn is_full(&self) -> bool {
        !self.0.keyed_is_low.load(Relaxed) && !self.0.is_pacing.load(Relaxed)
    }

    /// The key of an origin, or of a credential. The hash is secret, so that no origin can pick another's level.
    pub fn key(&self, origin: impl Hash) -> u64 {
        self.0.hasher.hash_one(origin)
    }

    /// Fills every level, and forgets every pace.
    ///
    /// ```
    /// let budget = relance::Budget::default();
    /// budget.reset();
    /// assert!(budget.is_full());
    /// ```
    pub fn reset(&self) {
        self.forget_paces(true);
        let mut levels = lock(&self.0.levels);
        *levels = Levels { plain: self.0.full, keyed: None };
        self.0.plain_is_low.store(false, Relaxed);
        self.0.keyed_is_low.store(false, Relaxed);
    }

    /// In a forked child, forgets the parent's calls.
    pub fn after_fork(&self) {
        self.forget_paces(false);
    }

    fn forget_paces(&self, are_woken: bool) {
        let mut wakeups = Wakeups::default();
        let mut paces = lock(&self.0.paces);
        paces.states.values_mut().for_each(|pace| pace.dismiss(are_woken, &mut wakeups));
        *paces = Keyed::new();
        self.0.is_pacing.store(false, Relaxed);
    }

    #[inline]
    pub(super) fn is_low(&self, key: Option<u64>) -> bool {
        let is_low = if key.is_some() { &self.0.keyed_is_low } else { &self.0.plain_is_low };
        is_low.load(Relaxed) || self.0.is_pacing.load(Relaxed)
    }

    pub(super) fn pace<R>(
        &self,
        (key, create): (u64, bool),
        (waker, now): (Option<&Waker>, Duration),
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        if !create && !self.0.is_pacing.load(Relaxed) {
            return None;
        }
        let mut wakeups = Wakeups::default();
        let mut paces = lock(&self.0.paces);
        paces.sweep(now, |pace| pace.waiters.is_empty() && pace.state.is_at_rest(now));
        if create {
            paces.states.entry(key).or_insert_with(|| Lined::new(RateLimitState::pace()));
        }
        self.0.is_pacing.store(!paces.states.is_empty(), Relaxed);
        Some(paces.states.get_mut(&key)?.update(waker, &mut wakeups, update))
    }

    pub(super) fn update<R>(
        &self,
        key: Option<u64>,
        now: Duration,
        update: impl FnOnce(&mut BudgetState) -> R,
    ) -> R {
        let mut levels = lock(&self.0.levels);
        let Some(key) = key else {
            let result = update(&mut levels.plain);
            self.0.plain_is_low.store(!levels.plain.is_full(), Relaxed);
            return result;
        };
        let table = levels.keyed.get_or_insert_with(empty_table);
        let result = table.update(key, self.0.full, now, update);
        self.0.keyed_is_low.store(!table.is_empty(), Relaxed);
        result
    }
}

/// Out of line, so that the table's size is not added to every caller's stack frame.
#[cold]
#[inline(never)]
fn empty_table() -> Box<BudgetTable> {
    Box::default()
}

impl From<BudgetState> for Budget {
    fn from(full: BudgetState) -> Self {
        Self(Arc::new(Inner {
            full,
            hasher: RandomState::new(),
            plain_is_low: AtomicBool::new(!full.is_full()),
            keyed_is_low: AtomicBool::new(false),
            is_pacing: AtomicBool::new(false),
            paces: Mutex::new(Keyed::new()),
            levels: Mutex::new(Levels { plain: full, keyed: None }),
        }))
    }
}

impl Default for Budget {
    fn default() -> Self {
        BudgetState::default().into()
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget").field("level", &self.level()).finish_non_exhaustive()
    }
}
