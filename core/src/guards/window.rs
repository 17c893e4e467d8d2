//! Calls and failures over a sliding stretch of time, in fixed memory.

use crate::time::Nanos;

const BUCKETS: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    calls: u32,
    failures: u32,
}

/// Slides by a tenth of its length at a time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Window {
    buckets: [Bucket; BUCKETS],
    newest: usize,
    newest_ends: Nanos,
}

impl Window {
    pub(super) fn record(&mut self, failed: bool, length: Nanos, now: Nanos) {
        let width = length.div_ceil(BUCKETS as Nanos);
        if now >= self.newest_ends + length {
            *self = Self { newest_ends: now + width, ..Self::default() };
        }
        while now >= self.newest_ends {
            self.newest += 1;
            self.newest %= BUCKETS;
            self.buckets[self.newest] = Bucket::default();
            self.newest_ends += width;
        }
        let bucket = &mut self.buckets[self.newest % BUCKETS];
        bucket.calls = bucket.calls.saturating_add(1);
        bucket.failures = bucket.failures.saturating_add(failed.into());
    }

    pub(super) fn reaches(&self, failure_rate: f64, min_calls: u32) -> bool {
        let total = |count: fn(&Bucket) -> u32| self.buckets.iter().map(count).map(f64::from).sum();
        let (calls, failures): (f64, f64) = (total(|it| it.calls), total(|it| it.failures));
        calls >= f64::from(min_calls) && failures / calls >= failure_rate
    }
}
