//! The tables of jobs against a rate limit.

use std::ops::Range;

use relance_simulator::jobs::{Figures, Job, LIMITS, ROWS, Setup};
use relance_simulator::quota::{Kind, Quota, Tells};

pub fn print(seeds: Range<u64>) {
    println!("| Client | Calls that succeed | Requests a call | Time over the ideal |");
    println!("|---|--:|--:|--:|");
    for row in ROWS {
        let jobs = row.figures(LIMITS, seeds.clone());
        let spread = |figure: fn(&Figures) -> f64, worse: fn(f64, f64) -> f64| {
            let mean = jobs.iter().map(figure).sum::<f64>() / jobs.len() as f64;
            (mean, jobs.iter().map(figure).fold(mean, worse))
        };
        let (success, least) = spread(|it| 100.0 * it.success, f64::min);
        let (requests, most) = spread(|it| it.requests_per_call, f64::max);
        let (time, longest) = spread(|it| it.time, f64::max);
        println!(
            "| {} | {success:.2}% ({least:.2}%) | {requests:.3} ({most:.3}) | {time:.2} ({longest:.2}) |",
            row.title
        );
    }

    println!("\n| 6,000 calls, 50 workers, 100 a second | `RateLimit()` |\n|---|--:|");
    for kind in [Kind::Bucket(100), Kind::Fixed, Kind::Sliding] {
        let quota = Quota { kind, limit: 100, seconds: 1, tells: Tells::Nothing };
        let job = Job::new(quota, Some(50));
        let it = job.figures(Setup::Learnt, seeds.clone());
        let refused = (it.requests_per_call - it.success) * job.calls as f64;
        println!("| {kind:?} | {:.0} s, {refused:.0} refused |", 60.0 * it.time);
    }

    println!(
        "\n| A bucket with no burst, 64 workers | The default | `RateLimit()` |\n|---|--:|--:|"
    );
    for limit in [20, 100] {
        let quota = Quota { kind: Kind::Bucket(1), limit, seconds: 1, tells: Tells::Hint };
        let cells = [Setup::Default, Setup::Learnt].map(|setup| {
            let it = Job::new(quota, Some(64)).figures(setup, seeds.clone());
            format!("{:.1}%, {:.2}, {:.2}", 100.0 * it.success, it.requests_per_call, it.time)
        });
        println!("| {limit} a second | {} |", cells.join(" | "));
    }

    println!(
        "\n| Arrivals, by default | Succeed | Requests a call | Mean | Slowest | Most waiting |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for load in [0.9, 1.1, 1.5, 3.0] {
        let quota = Quota { kind: Kind::Fixed, limit: 50, seconds: 1, tells: Tells::Hint };
        let it = Job::arriving(quota, load, 600.0).figures(Setup::Default, seeds.clone());
        println!(
            "| {load} times the limit | {:.0}% | {:.2} | {:.1} s | {:.0} s | {:.0} |",
            100.0 * it.success,
            it.requests_per_call,
            it.mean_wait,
            it.slowest,
            it.most_waiting
        );
    }
    println!();
}
