//! Every interleaving of a few threads over the shared guards: `cargo xtask run loom`.

#![cfg(relance_loom)]

use std::time::Duration;

use relance::machine::*;
use relance::{Breaker, Budget, Bulkhead};

const NOW: Duration = Duration::from_secs(100);

fn race<T: Send + 'static>(
    threads: usize,
    work: impl Fn() -> T + Clone + Send + 'static,
) -> Vec<T> {
    // An unoptimised build makes the table of origins on the stack, and loom's stacks are tiny.
    let spawn = |_| loom::thread::Builder::new().stack_size(1 << 16).spawn(work.clone()).unwrap();
    let threads: Vec<_> = (0..threads).map(spawn).collect();
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}

fn at(budget: &Budget, budget_key: Option<u64>) -> SharedGuards<'_> {
    SharedGuards { budget: Some(budget), budget_key, ..Default::default() }
}

fn ask(mut guards: SharedGuards<'_>) -> Option<Permit> {
    match Attempts::new(NOW, 1).admit(&Settings::DEFAULT, &mut guards, NOW) {
        Admission::Send(permit) => Some(permit),
        _ => None,
    }
}

#[test]
fn the_last_token_and_the_probe_are_each_given_once() {
    for key in [None, Some(7)] {
        loom::model(move || {
            let budget = Budget::new(2).unwrap();
            let shared = budget.clone();
            race(1, move || {
                let mut guards = at(&shared, key);
                ask(guards).unwrap().settle(&mut guards, Outcome::Failure, || NOW);
            });
            let permits = race(3, move || ask(at(&budget, key)));
            assert_eq!(permits.iter().flatten().count(), 2);
        });
    }
}

#[test]
fn the_lock_free_flag_agrees_with_the_level_once_calls_end() {
    loom::model(|| {
        let budget = Budget::default();
        let callers = [Outcome::Failure, Outcome::Success].map(|outcome| {
            let budget = budget.clone();
            loom::thread::spawn(move || {
                let mut guards = at(&budget, None);
                ask(guards).unwrap().settle(&mut guards, outcome, || NOW);
                Permit::UNGUARDED.settle(&mut guards, Outcome::Success, || NOW);
            })
        });
        callers.into_iter().for_each(|caller| caller.join().unwrap());
        assert_eq!(at(&budget, None).budget_is_low(), budget.level() < 50.0);
    });
}

#[test]
fn a_bulkhead_is_never_exceeded_and_ends_empty() {
    loom::model(|| {
        let bulkhead = Bulkhead::new(1).unwrap();
        let shared = bulkhead.clone();
        let admitted = race(2, move || {
            let mut guards = SharedGuards { bulkhead: Some(&shared), ..Default::default() };
            Permit::first(&mut guards, || NOW).map(|permit| {
                assert_eq!(shared.in_flight(), 1);
                permit.settle(&mut guards, Outcome::Success, || NOW);
            })
        });
        assert!(admitted.iter().any(Result::is_ok));
        assert_eq!(bulkhead.in_flight(), 0);
    });
}

#[test]
fn half_open_admits_one_probe_of_three() {
    loom::model(|| {
        let breaker = Breaker::builder().consecutive_failures(1).build().unwrap();
        let mut guards = SharedGuards { breaker: Some(&breaker), ..Default::default() };
        let permit = Permit::first(&mut guards, Duration::default).unwrap();
        permit.settle(&mut guards, Outcome::Failure, Duration::default);
        let probes = race(3, move || {
            let mut guards = SharedGuards { breaker: Some(&breaker), ..Default::default() };
            Permit::first(&mut guards, || NOW).ok()
        });
        assert_eq!(probes.iter().flatten().count(), 1);
    });
}
