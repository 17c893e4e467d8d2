use core::fmt;
use core::hash::{BuildHasher, Hash};
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::boxed::Box;
use std::hash::RandomState;
use std::sync::Arc;

use super::sync::{AtomicBool, Mutex, lock};
use crate::SettingError;
use crate::machine::{BudgetState, BudgetTable};

/// A retry budget. Clones share it. It keeps one level for plain retries, and one for each origin
/// of an HTTP client.
///
/// ```
/// let budget = relance::Budget::default();
/// assert_eq!(budget.level(), 50.0);
/// ```
#[derive(Clone)]
pub struct Budget(Arc<Inner>);

struct Inner {
    full: BudgetState,
    hasher: RandomState,
    // Copies of what the lock guards, so that a success need not take it. A stale read loses at
    // most that success's credit.
    plain_is_low: AtomicBool,
    keyed_is_low: AtomicBool,
    levels: Mutex<Levels>,
}

struct Levels {
    plain: BudgetState,
    keyed: Option<Box<BudgetTable>>,
}

impl Budget {
    /// A full budget that pays for `capacity` failed retries. The default is 50.
    ///
    /// ```
    /// assert_eq!(relance::Budget::new(10)?.level(), 10.0);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn new(capacity: u32) -> Result<Self, SettingError> {
        BudgetState::new(capacity.into()).map(Self::from)
    }

    /// The level that plain retries use, from 0 to the capacity. See [`Budget::new`].
    pub fn level(&self) -> f64 {
        lock(&self.0.levels).plain.level()
    }

    /// Whether the level of every key is full, so that a success need not work out its key.
    ///
    /// ```
    /// assert!(relance::Budget::default().is_full());
    /// ```
    #[inline]
    pub fn is_full(&self) -> bool {
        !self.0.keyed_is_low.load(Relaxed)
    }

    /// The key of an origin. The hash is secret, so that no origin can pick another's level.
    ///
    /// ```
    /// let budget = relance::Budget::default();
    /// assert_ne!(budget.key("https://a.example"), budget.key("https://b.example"));
    /// ```
    pub fn key(&self, origin: impl Hash) -> u64 {
        self.0.hasher.hash_one(origin)
    }

    /// Fills every level.
    ///
    /// ```
    /// let budget = relance::Budget::default();
    /// budget.reset();
    /// assert!(budget.is_full());
    /// ```
    pub fn reset(&self) {
        let mut levels = lock(&self.0.levels);
        *levels = Levels { plain: self.0.full, keyed: None };
        self.0.plain_is_low.store(false, Relaxed);
        self.0.keyed_is_low.store(false, Relaxed);
    }

    #[inline]
    pub(super) fn is_low(&self, key: Option<u64>) -> bool {
        if key.is_some() { !self.is_full() } else { self.0.plain_is_low.load(Relaxed) }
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
