use rand::RngExt;

use crate::time::{Nanos, scale};

/// Gives the same numbers on 32 and 64 bits, which `SmallRng` does not.
pub(crate) type Random = rand::rngs::Xoshiro128PlusPlus;

/// How delays are spread, so that callers who failed together do not return together.
///
/// ```
/// use relance::{Jitter, Policy};
///
/// let policy = Policy::builder().jitter(Jitter::Fraction(0.2)).build()?;
/// let first = policy.schedule(7).next().unwrap();
/// assert!((400..=600).contains(&first.as_millis()));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jitter {
    /// Between zero and the delay.
    Full,
    /// Between half the delay and the delay.
    Equal,
    /// Between the first delay and three times the last one. It replaces the backoff's growth.
    Decorrelated,
    /// Exactly the delay.
    None,
    /// Within this fraction of the delay, on either side: 0.2 is ±20%.
    Fraction(f64),
}

impl Jitter {
    pub(super) const NAMED: [(&'static str, Self); 4] = [
        ("full", Self::Full),
        ("equal", Self::Equal),
        ("decorrelated", Self::Decorrelated),
        ("none", Self::None),
    ];

    /// The interval to draw from, cut to the limits. `delay` is already capped at `max`.
    pub(super) fn interval(
        self,
        delay: Nanos,
        last: Nanos,
        min: Nanos,
        max: Nanos,
    ) -> (Nanos, Nanos) {
        let (low, high) = match self {
            Self::Full => (0, delay),
            Self::Equal => (delay / 2, delay),
            // A first delay at the cap would otherwise leave no interval at all.
            Self::Decorrelated => (delay.min(max / 2), 3 * last.max(delay)),
            Self::None => (delay, delay),
            Self::Fraction(part) => (scale(delay, 1.0 - part), scale(delay, 1.0 + part)),
        };
        // An interval wholly under `min` moves up: cutting it would line every call up on `min`.
        let high = if high <= min { min + (high - low) } else { high };
        (low.max(min), high.min(max))
    }
}

pub(crate) fn draw(random: &mut Random, low: Nanos, high: Nanos) -> Nanos {
    low + ((high - low) as f64 * random.random::<f64>()) as Nanos
}
