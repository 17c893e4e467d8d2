//! Who calls, when, and what goes wrong.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand_distr::Exp1;

use crate::{Fault, Random};

#[derive(Clone, Copy, Debug)]
pub enum Arrivals {
    /// A Poisson process with this many calls a second.
    Steady(f64),
    /// This many calls, as the fault begins.
    AtOnce(usize),
    /// Each worker starts a call as its last one ends.
    Pool { calls: usize, workers: usize },
    /// A Poisson process that stops after this many calls.
    Stream { calls: usize, rate: f64 },
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub arrivals: Arrivals,
    pub fault: Fault,
    /// When the fault applies. The server is healthy before and after.
    pub during: Range<Duration>,
    /// How long an answer takes, unless the server has a queue.
    pub latency: Duration,
    /// Calls are dealt in turn to this many clients, each with a limiter of its own.
    pub clients: usize,
    /// Each call passes through this many services, each retrying with a limiter of its own.
    pub layers: usize,
    /// When the run stops. Calls still going by then have not succeeded.
    pub ends: Duration,
}

impl Workload {
    /// One client, with 10 s of healthy traffic before the fault and a minute after it.
    pub fn steady(calls_a_second: f64, fault: Fault, seconds: u64) -> Self {
        Self {
            arrivals: Arrivals::Steady(calls_a_second),
            fault,
            during: Duration::from_secs(10)..Duration::from_secs(10 + seconds),
            latency: Duration::from_millis(20),
            clients: 1,
            layers: 1,
            ends: Duration::from_secs(10 + seconds + 60),
        }
    }

    /// One client that starts all its calls together, and waits for them all.
    pub fn batch(calls: usize, fault: Fault) -> Self {
        Self {
            arrivals: Arrivals::AtOnce(calls),
            fault,
            during: Duration::ZERO..Duration::MAX,
            latency: Duration::from_millis(100),
            clients: 1,
            layers: 1,
            ends: Duration::MAX,
        }
    }

    /// When each call starts, in order. A pool's calls start later, as workers come free.
    pub(crate) fn starts(&self, random: &mut Random) -> Vec<Duration> {
        let (calls, rate) = match self.arrivals {
            Arrivals::AtOnce(calls) | Arrivals::Pool { calls, .. } => {
                return vec![self.during.start; calls];
            }
            Arrivals::Steady(rate) => (usize::MAX, rate),
            Arrivals::Stream { calls, rate } => (calls, rate),
        };
        let mut time = Duration::ZERO;
        let next = || {
            time += Duration::from_secs_f64(random.sample::<f64, _>(Exp1) / rate);
            (time < self.ends).then_some(time)
        };
        std::iter::from_fn(next).take(calls).collect()
    }
}
