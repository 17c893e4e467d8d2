//! Each library gets four jittered, exponentially spaced attempts, set up as its manual shows.

use std::hint::black_box;
use std::io;

use backon::{BlockingRetryable, ExponentialBuilder, Retryable};
use governor::{Quota, RateLimiter};
use relance::Policy;
use tokio_retry::strategy::{ExponentialBackoff, jitter};

use crate::harness::{Harness, finish, locked};
use crate::{AMPLE, async_work, never_reached, work};

pub fn table(harness: &mut Harness) -> String {
    let policy = &Policy::default();
    let builder = &ExponentialBuilder::default().with_jitter();
    let strategy = || ExponentialBackoff::from_millis(2).factor(250).map(jitter).take(3);
    let mut table =
        String::from("| Rust | relance | Rival | Its overhead | Ratio |\n|---|--:|---|--:|--:|\n");
    let mut row = |path: &str, ours: f64, rival: &str, theirs: f64| {
        // An overhead of a cycle or two can vanish in the noise of the bare call.
        let ratio =
            if ours > 0.0 { format!("{:.2}x", theirs / ours) } else { "in the noise".into() };
        let rival = locked(rival);
        table += &format!("| {path} | {ours:.1} ns | {rival} | {theirs:.1} ns | {ratio} |\n");
    };

    let bare = harness.time("blocking-bare", || work().ok());
    let ours = harness.time("blocking-relance", || black_box(policy).retry(work).call().ok());
    let backon = harness.time("blocking-backon", || {
        BlockingRetryable::retry(work, *black_box(builder)).call().ok()
    });
    row("Success, blocking", ours - bare, "backon", backon - bare);

    let bare = harness.time("async-bare", || finish(async_work()).ok());
    let ours = harness.time("async-relance", || finish(black_box(policy).retry(async_work)).ok());
    let backon = harness
        .time("async-backon", || finish(Retryable::retry(async_work, *black_box(builder))).ok());
    let tokio_retry = harness.time("async-tokio-retry", || {
        finish(tokio_retry::Retry::start(strategy(), async_work)).ok()
    });
    row("Success, async", ours - bare, "backon", backon - bare);
    row("Success, async", ours - bare, "tokio-retry", tokio_retry - bare);

    let ours = harness.time("flaky-relance", || policy.retry(flaky()).sleep(drop).call().unwrap());
    let backon = harness.time("flaky-backon", || {
        BlockingRetryable::retry(flaky(), *builder).sleep(drop).call().unwrap()
    });
    row("Two failures then success, no sleep", ours, "backon", backon);

    let bare = harness.time("turn-bare", || work().ok());
    let limited = &Policy::builder().rate_limit(never_reached()).build().unwrap();
    let ours = harness.time("turn-relance", || black_box(limited).retry(work).call().ok());
    let limiter = &RateLimiter::direct(Quota::per_second(AMPLE.try_into().unwrap()));
    let governor =
        harness.time("turn-governor", || black_box(limiter).check().map(|()| work().ok()).unwrap());
    row("A free turn of a rate limit", ours - bare, "governor", governor - bare);
    table
}

fn flaky() -> impl FnMut() -> io::Result<u64> {
    let mut failures = 0..black_box(2);
    move || failures.next().map_or_else(work, |_| Err(io::ErrorKind::ConnectionReset.into()))
}
