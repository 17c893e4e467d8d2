//! Times one case with criterion, and reads its estimate back for the tables.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use criterion::Criterion;
use serde_json::Value;

pub struct Harness(Criterion);

fn output() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("criterion")
}

impl Harness {
    pub fn new() -> Self {
        let criterion = Criterion::default()
            .warm_up_time(Duration::from_millis(200))
            .measurement_time(Duration::from_millis(800))
            .nresamples(2000)
            .output_directory(&output());
        Self(criterion)
    }

    /// The median nanoseconds of one run of `case`.
    pub fn time<R>(&mut self, name: &str, mut case: impl FnMut() -> R) -> f64 {
        self.0.bench_function(name, |bencher| bencher.iter(&mut case));
        let file = std::fs::read(output().join(name).join("new/estimates.json")).unwrap();
        let estimates: Value = serde_json::from_slice(&file).unwrap();
        estimates["median"]["point_estimate"].as_f64().unwrap()
    }
}

/// Runs a future that never waits, with no executor's cost.
#[inline]
pub fn finish<F: IntoFuture>(future: F) -> F::Output {
    match pin!(future.into_future()).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("the case waited"),
    }
}

/// A package's name, with its version from the lock file.
pub fn locked(package: &str) -> String {
    let entry = format!("name = \"{package}\"");
    let mut lines =
        include_str!("../../../../Cargo.lock").lines().skip_while(|line| *line != entry);
    format!("{package} {}", lines.nth(1).unwrap().split('"').nth(1).unwrap())
}
