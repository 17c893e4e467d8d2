use core::task::Waker;
use std::sync::Arc;

use super::line::{Lined, Wakeups};
use super::sync::{Mutex, lock};
use crate::SettingError;
use crate::machine::{BulkheadState, Line};

/// Bounds the attempts in flight, and refuses the rest unless it has a queue. Clones share it. A
/// call that sleeps or waits holds no slot.
#[derive(Clone, Debug)]
pub struct Bulkhead(Arc<Mutex<Lined<BulkheadState>>>);

impl Bulkhead {
    /// A bulkhead with `limit` slots.
    pub fn new(limit: u32) -> Result<Self, SettingError> {
        BulkheadState::new(limit.into()).map(Self::from)
    }

    /// A bulkhead at which up to `queue` calls wait for a slot, first come first served.
    pub fn with_queue(limit: u32, queue: u32) -> Result<Self, SettingError> {
        BulkheadState::new(limit.into())?.with_queue(queue.into()).map(Self::from)
    }

    /// How many calls wait for a slot.
    pub fn waiting(&self) -> usize {
        lock(&self.0).waiters.len()
    }

    /// How many slots there are.
    pub fn limit(&self) -> u32 {
        lock(&self.0).state.limit()
    }

    /// How many slots are taken.
    pub fn in_flight(&self) -> u32 {
        lock(&self.0).state.in_flight()
    }

    /// Frees every slot and forgets every waiter: after `fork()`, their threads do not exist.
    ///
    /// ```
    /// let bulkhead = relance::Bulkhead::new(8)?;
    /// bulkhead.reset();
    /// assert_eq!(bulkhead.in_flight(), 0);
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn reset(&self) {
        let mut wakeups = Wakeups::default();
        let mut lined = lock(&self.0);
        lined.state.reset();
        lined.dismiss(false, &mut wakeups);
    }

    #[inline]
    pub(super) fn update<R>(
        &self,
        waker: Option<&Waker>,
        update: impl FnOnce(&mut BulkheadState, &mut dyn Line) -> R,
    ) -> R {
        let mut wakeups = Wakeups::default();
        let mut lined = lock(&self.0);
        lined.update(waker, &mut wakeups, update)
    }
}

impl From<BulkheadState> for Bulkhead {
    fn from(state: BulkheadState) -> Self {
        Self(Arc::new(Mutex::new(Lined::new(state))))
    }
}
