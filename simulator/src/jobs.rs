//! Jobs against a rate limit: how many calls succeed, with how many requests, and how soon.

use std::ops::Range;
use std::time::Duration;

use relance::machine::{RateLimitSettings, Setting, Settings};

use crate::quota::{Kind, Quota, Tells};
use crate::run::mean;
use crate::{Arrivals, Fault, Limiter, Run, Workload, simulate};

/// What the client is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    /// Retries, and no budget.
    Retries,
    /// What an HTTP client has by default.
    Default,
    /// `RateLimit()`.
    Learnt,
    /// `RateLimit(limit, per=seconds)`.
    Stated,
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub quota: Quota,
    pub arrivals: Arrivals,
    pub calls: usize,
    /// The mean time of a request that is admitted.
    pub latency: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub success: f64,
    pub requests_per_call: f64,
    /// Over the ideal, which is the calls divided by the rate.
    pub time: f64,
    /// In seconds.
    pub slowest: f64,
    pub mean_wait: f64,
    pub most_waiting: f64,
}

/// Limits as `(kind, limit, seconds)`.
pub type Limits = [(Kind, u32, u32)];

/// No constant of the controller was chosen on these.
pub const LIMITS: &Limits = &[
    (Kind::Bucket(40), 40, 1),
    (Kind::Bucket(5), 25, 1),
    (Kind::Bucket(160), 160, 8),
    (Kind::Bucket(450), 450, 60),
    (Kind::Fixed, 60, 1),
    (Kind::Fixed, 90, 3),
    (Kind::Fixed, 280, 20),
    (Kind::Fixed, 800, 60),
    (Kind::Sliding, 20, 1),
    (Kind::Sliding, 210, 6),
    (Kind::Sliding, 330, 30),
    (Kind::Sliding, 240, 60),
];

impl Job {
    /// Ten windows' worth of calls, and at least a minute's and 1,000, that take 200 ms each.
    /// Without `workers`, all start at once.
    pub fn new(quota: Quota, workers: Option<usize>) -> Self {
        let calls = (10 * quota.limit).max(60 * quota.limit / quota.seconds).max(1000) as usize;
        let arrivals =
            workers.map_or(Arrivals::AtOnce(calls), |workers| Arrivals::Pool { calls, workers });
        Self { quota, arrivals, calls, latency: Duration::from_millis(200) }
    }

    /// Calls that arrive at random for `seconds`, at `load` times the limit.
    pub fn arriving(quota: Quota, load: f64, seconds: f64) -> Self {
        let (rate, calls) = (load * quota.rate(), (load * quota.rate() * seconds) as usize);
        Self { arrivals: Arrivals::Stream { calls, rate }, calls, ..Self::new(quota, None) }
    }

    /// One job for each limit, and for each thing that its server tells.
    pub fn all(limits: &Limits, tells: &[Tells], workers: Option<usize>) -> Vec<Self> {
        let quotas = limits.iter().flat_map(|&(kind, limit, seconds)| {
            tells.iter().map(move |&tells| Quota { kind, limit, seconds, tells })
        });
        // OpenAI's headers describe a bucket.
        let is_real = |it: &Quota| it.tells != Tells::Refill || matches!(it.kind, Kind::Bucket(_));
        quotas.filter(is_real).map(|quota| Self::new(quota, workers)).collect()
    }

    pub fn play(&self, setup: Setup, seed: u64) -> Run {
        let batch = Workload::batch(self.calls, Fault::Quota(self.quota));
        let workload = Workload { arrivals: self.arrivals, latency: self.latency, ..batch };
        simulate(&workload, Settings::DEFAULT, &setup.limiter(&self.quota), seed)
    }

    /// The means over `seeds`.
    pub fn figures(&self, setup: Setup, seeds: Range<u64>) -> Figures {
        let runs: Vec<_> = seeds.map(|seed| self.play(setup, seed)).collect();
        let over = |figure: &dyn Fn(&Run) -> f64| mean(runs.iter().map(figure));
        let ideal = self.calls as f64 / self.quota.rate();
        let ended =
            |call: &crate::Call| call.ended.expect("every call of a job ends").as_secs_f64();
        let took = |call: &crate::Call| ended(call) - call.started.as_secs_f64();
        Figures {
            success: over(&|run| run.success(|_| true)),
            requests_per_call: over(&|run| mean(run.calls.iter().map(|call| call.requests.into()))),
            time: over(&|run| run.calls.iter().map(ended).fold(0.0, f64::max) / ideal),
            slowest: over(&|run| run.calls.iter().map(took).fold(0.0, f64::max)),
            mean_wait: over(&|run| mean(run.calls.iter().map(took))),
            most_waiting: over(&|run| run.most_waiting as f64),
        }
    }
}

impl Setup {
    fn limiter(self, quota: &Quota) -> Limiter {
        let mut settings = RateLimitSettings::DEFAULT;
        match self {
            Self::Retries => return Limiter::None,
            Self::Default => return Limiter::relance(),
            Self::Learnt => {}
            Self::Stated => {
                let per = Duration::from_secs(quota.seconds.into());
                settings.set(Setting::Limit, quota.limit.into()).expect("a quota is a limit");
                settings.set(Setting::Per, per.into()).expect("a quota has a period");
            }
        }
        Limiter::paced(settings)
    }
}

/// One line of the manual's table.
pub struct Row {
    pub title: &'static str,
    pub setup: Setup,
    tells: &'static [Tells],
    workers: &'static [Option<usize>],
}

const POOL: Option<usize> = Some(64);
const UNTOLD: &[Tells] = &[Tells::Hint, Tells::Nothing];

pub const ROWS: [Row; 6] = [
    Row {
        title: "Retries alone, 64 workers",
        setup: Setup::Retries,
        tells: UNTOLD,
        workers: &[POOL],
    },
    Row {
        title: "The default, 64 workers",
        setup: Setup::Default,
        tells: UNTOLD,
        workers: &[POOL],
    },
    Row {
        title: "The default, all at once",
        setup: Setup::Default,
        tells: UNTOLD,
        workers: &[None],
    },
    Row { title: "`RateLimit()`", setup: Setup::Learnt, tells: UNTOLD, workers: &[POOL, None] },
    Row {
        title: "`RateLimit()`, with quota headers",
        setup: Setup::Learnt,
        tells: &[Tells::Ietf, Tells::Epoch, Tells::Refill],
        workers: &[POOL, None],
    },
    Row { title: "A stated quota", setup: Setup::Stated, tells: UNTOLD, workers: &[POOL, None] },
];

impl Row {
    /// The figures of each of its jobs.
    pub fn figures(&self, limits: &Limits, seeds: Range<u64>) -> Vec<Figures> {
        let jobs = self.workers.iter().flat_map(|&workers| Job::all(limits, self.tells, workers));
        jobs.map(|job| job.figures(self.setup, seeds.clone())).collect()
    }
}
