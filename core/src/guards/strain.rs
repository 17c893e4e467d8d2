//! Whether a server that timed out is still short of capacity.
//!
//! Such a server answers ever more slowly before it times out again. If its slow successes paid
//! for more retries, the waiting calls would fill its queue each time that it emptied.

use crate::time::{Nanos, SECOND};

/// A success is slow if it took more than this part of the timeout.
const PART: Nanos = 10;
/// A server may be slow by nature, though, while a queue that drains gets ever quicker. So the
/// strain is over once this many slow successes, over this long, were none a tenth quicker than
/// the quickest before them, and none twice as slow.
const STEADY_SUCCESSES: u8 = 8;
const STEADY: Nanos = 4 * SECOND;
/// It is also over this long after the last timeout, or the last slow success of a call that had
/// timed out. By then every waiting call has asked.
const MEMORY: Nanos = 40 * SECOND;

#[derive(Clone, Copy, Debug)]
pub(super) struct Strain {
    timeout: Nanos,
    quickest: Nanos,
    steady_from: Nanos,
    ends: Nanos,
    steady_successes: u8,
    /// Whether the last retry timed out, or was slow.
    pub(super) is_slow: bool,
}

impl Strain {
    pub(super) fn timed_out(known: Option<Self>, timeout: Nanos, now: Nanos) -> Self {
        let (ends, is_slow) = (now + MEMORY, true);
        let quickest = Nanos::MAX;
        let new = Self { timeout, quickest, steady_from: 0, ends, steady_successes: 0, is_slow };
        Self { timeout, ends, is_slow, ..known.unwrap_or(new) }
    }

    pub(super) fn succeeded(&mut self, took: Nanos, had_timed_out: bool, now: Nanos) {
        if took + took / 10 < self.quickest {
            (self.quickest, self.steady_from, self.steady_successes) = (took, now + STEADY, 0);
        }
        self.is_slow = took > self.timeout / PART;
        if self.is_slow {
            let is_steady = took <= 2 * self.quickest && self.quickest > self.timeout / PART;
            self.steady_successes = self.steady_successes.saturating_add(is_steady.into());
            if self.steady_successes >= STEADY_SUCCESSES && now >= self.steady_from {
                self.ends = now;
            } else if had_timed_out && self.lasts(now) {
                self.ends = now + MEMORY;
            }
        }
    }

    pub(super) const fn lasts(&self, now: Nanos) -> bool {
        now < self.ends
    }
}
