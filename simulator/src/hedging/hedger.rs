//! What decides on a copy: the real hedge, or a small model of another.

use std::collections::VecDeque;
use std::time::Duration;

use relance::machine::HedgeState;

/// Finagle's `BackupRequestFilter` with a `maxExtraLoad` of 5%: the 95th percentile of the last
/// 30 s, taken every 3 s, and a budget of 5% of the last 10 s of calls, plus 10 a second.
const FINAGLE_LATENCIES: Duration = Duration::from_secs(30);
const FINAGLE_REFRESH: Duration = Duration::from_secs(3);
const FINAGLE_BUDGET: Duration = Duration::from_secs(10);
const FINAGLE_CALLS_PER_COPY: usize = 20;
const FINAGLE_RESERVE: usize = 100;

#[derive(Clone, Debug)]
pub enum Hedger {
    None,
    /// Always a copy after this long, as in Polly and gRPC.
    Fixed(Duration),
    Finagle(Finagle),
    Relance(Box<HedgeState>),
}

#[derive(Clone, Debug, Default)]
pub struct Finagle {
    /// When each call ended, and how long it took.
    latencies: VecDeque<(Duration, Duration)>,
    delay: Option<Duration>,
    refreshed: Duration,
    copies: VecDeque<Duration>,
}

impl Hedger {
    /// In the order of the manual's columns. The fixed delay is the healthy server's p95.
    pub fn all() -> [Self; 4] {
        let fixed = Self::Fixed(Duration::from_millis(16));
        [Self::None, fixed, Self::Finagle(Finagle::default()), Self::Relance(Box::default())]
    }

    /// A model lends the machine a fresh state with its own delay, which refuses no copy.
    pub(super) fn update<R>(&mut self, update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        let delay = match self {
            Self::None => return None,
            Self::Relance(state) => return Some(update(state)),
            Self::Fixed(delay) => *delay,
            Self::Finagle(finagle) => finagle.delay?,
        };
        Some(update(&mut HedgeState::new(Some(delay.into())).expect("a latency is a valid delay")))
    }

    /// Whether a model lets the machine hear that a copy is due.
    pub(super) fn allows_copy(&mut self, now: Duration) -> bool {
        let Self::Finagle(Finagle { latencies, copies, .. }) = self else { return true };
        copies.drain(..copies.partition_point(|&sent| sent + FINAGLE_BUDGET <= now));
        let old = latencies.partition_point(|&(ended, _)| ended + FINAGLE_BUDGET <= now);
        let allowed = (latencies.len() - old) / FINAGLE_CALLS_PER_COPY + FINAGLE_RESERVE;
        (copies.len() < allowed).then(|| copies.push_back(now)).is_some()
    }

    pub(super) fn answered(&mut self, took: Duration, now: Duration) {
        let Self::Finagle(finagle) = self else { return };
        let latencies = &mut finagle.latencies;
        latencies.push_back((now, took));
        if now >= finagle.refreshed + FINAGLE_REFRESH {
            latencies
                .drain(..latencies.partition_point(|&(ended, _)| ended + FINAGLE_LATENCIES <= now));
            let mut times: Vec<_> = latencies.iter().map(|&(_, took)| took).collect();
            let rank = times.len() * 95 / 100;
            (finagle.delay, finagle.refreshed) = (Some(*times.select_nth_unstable(rank).1), now);
        }
    }
}
