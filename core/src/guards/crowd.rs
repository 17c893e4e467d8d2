//! Whether calls join a pace's line faster than it lets them out.
//!
//! First attempts never wait, so they can use up every turn. A pool of workers then slows down,
//! because the workers end up in the line, and a batch has no more first attempts to make. Calls
//! that keep arriving are not slowed, so the line rises, and waiting in it helps none of them.

use crate::time::{Nanos, SECOND, from_seconds};

/// The line rises while it outgrows its peak by a twentieth at least once in these seconds.
const RISE: f64 = 1.5;
/// A pool fills the line sooner than this. After it, a rising line gets `SHARE` turns for each
/// other attempt that gets through.
const ONSET: f64 = 2.0;
const SHARE: f64 = 0.5;
const MOST_PASSES: f64 = 2.0;
/// After a rise this long, ordinary retries are quicker if most attempts get through.
const LONG_RISE: Nanos = 6 * SECOND;
/// A call whose patience has run out stays only in a line that has not risen for this long.
const SETTLED: Nanos = 10 * SECOND;
const SWAMPED_FOR: Nanos = 60 * SECOND;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Crowd {
    /// The most calls that have waited since the line was last empty, and when that was.
    peak: usize,
    peak_at: Nanos,
    rising_since: Nanos,
    /// The other attempts that got through during the rise, less those that were refused.
    balance: i32,
    passes: f64,
    swamped_until: Nanos,
}

impl Crowd {
    pub(super) fn count(&mut self, waiting: usize, now: Nanos) {
        if waiting == 0 {
            *self = Self { swamped_until: self.swamped_until, ..Self::default() };
        } else if waiting > self.peak + self.peak / 20 {
            if self.rise(now).is_none() {
                (self.rising_since, self.balance) = (now, 0);
            }
            (self.peak, self.peak_at) = (waiting, now);
        }
    }

    fn rise(&self, now: Nanos) -> Option<Nanos> {
        let is_rising = self.peak > 0 && now < self.peak_at + from_seconds(RISE);
        is_rising.then(|| self.peak_at.saturating_sub(self.rising_since))
    }

    /// Whether calls go on with ordinary retries. `is_impatient` is of the call that asks.
    pub(super) fn is_swamped(&mut self, is_impatient: bool, now: Nanos) -> bool {
        let is_mild = self.balance > 0 && self.rise(now) >= Some(LONG_RISE);
        let is_hopeless = is_impatient && self.peak > 0 && now < self.peak_at + SETTLED;
        if now >= self.swamped_until && (is_mild || is_hopeless) {
            self.swamped_until = now + SWAMPED_FOR;
        }
        now < self.swamped_until
    }

    /// An attempt that did not wait has ended. Gives whether that lets the front go.
    pub(super) fn overtaken(&mut self, got_through: bool, now: Nanos) -> bool {
        self.balance = self.balance.saturating_add(if got_through { 1 } else { -1 });
        if got_through && self.rise(now) >= Some(from_seconds(ONSET)) {
            self.passes = (self.passes + SHARE).min(MOST_PASSES);
        }
        self.has_pass()
    }

    pub(super) fn has_pass(&self) -> bool {
        self.passes >= 1.0
    }

    pub(super) fn use_pass(&mut self) {
        self.passes = (self.passes - 1.0).max(0.0);
    }
}
