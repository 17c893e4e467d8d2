//! Recent latencies, in fixed memory.

use crate::time::Nanos;

/// Four buckets to each doubling, from 65 µs to 18 minutes.
const BUCKETS: usize = 96;
const SHORTEST_BITS: u32 = 16;
/// Fewer than this say nothing about a tail.
const FEWEST: u16 = 20;
/// At this many, the counts are halved, so that old latencies fade.
const MOST: u16 = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Latencies {
    counts: [u16; BUCKETS],
    total: u16,
}

impl Default for Latencies {
    fn default() -> Self {
        Self { counts: [0; BUCKETS], total: 0 }
    }
}

impl Latencies {
    pub(super) fn record(&mut self, time: Nanos) {
        if self.total == MOST {
            self.counts.iter_mut().for_each(|count| *count /= 2);
            self.total = self.counts.iter().sum();
        }
        let time = time.max(1 << SHORTEST_BITS);
        let bits = time.ilog2();
        let bucket = 4 * (bits - SHORTEST_BITS) as usize + (time >> (bits - 2)) as usize % 4;
        self.counts[bucket.min(BUCKETS - 1)] += 1;
        self.total += 1;
    }

    /// A time that at least this percentage stayed under.
    pub(super) fn percentile(&self, percent: u32) -> Option<Nanos> {
        let wanted = u32::from(self.total) * percent;
        let mut seen = 0;
        let bucket = self.counts.iter().position(|&count| {
            seen += u32::from(count) * 100;
            seen >= wanted
        })?;
        let upper_edge = (5 + bucket as Nanos % 4) << (bucket as u32 / 4 + SHORTEST_BITS - 2);
        (self.total >= FEWEST).then_some(upper_edge)
    }
}
