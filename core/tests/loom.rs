//! Every interleaving of a few threads over the shared guards: `cargo xtask run loom`.

#![cfg(relance_loom)]

#[path = "support/caller.rs"]
mod caller;

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use caller::Caller;
use relance::machine::*;
use relance::{Breaker, Budget, Bulkhead, RateLimit};

const NOW: Duration = Duration::from_secs(100);

fn race<T: Send + 'static>(
    threads: usize,
    work: impl Fn() -> T + Clone + Send + 'static,
) -> Vec<T> {
    // An unoptimised build makes the table of origins on the stack, and loom's stacks are tiny.
    let spawn = |_| loom::thread::Builder::new().stack_size(1 << 18).spawn(work.clone()).unwrap();
    let threads: Vec<_> = (0..threads).map(spawn).collect();
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}

fn at(budget: &Budget, budget_key: Option<u64>) -> SharedGuards<'_> {
    SharedGuards { budget: Some(budget), budget_key, ..Default::default() }
}

fn ask(mut guards: SharedGuards<'_>) -> Option<Caller> {
    Caller::retry(&mut guards, NOW)
}

#[test]
fn the_last_token_and_the_probe_are_each_given_once() {
    for key in [None, Some(7)] {
        loom::model(move || {
            let budget = Budget::new(2).unwrap();
            let shared = budget.clone();
            race(1, move || {
                let mut guards = at(&shared, key);
                ask(guards).unwrap().end(Outcome::Failure, &mut guards, NOW);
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
                ask(guards).unwrap().end(outcome, &mut guards, NOW);
                Caller::first(&mut (), NOW).unwrap().end(Outcome::Success, &mut guards, NOW);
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
            Caller::first(&mut guards, NOW).map(|mut caller| {
                assert_eq!(shared.in_flight(), 1);
                caller.end(Outcome::Success, &mut guards, NOW);
            })
        });
        assert!(admitted.iter().any(Option::is_some));
        assert_eq!(bulkhead.in_flight(), 0);
    });
}

#[test]
fn half_open_admits_one_probe_of_three() {
    loom::model(|| {
        let breaker = Breaker::builder().consecutive_failures(1).build().unwrap();
        let mut guards = SharedGuards { breaker: Some(&breaker), ..Default::default() };
        let mut caller = Caller::first(&mut guards, Duration::ZERO).unwrap();
        caller.end(Outcome::Failure, &mut guards, Duration::ZERO);
        let probes = race(3, move || {
            let mut guards = SharedGuards { breaker: Some(&breaker), ..Default::default() };
            Caller::first(&mut guards, NOW)
        });
        assert_eq!(probes.iter().flatten().count(), 1);
    });
}

struct Bell(loom::sync::Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify();
    }
}

/// No timer fires here, so a lost wake-up would be a deadlock, which loom reports.
#[test]
fn every_call_in_a_bulkheads_queue_is_woken() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let bulkhead = Bulkhead::with_queue(1, 2).unwrap();
        let shared = bulkhead.clone();
        race(3, move || {
            let bell = Arc::new(Bell(loom::sync::Notify::new()));
            let waker = Waker::from(bell.clone());
            let (bulkhead, waker) = (Some(&shared), Some(&waker));
            let mut guards = SharedGuards { bulkhead, waker, ..Default::default() };
            let (mut caller, mut input) = (Caller::new(Settings::DEFAULT, 1), Input::Start);
            while let Action::Park(_) = caller.feed(input, &mut guards, NOW) {
                bell.0.wait();
                input = Input::Woken;
            }
            assert_eq!((caller.call.info().attempts, shared.in_flight()), (1, 1));
            caller.end(Outcome::Success, &mut guards, NOW);
        });
        assert_eq!((bulkhead.in_flight(), bulkhead.waiting()), (0, 0));
    });
}

#[test]
fn two_limits_give_their_one_free_turn_to_one_call() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let limits = [1, 2].map(|limit| RateLimit::new(limit, Duration::from_secs(1)).unwrap());
        let sent = race(2, move || {
            let mut guards = SharedGuards { rate_limits: &limits, ..Default::default() };
            Caller::first(&mut guards, NOW).is_some()
        });
        assert_eq!(sent.iter().filter(|&&is_sent| is_sent).count(), 1);
    });
}
