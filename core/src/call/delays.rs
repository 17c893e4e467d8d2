//! Whether a retry can follow, and after how long.

use core::borrow::Borrow;
use core::time::Duration;

use rand::SeedableRng;

use crate::errors::Reason;
use crate::settings::{Random, Settings, draw};
use crate::time::{LONGEST, Nanos, duration, nanos};

/// Patience adds up this many delays, and takes the rest to equal the last.
const SUMMED_DELAYS: u32 = 64;
const LONGEST_SCHEDULE: u32 = 100_000;
const ENDLESS_SCHEDULE: u32 = 100;

/// The waits of one call.
#[derive(Clone, Debug, Default)]
pub(super) struct Delays {
    /// Seeded at the first draw, which most calls never make.
    random: Option<Random>,
    last: Nanos,
    hinted: Nanos,
    pub(super) waited: Nanos,
}

/// Why no delay would lead to a retry, if none would. `left` is the time to the deadline.
#[inline]
pub(super) fn limit_reached(
    settings: &Settings,
    made: u32,
    hint: Nanos,
    left: Nanos,
) -> Option<Reason> {
    if left == 0 {
        Some(Reason::Deadline)
    } else if settings.attempts().is_some_and(|limit| made >= limit) {
        Some(Reason::Attempts)
    } else if hint > settings.max_retry_after {
        Some(Reason::RetryAfterTooLong)
    } else {
        (hint >= left).then_some(Reason::Deadline)
    }
}

impl Delays {
    fn random(&mut self, settings: &Settings, seed: impl FnOnce() -> u64) -> &mut Random {
        self.random
            .get_or_insert_with(|| Random::seed_from_u64(settings.seed().unwrap_or_else(seed)))
    }

    /// The wait after attempt `made`. `custom` comes from the user's backoff function.
    #[inline]
    pub(super) fn after(
        &mut self,
        settings: &Settings,
        made: u32,
        (hint, custom): (Nanos, Option<Nanos>),
        seed: impl FnOnce() -> u64,
    ) -> Nanos {
        let last = self.last;
        self.last = settings.jittered_delay(made, custom, last, self.random(settings, seed));
        self.hinted = self.hinted.saturating_add(hint);
        // Jitter goes on top of the hint, or all who were told "1 s" would return together.
        (hint + self.last).min(LONGEST)
    }

    /// A wait of up to `window`, for a dry budget.
    pub(super) fn within(
        &mut self,
        settings: &Settings,
        window: Nanos,
        seed: impl FnOnce() -> u64,
    ) -> Nanos {
        draw(self.random(settings, seed), 0, window)
    }

    /// How much longer the policy would have let this call sleep anyway.
    pub(super) fn patience(&self, settings: &Settings) -> Nanos {
        let Some(attempts) = settings.attempts() else { return Nanos::MAX };
        let summed = (attempts - 1).min(SUMMED_DELAYS);
        let first: Nanos = (1..=summed).map(|retry| settings.plain_delay(retry)).sum();
        let rest = f64::from(attempts - 1 - summed) * settings.plain_delay(SUMMED_DELAYS) as f64;
        first.saturating_add(rest as Nanos).saturating_add(self.hinted).saturating_sub(self.waited)
    }
}

/// The delays of a call whose attempts all fail at once: at most 100,000, and the first 100 if
/// neither attempts nor a deadline limit it.
pub fn schedule(settings: Settings, seed: u64) -> impl Iterator<Item = Duration> {
    schedule_with(settings, seed, |_| Some(None))
}

/// Like [`schedule`], with the user's backoff function. That gets the failed attempt's number, and
/// gives `Some(None)` for the policy's own backoff, or `None` to end the list, as when it raises.
pub fn schedule_with(
    settings: impl Borrow<Settings>,
    seed: u64,
    mut backoff: impl FnMut(u32) -> Option<Option<Duration>>,
) -> impl Iterator<Item = Duration> {
    let is_endless = settings.borrow().attempts().is_none() && settings.borrow().deadline.is_none();
    let mut delays = Delays { random: Some(Random::seed_from_u64(seed)), ..Delays::default() };
    let retries = 1..(if is_endless { ENDLESS_SCHEDULE } else { LONGEST_SCHEDULE }) + 1;
    let waits = retries.map_while(move |made| {
        let settings = settings.borrow();
        let left = settings.deadline.map_or(Nanos::MAX, |deadline| deadline - delays.waited);
        limit_reached(settings, made, 0, left).is_none().then_some(())?;
        let wait = delays.after(settings, made, (0, backoff(made)?.map(nanos)), || seed);
        (wait < left).then(|| {
            delays.waited = delays.waited.saturating_add(wait);
            duration(wait)
        })
    });
    waits.fuse()
}
