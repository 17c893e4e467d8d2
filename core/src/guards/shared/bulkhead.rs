use std::sync::Arc;

use super::sync::{Mutex, lock};
use crate::SettingError;
use crate::machine::BulkheadState;

/// Bounds the attempts in flight, and refuses the rest at once. Clones share it. A sleeping call
/// holds no slot.
///
/// ```
/// let bulkhead = relance::Bulkhead::new(8)?;
/// assert_eq!((bulkhead.in_flight(), bulkhead.limit()), (0, 8));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bulkhead(Arc<Mutex<BulkheadState>>);

impl Bulkhead {
    /// A bulkhead with `limit` slots. See [`Bulkhead`].
    pub fn new(limit: u32) -> Result<Self, SettingError> {
        BulkheadState::new(limit.into()).map(Self::from)
    }

    /// How many slots there are. See [`Bulkhead`].
    pub fn limit(&self) -> u32 {
        lock(&self.0).limit()
    }

    /// How many slots are taken. See [`Bulkhead`].
    pub fn in_flight(&self) -> u32 {
        lock(&self.0).in_flight()
    }

    /// Frees every slot: after `fork()`, the threads that held them do not exist.
    ///
    /// ```
    /// let bulkhead = relance::Bulkhead::new(8)?;
    /// bulkhead.reset();
    /// assert_eq!(bulkhead.in_flight(), 0);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn reset(&self) {
        self.update(BulkheadState::reset);
    }

    pub(super) fn update<R>(&self, update: impl FnOnce(&mut BulkheadState) -> R) -> R {
        update(&mut lock(&self.0))
    }
}

impl From<BulkheadState> for Bulkhead {
    fn from(state: BulkheadState) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }
}
