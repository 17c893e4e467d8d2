//! The cost of each option, on a call that succeeds.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use relance::{Breaker, Budget, Bulkhead, Hedge, Policy};

use crate::harness::{Harness, finish};
use crate::{async_work, never_reached, work};

pub fn table(harness: &mut Harness) -> String {
    let mut table = String::from("| Rust, success with | Blocking | Async |\n|---|--:|--:|\n");
    let bare = harness.time("bare", || work().ok());
    let mut row = |name: &str, policy: &Policy| {
        let id = name.replace(' ', "-").to_lowercase();
        let blocking = harness.time(&id, || black_box(policy).retry(work).call().ok()) - bare;
        let awaited =
            harness.time(&(id + "-async"), || finish(black_box(policy).retry(async_work)).ok());
        table += &format!("| {name} | {blocking:.1} ns | {:.1} ns |\n", awaited - bare);
    };

    let builder = Policy::builder;
    let budgeted = builder().budget(Budget::default()).build().unwrap();
    row("A deadline", &builder().deadline(Duration::from_secs(60)).build().unwrap());
    row("A budget", &budgeted);
    row("A breaker", &builder().breaker(Breaker::builder().build().unwrap()).build().unwrap());
    row("A bulkhead", &builder().bulkhead(Bulkhead::new(8).unwrap()).build().unwrap());
    row("A rate limit", &builder().rate_limit(never_reached()).build().unwrap());
    for (name, policy) in [("A policy", Policy::default()), ("A budget", budgeted)] {
        beside_a_busy_thread(&policy, || row(&format!("{name} shared by two threads"), &policy));
    }

    let policy = &Policy::default();
    let every_option = || {
        let call = black_box(policy).retry(work).when(|_| true).until(|value| *value == 7);
        call.on_retry(|_| ()).fallback(|_| 0).call()
    };
    let options = harness.time("options", every_option) - bare;
    let lend = || finish(policy.retry_mut(&mut (), async |_| work()).run()).ok();
    let lending = harness.time("retry-mut", lend) - bare;
    let inline = || builder().attempts(black_box(5)).build().unwrap().retry(work).call().ok();
    let inline = harness.time("inline-policy", inline) - bare;
    let hedged = &builder().hedge(Hedge::default()).build().unwrap();
    let hedge = harness.time("hedge", || finish(black_box(hedged).retry(async_work)).ok()) - bare;
    table
        + &format!("| A hedge that is not sent | | {hedge:.1} ns |\n")
        + &format!("| `when`, `until`, a hook and a fallback | {options:.1} ns | |\n")
        + &format!("| `retry_mut` | | {lending:.1} ns |\n")
        + &format!("| A policy made for the one call | {inline:.1} ns | |\n")
}

fn beside_a_busy_thread(policy: &Policy, measure: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let calls_before = policy.stats().calls;
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                black_box(policy.retry(work).call().ok());
            }
        });
        while policy.stats().calls == calls_before {
            std::thread::yield_now();
        }
        measure();
        is_over.store(true, Relaxed);
    });
}
