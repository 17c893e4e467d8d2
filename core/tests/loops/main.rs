//! The blocking and async loops.

#![cfg(feature = "tokio")]

mod awaited;
mod blocking;
mod errors;
mod gave_up;
mod guarded;
mod hedged;
mod interface;
mod nested;
mod queued;

use std::cell::Cell;
use std::time::Duration;

use relance::{Jitter, Policy, PolicyBuilder, Timer};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Delays of exactly 50, 100 and 200 ms.
fn exact() -> PolicyBuilder {
    Policy::builder().delay(ms(50)).jitter(Jitter::None)
}

fn down() -> Result<(), &'static str> {
    Err("down")
}

#[derive(Default)]
struct VirtualTime(Cell<Duration>);

impl VirtualTime {
    fn pass(&self, time: Duration) {
        self.0.set(self.0.get() + time);
    }
}

impl Timer for &VirtualTime {
    type Sleep = ();

    fn sleep(&mut self, delay: Duration) {
        self.pass(delay);
    }

    fn now(&self) -> Duration {
        self.0.get()
    }
}
