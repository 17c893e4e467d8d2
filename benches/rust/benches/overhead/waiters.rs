//! The cost of a wait, in lines of different lengths. The clock is paused, so no time goes to sleep.

use std::io;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use relance::{Bulkhead, Policy, PolicyBuilder, RateLimit};

use crate::harness::Harness;

const CALLS: usize = 100_000;

/// The nanoseconds of one call, among this many that are made at once. Best of five.
fn time(guarded: fn(PolicyBuilder) -> PolicyBuilder, waiters: usize) -> f64 {
    let round = |_| {
        let policy = guarded(Policy::builder()).build().unwrap();
        let work = || async {
            tokio::task::yield_now().await;
            io::Result::Ok(())
        };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let (runtime, started) = (runtime.enable_time().start_paused(true).build(), Instant::now());
        runtime.unwrap().block_on(async {
            for _ in 0..CALLS / waiters {
                let calls: FuturesUnordered<_> = (0..waiters).map(|_| policy.retry(work)).collect();
                assert!(calls.all(async |call| call.is_ok()).await);
            }
        });
        started.elapsed()
    };
    // A runtime cannot block inside the one that `main` has entered.
    let best = std::thread::scope(|scope| scope.spawn(|| (0..5).map(round).min()).join());
    best.unwrap().unwrap().as_nanos() as f64 / CALLS as f64
}

pub fn table(_: &mut Harness) -> String {
    let row = |name, guarded| {
        let [few, many] = [100, CALLS].map(|waiters| time(guarded, waiters));
        format!("| {name} | {few:.0} ns | {many:.0} ns |\n")
    };
    let turn =
        |it: PolicyBuilder| it.rate_limit(RateLimit::new(1000, Duration::from_secs(1)).unwrap());
    let slot = |it: PolicyBuilder| it.bulkhead(Bulkhead::with_queue(10, CALLS as u32).unwrap());
    String::from(
        "| Rust, a whole call that waits for | Among 100 | Among 100,000 |\n|---|--:|--:|\n",
    ) + &row("A turn", turn as fn(_) -> _)
        + &row("A slot", slot)
}
