//! The manual's table: each workload, under each way of limiting retries.

use std::ops::Range;
use std::time::Duration;

use relance::Policy;
use relance::machine::Settings;

use crate::run::mean;
use crate::{Fault, Limiter, Run, Workload, simulate};

/// The requests a second that the server of an overload run can serve.
const CAPACITY: f64 = 500.0;
const SECOND: Duration = Duration::from_secs(1);
const OVERLOAD_BEGINS: Duration = Duration::from_secs(5);
const OVERLOAD_ENDS: Duration = Duration::from_secs(125);
const RECOVERED_BY: Duration = Duration::from_secs(95);
const RECOVERED_SUCCESS: f64 = 0.99;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Requests that arrive during the fault, per call started in it.
    Amplification,
    /// The share of the calls started during the fault that succeed.
    Success,
    /// The same, of the calls that need a retry and could be saved by one.
    Rescued,
    /// The same, of the calls started in the fault's last second.
    LastSecond,
    /// The same, of the calls started from 10 to 50 s after the fault.
    Afterwards,
    /// The share of runs whose last 30 s still see more than 1% of calls fail.
    Collapsed,
}

pub struct Row {
    pub title: &'static str,
    pub measure: Measure,
    pub workloads: Vec<Workload>,
    pub settings: Settings,
}

impl Row {
    fn new(title: &'static str, measure: Measure, workload: Workload) -> Self {
        Self { title, measure, workloads: vec![workload], settings: Settings::DEFAULT }
    }

    pub(crate) fn overload(title: &'static str) -> Self {
        let mut workloads = Vec::new();
        for seconds in [2, 10] {
            for load in [0.5, 0.7, 0.9] {
                let steady = Workload::steady(load * CAPACITY, Fault::Overload(CAPACITY), seconds);
                let during = OVERLOAD_BEGINS..OVERLOAD_BEGINS + Duration::from_secs(seconds);
                let one = Workload { during, ends: OVERLOAD_ENDS, ..steady };
                workloads.extend([1, 10, 100].map(|clients| Workload { clients, ..one.clone() }));
            }
        }
        Self { title, measure: Measure::Collapsed, workloads, settings: Settings::DEFAULT }
    }

    /// With 12 attempts from 1 s.
    fn patient(self) -> Self {
        let policy = Policy::builder().attempts(12).delay(Duration::from_secs(1)).build();
        Self { settings: *policy.expect("these settings are valid").settings(), ..self }
    }

    /// The mean of the measure, over every workload and seed.
    pub fn figure(&self, limiter: &Limiter, seeds: Range<u64>) -> f64 {
        let runs = self.workloads.iter().flat_map(|workload| {
            seeds.clone().map(move |seed| simulate(workload, self.settings, limiter, seed))
        });
        mean(runs.map(|run| self.measure.of(&run)))
    }
}

impl Measure {
    pub(crate) fn of(self, run: &Run) -> f64 {
        assert_eq!(run.cut_at, None, "a run that was cut short proves nothing");
        let last = run.calls.iter().rfind(|call| call.met_fault);
        let ended = || last.expect("a call met the fault").started;
        match self {
            Self::Amplification => run.amplification(),
            Self::Success => run.success(|call| call.met_fault),
            Self::Rescued => run.success(|call| call.first_failed && !call.hopeless),
            Self::LastSecond => {
                run.success(|call| call.met_fault && call.started + SECOND >= ended())
            }
            Self::Afterwards => {
                let after = ended() + 10 * SECOND..ended() + 50 * SECOND;
                run.success(|call| after.contains(&call.started))
            }
            Self::Collapsed => {
                f64::from(run.success(|call| call.started >= RECOVERED_BY) < RECOVERED_SUCCESS)
            }
        }
    }
}

/// The workloads in which the budget is as good as the best of the others, or nearly.
pub fn strengths() -> Vec<Row> {
    use Measure::{Afterwards, Amplification, LastSecond, Success};
    let (steady, batch) = (Workload::steady, Workload::batch);
    vec![
        Row::new("60 s outage, 100 calls/s", Amplification, steady(100.0, Fault::Down, 60)),
        Row::new(
            "60 s outage under three retrying layers, 50 calls/s",
            Amplification,
            Workload { layers: 3, ..steady(50.0, Fault::Down, 60) },
        ),
        Row::new(
            "50% of requests fail at random, 100 calls/s",
            Success,
            steady(100.0, Fault::Flaky(0.5), 60),
        ),
        Row::new("1 s blip, 100 calls/s", Success, steady(100.0, Fault::Down, 1)),
        Row::new(
            "The last second of a 60 s outage, 100 calls/s",
            LastSecond,
            steady(100.0, Fault::Down, 60),
        ),
        Row::new("Down 1 s in every 5, 100 calls/s", Success, steady(100.0, Fault::Flapping, 60)),
        Row::new(
            "1,000 calls at once, each failing once",
            Success,
            batch(1000, Fault::FailsFirst(1)),
        ),
        Row::new(
            "100 calls at once, each failing twice (3 ms a request)",
            Success,
            Workload { latency: Duration::from_millis(3), ..batch(100, Fault::FailsFirst(2)) },
        ),
        Row::new(
            "1,000 calls at once; 100 admitted a second, the rest get 429 and `Retry-After: 1`",
            Success,
            batch(1000, Fault::RateLimit(100)),
        ),
        Row::new(
            "60 s outage, 1 call/s, 12 attempts from 1 s",
            Success,
            Workload { ends: Duration::from_secs(400), ..steady(1.0, Fault::Down, 60) },
        )
        .patient(),
        Row::new(
            "After 10 s of timeouts at a server that is always slow, and fails 30% of requests",
            Afterwards,
            steady(100.0, Fault::Slow(0.3), 10),
        ),
        Row::overload("Overload runs that do not recover"),
        Row::overload("Overload runs with 12 attempts from 1 s that do not recover").patient(),
    ]
}

/// The workloads in which another way is clearly better.
pub fn weaknesses() -> Vec<Row> {
    use Measure::{Amplification, Rescued, Success};
    let (steady, batch) = (Workload::steady, Workload::batch);
    vec![
        Row::new("60 s outage, only 1 call/s", Amplification, steady(1.0, Fault::Down, 60)),
        Row::new(
            "75 calls/s at a server that admits 50 and sheds the rest with 503",
            Amplification,
            steady(75.0, Fault::Shedding(50), 60),
        ),
        Row::new(
            "1,000 calls at once, each failing twice",
            Success,
            batch(1000, Fault::FailsFirst(2)),
        ),
        Row::new(
            "10% of calls always fail, 100 calls/s: of the others, the 5% that need a retry",
            Rescued,
            steady(100.0, Fault::PartlyBroken(0.05), 60),
        ),
    ]
}
