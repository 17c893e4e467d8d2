use super::line::{Line, Queue, Waiter};
use super::permit::Stop;
use crate::errors::Reason;
use crate::settings::{Setting, SettingError, Value};
use crate::time::Nanos;

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    generation: u32,
}

/// A limit on attempts in flight, as plain data. The calls that wait for it are in a [`Line`].
#[derive(Clone, Copy, Debug)]
pub struct BulkheadState {
    limit: u32,
    in_flight: u32,
    generation: u32,
    queue: Queue,
}

impl BulkheadState {
    /// A bulkhead with `limit` free slots, for which no call waits.
    pub fn new(limit: Value<'_>) -> Result<Self, SettingError> {
        let limit = Setting::Limit.count(limit)?;
        Ok(Self { limit, in_flight: 0, generation: 0, queue: Queue::new(0) })
    }

    /// Lets this many calls wait for a slot.
    pub fn with_queue(self, queue: Value<'_>) -> Result<Self, SettingError> {
        Ok(Self { queue: Queue::new(Setting::Queue.room(queue)?), ..self })
    }

    /// How many slots there are.
    pub const fn limit(&self) -> u32 {
        self.limit
    }

    /// How many slots are taken.
    pub const fn in_flight(&self) -> u32 {
        self.in_flight
    }

    /// Frees every slot: after `fork()`, the threads that held them do not exist. Empty its line too.
    pub const fn reset(&mut self) {
        self.in_flight = 0;
        self.generation = self.generation.wrapping_add(1);
        self.queue = Queue::new(self.queue.limit);
    }

    #[inline]
    pub(super) fn ask(
        &mut self,
        line: &mut dyn Line,
        waiter: &mut Waiter,
        now: Nanos,
    ) -> Result<Slot, Stop> {
        let free = self.limit - self.in_flight;
        if self.queue.is_front(line, waiter, free > 0, now) && free > 0 {
            self.in_flight += 1;
            return Ok(Slot { generation: self.generation });
        }
        if waiter.patience > 0 && self.queue.limit > 0 && !self.queue.is_full(line, waiter, free) {
            let timer = self.queue.stand(line, waiter, (1.0, None), now);
            if line.waiting() > 0 {
                return Err(Stop::Wait(timer));
            }
        }
        Err(Stop::refused(Reason::BulkheadFull, None))
    }

    #[inline]
    pub(super) fn leave(&mut self, line: &mut dyn Line, slot: Slot) {
        if slot.generation == self.generation {
            self.in_flight = self.in_flight.saturating_sub(1);
            self.queue.wake_front(line);
        }
    }

    pub(super) fn leave_line(&mut self, line: &mut dyn Line, waiter: &Waiter) {
        if self.queue.leave(line, waiter, 1.0) && self.in_flight < self.limit {
            self.queue.wake_front(line);
        }
    }
}
