use crate::settings::{Setting, SettingError, Value};

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    generation: u32,
}

/// A limit on attempts in flight, as plain data.
///
/// ```
/// let mut bulkhead = relance::machine::BulkheadState::new(8.into())?;
/// bulkhead.reset();
/// assert_eq!((bulkhead.in_flight(), bulkhead.limit()), (0, 8));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BulkheadState {
    limit: u32,
    in_flight: u32,
    generation: u32,
}

impl BulkheadState {
    /// A bulkhead with `limit` free slots. See [`BulkheadState`].
    pub fn new(limit: Value<'_>) -> Result<Self, SettingError> {
        Ok(Self { limit: Setting::Limit.count(limit)?, in_flight: 0, generation: 0 })
    }

    /// How many slots there are.
    pub const fn limit(&self) -> u32 {
        self.limit
    }

    /// How many slots are taken.
    pub const fn in_flight(&self) -> u32 {
        self.in_flight
    }

    /// Frees every slot: after `fork()`, the threads that held them do not exist.
    pub const fn reset(&mut self) {
        self.in_flight = 0;
        self.generation = self.generation.wrapping_add(1);
    }

    pub(super) fn enter(&mut self) -> Option<Slot> {
        (self.in_flight < self.limit).then(|| {
            self.in_flight += 1;
            Slot { generation: self.generation }
        })
    }

    pub(super) fn leave(&mut self, slot: Slot) {
        if slot.generation == self.generation {
            self.in_flight = self.in_flight.saturating_sub(1);
        }
    }
}
