use crate::time::power;

/// How the delay grows from one retry to the next, before jitter.
///
/// ```
/// use relance::{Backoff, Jitter, Policy};
///
/// let policy = Policy::builder().backoff(Backoff::Linear).jitter(Jitter::None).build()?;
/// let delays: Vec<_> = policy.schedule(0).map(|delay| delay.as_millis()).collect();
/// assert_eq!(delays, [500, 1000, 1500]);
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backoff {
    /// Each delay is the last one times `multiplier`.
    Exponential,
    /// 1, 2, 3, 4 times `delay`.
    Linear,
    /// Always `delay`.
    Constant,
    /// 1, 1, 2, 3, 5 times `delay`.
    Fibonacci,
}

/// This term exceeds the number of nanoseconds in the longest delay.
const LAST_FIBONACCI_TERM: u32 = 80;

impl Backoff {
    pub(super) const ALL: [Self; 4] =
        [Self::Exponential, Self::Linear, Self::Constant, Self::Fibonacci];

    pub(super) const fn as_str(self) -> &'static str {
        match self {
            Self::Exponential => "exponential",
            Self::Linear => "linear",
            Self::Constant => "constant",
            Self::Fibonacci => "fibonacci",
        }
    }

    /// The delay before `retry`, which counts from 1, as a multiple of the first delay.
    pub(super) fn growth(self, retry: u32, multiplier: f64) -> f64 {
        match self {
            Self::Exponential => power(multiplier, retry - 1),
            Self::Linear => f64::from(retry),
            Self::Constant => 1.0,
            Self::Fibonacci => {
                (0..retry.min(LAST_FIBONACCI_TERM)).fold((0.0, 1.0), |(a, b), _| (b, a + b)).0
            }
        }
    }
}
