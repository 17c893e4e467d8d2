//! The manual's figures for rate limits, on a few jobs and one seed.

use std::time::Duration;

use relance_simulator::jobs::{Job, LIMITS, ROWS, Setup};
use relance_simulator::quota::{Kind, Quota, Tells};

#[test]
fn each_client_meets_its_targets_on_a_bucket_and_both_kinds_of_window() {
    let limits = [LIMITS[0], LIMITS[4], LIMITS[6], LIMITS[11]];
    let targets = [
        (0.99, 1.35, 1.5),
        (0.99, 2.35, 1.5),
        (0.999, 1.1, 1.2),
        (1.0, 1.01, 1.05),
        (1.0, 1.01, 1.05),
    ];
    for (row, (success, requests, time)) in ROWS[1..].iter().zip(targets) {
        for it in row.figures(&limits, 0..1) {
            let is_met =
                it.success >= success && it.requests_per_call <= requests && it.time <= time;
            assert!(is_met, "{}: {it:?}", row.title);
        }
    }
}

#[test]
fn retries_alone_lose_calls() {
    assert!(ROWS[0].figures(&LIMITS[..1], 0..1).iter().all(|it| it.success < 0.99));
}

#[test]
fn calls_that_keep_arriving_above_the_limit_do_not_pile_up() {
    let quota = Quota { kind: Kind::Fixed, limit: 10, seconds: 1, tells: Tells::Hint };
    let it = Job::arriving(quota, 1.5, 1200.0).figures(Setup::Default, 0..1);
    assert!(it.most_waiting < 15.0 * 60.0 && it.slowest < 68.0, "{it:?}");
}

#[test]
fn pauses_do_not_lengthen_each_other_at_a_bucket_with_no_burst() {
    let quota = Quota { kind: Kind::Bucket(1), limit: 20, seconds: 1, tells: Tells::Hint };
    let job = Job { latency: Duration::from_millis(5), ..Job::new(quota, Some(64)) };
    assert!(job.figures(Setup::Default, 0..1).time < 2.0);
}
