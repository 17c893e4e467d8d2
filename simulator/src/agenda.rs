//! The virtual clock.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use relance::machine::Host;

/// The platform of one step of a simulated call.
pub struct Moment {
    pub now: Duration,
    pub seed: u64,
}

impl Host for Moment {
    fn now(&mut self) -> Duration {
        self.now
    }

    fn seed(&mut self) -> u64 {
        self.seed
    }
}

/// Events in the order of their time, and then of their scheduling.
pub struct Agenda<E> {
    pending: BinaryHeap<Reverse<(Duration, u64, E)>>,
    scheduled: u64,
    now: Duration,
}

impl<E: Ord> Agenda<E> {
    pub fn new() -> Self {
        Self { pending: BinaryHeap::new(), scheduled: 0, now: Duration::ZERO }
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn after(&mut self, wait: Duration, event: E) {
        self.scheduled += 1;
        self.pending.push(Reverse((self.now + wait, self.scheduled, event)));
    }

    /// Moves the clock to the next event.
    pub fn advance(&mut self) -> Option<E> {
        let Reverse((time, _, event)) = self.pending.pop()?;
        self.now = time;
        Some(event)
    }
}
