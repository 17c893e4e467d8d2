//! What holds retries back: the real budget, or a small model of another library's.

use std::collections::VecDeque;
use std::time::Duration;

use relance::machine::{BudgetState, Failure, RateLimitSettings, RateLimitState};

const AWS_CAPACITY: u32 = 500;
const AWS_RETRY_COST: u32 = 14;
const AWS_THROTTLED_COST: u32 = 5;

const FINAGLE_WINDOW: Duration = Duration::from_secs(10);
const FINAGLE_CALLS_PER_RETRY: usize = 5;
/// Ten retries a second, over the window.
const FINAGLE_RESERVE: usize = 100;

#[derive(Clone, Debug)]
pub enum Limiter {
    None,
    /// A retry takes tokens before its sleep. A success returns what it took, or else adds one.
    Aws {
        tokens: u32,
    },
    /// Retries may be a fifth of the recent calls, plus a reserve.
    Finagle {
        calls: VecDeque<Duration>,
        retries: VecDeque<Duration>,
    },
    /// The budget, and the pace that comes with it.
    Relance(BudgetState),
    /// The budget and a rate limit.
    Paced(BudgetState, Box<RateLimitState>),
}

impl Limiter {
    pub const AWS: Self = Self::Aws { tokens: AWS_CAPACITY };
    pub const FINAGLE: Self = Self::Finagle { calls: VecDeque::new(), retries: VecDeque::new() };

    pub fn relance() -> Self {
        Self::Relance(BudgetState::default())
    }

    pub fn paced(settings: RateLimitSettings) -> Self {
        let limit = RateLimitState::new(settings).expect("these settings agree");
        Self::Paced(BudgetState::default(), Box::new(limit))
    }

    pub(crate) fn rate_limit(&mut self) -> Option<&mut RateLimitState> {
        if let Self::Paced(_, limit) = self { Some(limit) } else { None }
    }

    pub(crate) fn call_started(&mut self, now: Duration) {
        if let Self::Finagle { calls, .. } = self {
            calls.push_back(now);
        }
    }

    /// The tokens taken for a retry, or `None` if the model refuses it. The real budget is not
    /// asked here: the core asks it, after the sleep.
    pub(crate) fn pay_for_retry(&mut self, failure: Failure, now: Duration) -> Option<u32> {
        match self {
            Self::Aws { tokens } => {
                let cost = if failure.throttled { AWS_THROTTLED_COST } else { AWS_RETRY_COST };
                *tokens = tokens.checked_sub(cost)?;
                Some(cost)
            }
            Self::Finagle { calls, retries } => {
                for times in [&mut *calls, &mut *retries] {
                    times.drain(..times.partition_point(|&time| time + FINAGLE_WINDOW <= now));
                }
                let allowed = calls.len() / FINAGLE_CALLS_PER_RETRY + FINAGLE_RESERVE;
                (retries.len() < allowed).then(|| retries.push_back(now)).map(|()| 0)
            }
            Self::None | Self::Relance(_) | Self::Paced(..) => Some(0),
        }
    }

    pub(crate) fn succeeded(&mut self, paid: u32) {
        if let Self::Aws { tokens } = self {
            *tokens = (*tokens + paid.max(1)).min(AWS_CAPACITY);
        }
    }
}
