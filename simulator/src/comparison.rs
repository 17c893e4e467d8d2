//! One fault under naive retries, under backoff with jitter, and with the budget, second by second.

use std::time::Duration;

use relance::SettingError;
use relance::machine::{RateLimitSettings, Setting, Settings};

use crate::run::mean;
use crate::{Fault, Limiter, Run, Workload, simulate};

/// The charts cover this many seconds.
pub const SECONDS: u64 = 60;
/// The run goes on after that, so that the last calls on the charts can end.
const ENDS: Duration = Duration::from_secs(SECONDS + 30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incident {
    Blip,
    Outage,
    RateLimit,
    Overload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The policy's number of attempts and its time limits, with no delay.
    Naive,
    /// The policy alone.
    Backoff,
    /// The policy and a default budget.
    Budget,
    /// With `RateLimit()` as well.
    Paced,
}

pub struct Timeline {
    /// The requests that reached the server in each second.
    pub load: Vec<f64>,
    /// Of the calls started in each second, the percentage that succeeded in the end.
    pub success: Vec<f64>,
    /// The remaining figures are of all calls from the fault's start to the charts' end.
    pub requests_per_call: f64,
    pub success_percent: f64,
    /// The longest that one of them took, or had taken when the run stopped.
    pub slowest: Duration,
    /// Whether one of them was still going then, so that `slowest` is only a lower bound.
    pub outlasted: bool,
    pub cut_at: Option<Duration>,
}

impl Incident {
    pub const ALL: [Self; 4] = [Self::Blip, Self::Outage, Self::RateLimit, Self::Overload];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Blip => "blip",
            Self::Outage => "outage",
            Self::RateLimit => "rate-limit",
            Self::Overload => "overload",
        }
    }

    pub const fn description(self) -> &'static str {
        match self {
            Self::Blip => "100 calls a second. The server is down for 1 s.",
            Self::Outage => "100 calls a second. The server is down for 20 s.",
            Self::RateLimit => {
                "100 calls a second. For 20 s the server admits 30 a second, \
                 and answers the rest 429 with Retry-After: 1, which all obey."
            }
            Self::Overload => {
                "350 calls a second queue at a server that can serve 500. \
                 It slows to a tenth for 5 s, and clients time out after 1 s."
            }
        }
    }

    pub fn workload(self) -> Workload {
        let workload = match self {
            Self::Blip => Workload::steady(100.0, Fault::Down, 1),
            Self::Outage => Workload::steady(100.0, Fault::Down, 20),
            Self::RateLimit => Workload::steady(100.0, Fault::RateLimit(30), 20),
            Self::Overload => Workload::steady(350.0, Fault::Overload(500.0), 5),
        };
        Workload { ends: ENDS, ..workload }
    }
}

impl Strategy {
    /// Those that the manual's charts show.
    pub const ALL: [Self; 3] = [Self::Naive, Self::Backoff, Self::Budget];

    pub const fn title(self) -> &'static str {
        match self {
            Self::Naive => "Naive retries",
            Self::Backoff => "Backoff with jitter",
            Self::Budget => "With the budget",
            Self::Paced => "With RateLimit()",
        }
    }

    pub fn play(self, incident: Incident, settings: Settings, seed: u64) -> Timeline {
        let workload = incident.workload();
        let (settings, limiter) = match self {
            Self::Naive => {
                (without_delays(settings).expect("any policy can lose its delays"), Limiter::None)
            }
            Self::Backoff => (settings, Limiter::None),
            Self::Budget => (settings, Limiter::relance()),
            Self::Paced => (settings, Limiter::paced(RateLimitSettings::DEFAULT)),
        };
        Timeline::new(&simulate(&workload, settings, &limiter, seed), &workload)
    }
}

fn without_delays(settings: Settings) -> Result<Settings, SettingError> {
    let mut draft = settings.draft();
    // Unlimited attempts are refused with a zero delay.
    draft.set(Setting::Attempts, settings.attempts().unwrap_or(1_000_000_000).into())?;
    for delay in [Setting::Delay, Setting::MinDelay, Setting::MaxDelay] {
        draft.set(delay, Duration::ZERO.into())?;
    }
    draft.finish()
}

impl Timeline {
    fn new(run: &Run, workload: &Workload) -> Self {
        let stopped = run.cut_at.unwrap_or(workload.ends);
        let shown = stopped.as_secs().min(SECONDS);
        let started = |from: u64, to: u64| {
            let before = |second| run.calls.partition_point(|call| call.started.as_secs() < second);
            run.calls[before(from.min(to))..before(to)].iter()
        };
        let percent = |from, to| 100.0 * mean(started(from, to).map(|call| call.succeeded.into()));
        let begins = workload.during.start.as_secs();
        let took = started(begins, shown).map(|call| call.ended.unwrap_or(stopped) - call.started);
        Self {
            load: run.load.iter().take(shown as usize).map(|&requests| requests.into()).collect(),
            success: (0..shown).map(|second| percent(second, second + 1)).collect(),
            requests_per_call: mean(started(begins, shown).map(|call| call.requests.into())),
            success_percent: percent(begins, shown),
            slowest: took.max().unwrap_or_default(),
            outlasted: started(begins, shown).any(|call| call.ended.is_none()),
            cut_at: run.cut_at,
        }
    }
}
