//! A state for each origin, for as long as it has something to remember.

use core::time::Duration;
use std::collections::BTreeMap;

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Keyed<T> {
    pub(super) states: BTreeMap<u64, T>,
    next_sweep: Duration,
}

impl<T> Keyed<T> {
    pub(super) const fn new() -> Self {
        Self { states: BTreeMap::new(), next_sweep: Duration::ZERO }
    }

    /// From time to time, drops the states that are at rest.
    pub(super) fn sweep(&mut self, now: Duration, is_at_rest: impl Fn(&T) -> bool) {
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.states.retain(|_, state| !is_at_rest(state));
        }
    }
}
