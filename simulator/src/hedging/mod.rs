//! Hedged calls: the real hedge beside a fixed delay and a model of Finagle's.

mod engine;
mod hedger;

use std::ops::Range;
use std::time::Duration;

pub use engine::simulate;
pub use hedger::Hedger;

use crate::run::mean;
use crate::{Arrivals, Fault, Run, Workload};

/// How long the answers take.
#[derive(Clone, Copy, Debug)]
pub enum Latency {
    /// Log-normal around the workload's latency, with this sigma, and this share stalls for 1 s.
    Stalls { sigma: f64, share: f64 },
    /// Log-normal, and ten times slower during the workload's fault.
    Slowdown { sigma: f64 },
    /// The workload's own server, whose queue makes every copy slow everybody.
    Queue,
}

pub struct Row {
    pub title: &'static str,
    pub workload: Workload,
    pub latency: Latency,
}

/// Of the calls that start from 30 s on.
pub struct Tail {
    pub p999: Duration,
    /// The requests beyond one a call, as a share of the calls.
    pub extra: f64,
}

const MEASURED: Range<Duration> = Duration::from_secs(30)..Duration::from_secs(90);

pub fn rows() -> Vec<Row> {
    let steady = Workload {
        during: MEASURED,
        ends: MEASURED.end + Duration::from_secs(5),
        latency: Duration::from_millis(10),
        ..Workload::steady(200.0, Fault::Flaky(0.0), 0)
    };
    let queue = Workload {
        arrivals: Arrivals::Steady(350.0),
        fault: Fault::Overload(500.0),
        during: Duration::ZERO..Duration::ZERO,
        ..steady.clone()
    };
    let row = |title, latency| Row { title, workload: steady.clone(), latency };
    let stalls = |sigma, share| Latency::Stalls { sigma, share };
    vec![
        row("2% of requests stall for 1 s", stalls(0.3, 0.02)),
        row("The same, with widely spread latencies", stalls(0.6, 0.02)),
        row("Healthy", stalls(0.3, 0.0)),
        row("Healthy, with widely spread latencies", stalls(0.6, 0.0)),
        row("Everything becomes ten times slower", Latency::Slowdown { sigma: 0.3 }),
        Row { title: "A healthy queue at 70% load", workload: queue, latency: Latency::Queue },
    ]
}

impl Row {
    /// The mean over `seeds`.
    pub fn tail(&self, hedger: &Hedger, seeds: Range<u64>) -> Tail {
        let tails: Vec<_> =
            seeds.map(|seed| tail(&simulate(&self.workload, self.latency, hedger, seed))).collect();
        Tail {
            p999: Duration::from_secs_f64(mean(tails.iter().map(|tail| tail.p999.as_secs_f64()))),
            extra: mean(tails.iter().map(|tail| tail.extra)),
        }
    }
}

fn tail(run: &Run) -> Tail {
    let calls = || run.calls.iter().filter(|call| MEASURED.contains(&call.started));
    let took = calls().map(|call| call.ended.map_or(Duration::MAX, |ended| ended - call.started));
    let mut times: Vec<_> = took.collect();
    times.sort_unstable();
    Tail {
        p999: times[times.len() * 999 / 1000],
        extra: mean(calls().map(|call| f64::from(call.requests))) - 1.0,
    }
}

/// How many of the overload runs do not recover, and how many there are. Each client has a budget.
pub fn collapses(hedger: &Hedger, seeds: Range<u64>) -> (usize, usize) {
    let row = crate::table::Row::overload("");
    let runs = row.workloads.iter().flat_map(|workload| {
        seeds.clone().map(move |seed| simulate(workload, Latency::Queue, hedger, seed))
    });
    let collapsed = runs.filter(|run| row.measure.of(run) > 0.0).count();
    (collapsed, row.workloads.len() * seeds.count())
}
