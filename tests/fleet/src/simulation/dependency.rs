//! The simulated service that the fleet calls, and its record.

use std::collections::VecDeque;
use std::ops::Range;

use relance::http::Statuses;
use relance::machine::{Class, Facts, Failure};

/// Times are seconds since the simulation began.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub at: f64,
    pub process: usize,
    /// How long its call waited for its turn.
    pub waited: f64,
    pub status: u16,
}

#[derive(Debug, Default)]
pub struct Dependency {
    /// It admits this many requests in any second.
    pub limit: Option<usize>,
    /// It answers 503.
    pub is_down: bool,
    /// It answers the next request with a 429 that asks for a pause of this many seconds.
    pub pause: Option<u32>,
    /// Seconds.
    pub latency: f64,
    pub requests: Vec<Request>,
    admitted: VecDeque<f64>,
}

impl Dependency {
    pub(super) fn answer(&mut self, at: f64, process: usize, waited: f64) -> Option<Failure> {
        while self.admitted.pop_front_if(|time| *time <= at - 1.0).is_some() {}
        let pause = self.pause.take().map(|seconds| seconds.to_string());
        let is_full = self.limit.is_some_and(|limit| self.admitted.len() >= limit);
        let status = match (self.is_down, is_full || pause.is_some()) {
            (true, _) => 503,
            (false, true) => 429,
            (false, false) => 200,
        };
        self.requests.push(Request { at, process, waited, status });
        if status == 200 {
            self.admitted.push_back(at);
            return None;
        }
        let mut facts = Facts::new();
        facts.link(Class::Unknown);
        let header = |name: &str| pause.as_ref().filter(|_| name == "retry-after");
        facts.response(status, header, &Statuses::DEFAULT, Default::default());
        Some(facts.verdict(1, true))
    }

    pub fn during(&self, times: Range<f64>) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(move |request| times.contains(&request.at))
    }

    /// Requests a second.
    pub fn rate(&self, times: Range<f64>) -> f64 {
        self.during(times.clone()).count() as f64 / (times.end - times.start)
    }

    pub fn rate_of(&self, process: usize, times: Range<f64>) -> f64 {
        let count = self.during(times.clone()).filter(|it| it.process == process).count();
        count as f64 / (times.end - times.start)
    }

    /// The share of the requests that got a 429.
    pub fn throttled(&self, times: Range<f64>) -> f64 {
        let refused = self.during(times.clone()).filter(|it| it.status == 429).count();
        refused as f64 / self.during(times).count() as f64
    }

    /// The most requests in any `window` seconds.
    pub fn peak(&self, window: f64, times: Range<f64>) -> usize {
        let times: Vec<f64> = self.during(times).map(|request| request.at).collect();
        let within =
            |(index, at): (usize, &f64)| times[index..].partition_point(|it| *it < at + window);
        times.iter().enumerate().map(within).max().unwrap_or(0)
    }

    pub fn longest_wait(&self, times: Range<f64>) -> f64 {
        self.during(times).map(|request| request.waited).fold(0.0, f64::max)
    }
}
