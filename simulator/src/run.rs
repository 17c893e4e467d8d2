//! What happened in a run, and the figures drawn from it.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Call {
    pub started: Duration,
    /// Whether the fault was in force as it started.
    pub met_fault: bool,
    /// Whether the server would never have let it succeed.
    pub hopeless: bool,
    pub first_failed: bool,
    pub requests: u32,
    /// `None` if it was still going when the run stopped.
    pub ended: Option<Duration>,
    pub succeeded: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// In the order of their start.
    pub calls: Vec<Call>,
    /// How many requests reached the server in each second.
    pub load: Vec<u32>,
    pub requests_in_fault: u32,
    /// The most calls that stood in one line.
    pub most_waiting: usize,
    /// When the run was cut short, if its storm was too large to simulate.
    pub cut_at: Option<Duration>,
}

impl Run {
    /// Requests that arrived during the fault, per call started in it.
    pub fn amplification(&self) -> f64 {
        let calls = self.calls.iter().filter(|call| call.met_fault).count();
        f64::from(self.requests_in_fault) / calls as f64
    }

    /// The share of the `chosen` calls that succeeded, or NaN if there is none.
    pub fn success(&self, chosen: impl Fn(&Call) -> bool) -> f64 {
        mean(self.calls.iter().filter(|call| chosen(call)).map(|call| f64::from(call.succeeded)))
    }
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, n), value| (sum + value, n + 1.0));
    sum / count
}
