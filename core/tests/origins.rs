//! Budgets and breakers by origin, and the guards under real threads.

#![cfg(feature = "std")]

#[path = "support/caller.rs"]
mod caller;

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use caller::Caller;
use relance::machine::*;
use relance::{Breaker, Budget, Bulkhead};

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn at(budget: &Budget, key: Option<u64>) -> SharedGuards<'_> {
    SharedGuards { budget: Some(budget), budget_key: key, ..Default::default() }
}

/// Makes `count` retries that end in `outcome`, and says how many were admitted.
fn retry(mut guards: SharedGuards<'_>, count: u32, outcome: Outcome, now: Duration) -> usize {
    let admitted =
        |_| Caller::retry(&mut guards, now).map(|mut it| it.end(outcome, &mut guards, now));
    (0..count).filter_map(admitted).count()
}

/// Makes a first attempt that ends in `outcome`, and says whether it was admitted.
fn call(mut guards: SharedGuards<'_>, outcome: Outcome, now: Duration) -> bool {
    Caller::first(&mut guards, now).map(|mut it| it.end(outcome, &mut guards, now)).is_some()
}

fn level(mut guards: SharedGuards<'_>, now: Duration) -> f64 {
    guards.budget(now, |budget| budget.level()).unwrap()
}

#[test]
fn a_dead_origin_costs_a_healthy_one_nothing() {
    let budget = Budget::default();
    let [dead, healthy] = ["dead", "healthy"].map(|name| at(&budget, Some(budget.key(name))));
    assert_eq!(retry(dead, 100, Outcome::Failure, seconds(100)), 51);
    assert_eq!((level(dead, seconds(100)), level(healthy, seconds(100))), (0.0, 50.0));
    assert_eq!(budget.level(), 50.0);
    budget.reset();
    assert_eq!(level(dead, seconds(100)), 50.0);
}

#[test]
fn first_successes_refill_a_level_until_they_are_free_again() {
    let budget = Budget::default();
    for guards in [at(&budget, None), at(&budget, Some(7))] {
        retry(guards, 1, Outcome::Failure, seconds(100));
        for _ in 0..10 {
            assert!(guards.budget_is_low());
            call(guards, Outcome::Success, seconds(100));
        }
        assert!(!guards.budget_is_low() && budget.is_full());
    }
}

#[test]
fn a_refilled_origin_is_remembered_until_its_spell_is_over() {
    let budget = Budget::default();
    let origin = at(&budget, Some(7));
    retry(origin, 60, Outcome::Failure, seconds(100));
    assert_eq!(retry(origin, 30, Outcome::Success, seconds(101)), 30);
    assert_eq!((level(origin, seconds(103)), budget.is_full()), (50.0, false));
    assert_eq!((level(origin, seconds(104)), budget.is_full()), (50.0, true));
}

#[test]
fn an_origin_that_is_never_called_again_is_forgotten() {
    let budget = Budget::default();
    retry(at(&budget, Some(1)), 60, Outcome::Failure, seconds(100));
    level(at(&budget, Some(2)), seconds(159));
    assert!(!budget.is_full());
    level(at(&budget, Some(2)), seconds(160));
    assert!(budget.is_full());
}

#[test]
fn many_failing_origins_do_not_evict_a_drained_one() {
    let budget = Budget::default();
    let dead = at(&budget, Some(u64::MAX));
    retry(dead, 60, Outcome::Failure, seconds(100));
    for key in 0..100_000 {
        retry(at(&budget, Some(key)), 1, Outcome::Failure, seconds(100));
    }
    assert_eq!(level(dead, seconds(100)), 0.0);
    let remembered = |key: &u64| level(at(&budget, Some(*key)), seconds(100)) < 50.0;
    assert_eq!((0..100_000).filter(remembered).count(), 1023);
}

#[test]
fn idle_origins_make_room_before_busy_ones() {
    let budget = Budget::default();
    let fail = |keys: std::ops::Range<u64>, count, now| {
        for key in keys {
            retry(at(&budget, Some(key)), count, Outcome::Failure, seconds(now));
        }
    };
    fail(0..512, 5, 100);
    fail(512..1024, 1, 130);
    fail(1024..1536, 1, 160);
    assert!((512..1536).all(|key| level(at(&budget, Some(key)), seconds(160)) == 49.0));
}

#[test]
fn threads_cannot_exceed_a_bulkhead() {
    let bulkhead = Bulkhead::new(3).unwrap();
    let (all_asked, admitted) = (Barrier::new(16), AtomicU32::new(0));
    let call = || {
        let mut guards = SharedGuards { bulkhead: Some(&bulkhead), ..Default::default() };
        let caller = Caller::first(&mut guards, monotonic_now());
        all_asked.wait();
        if let Some(mut caller) = caller {
            admitted.fetch_add(1, SeqCst);
            caller.end(Outcome::Success, &mut guards, monotonic_now());
        }
    };
    thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(call))));
    assert_eq!((admitted.into_inner(), bulkhead.in_flight()), (3, 0));
}

#[test]
fn a_bulkhead_counts_until_it_is_reset() {
    let bulkhead = Bulkhead::new(3).unwrap();
    let mut guards = SharedGuards { bulkhead: Some(&bulkhead), ..Default::default() };
    let _held = [(); 2].map(|()| Caller::first(&mut guards, seconds(0)).unwrap());
    assert_eq!(bulkhead.in_flight(), 2);
    bulkhead.reset();
    assert_eq!(bulkhead.in_flight(), 0);
}

#[test]
fn a_new_budget_is_not_low_and_guards_show_their_state() {
    let budget = Budget::default();
    assert!(!at(&budget, None).budget_is_low());
    assert_eq!(format!("{budget:?}"), "Budget { level: 50.0, .. }");
    let breaker = Breaker::builder().build().unwrap();
    assert_eq!(format!("{breaker:?}"), "Breaker { state: Closed, .. }");
}

#[test]
fn a_breaker_reports_each_change_once() {
    let (sender, changes) = mpsc::channel();
    let builder = Breaker::builder().consecutive_failures(2);
    let breaker = builder.on_change(move |state| sender.send(state).unwrap()).build().unwrap();
    let guards = SharedGuards { breaker: Some(&breaker), ..Default::default() };
    for (now, outcome) in [(0, Outcome::Failure), (0, Outcome::Failure), (5, Outcome::Success)] {
        assert!(call(guards, outcome, seconds(now)));
    }
    let changes: Vec<_> = changes.try_iter().collect();
    assert_eq!(changes, [Circuit::Open, Circuit::HalfOpen, Circuit::Closed]);
}

fn through<'a>(breaker: &'a Breaker, origin: &str) -> SharedGuards<'a> {
    let breaker_key = Some(breaker.key(origin));
    SharedGuards { breaker: Some(breaker), breaker_key, ..Default::default() }
}

fn opened_by_a_dead_origin() -> Breaker {
    let breaker = Breaker::builder().consecutive_failures(1).build().unwrap();
    assert!(call(through(&breaker, "dead"), Outcome::Failure, seconds(100)));
    breaker
}

#[test]
fn a_dead_origin_does_not_shut_a_healthy_one_out_and_the_breaker_shows_the_worst() {
    let breaker = opened_by_a_dead_origin();
    let admits = |origin| call(through(&breaker, origin), Outcome::Success, seconds(101));
    assert_eq!(["healthy", "dead"].map(admits), [true, false]);
    assert_eq!(breaker.state_at(seconds(101)), Circuit::Open);
}

#[test]
fn forcing_a_breaker_open_and_resetting_it_apply_to_every_origin() {
    let breaker = opened_by_a_dead_origin();
    let admits = |origin| call(through(&breaker, origin), Outcome::Success, seconds(101));
    assert!(admits("healthy"));
    breaker.force_open();
    assert_eq!(["healthy", "dead", "new"].map(admits), [false; 3]);
    breaker.reset();
    assert_eq!(["healthy", "dead", "new"].map(admits), [true; 3]);
}

#[test]
fn a_breaker_forgets_an_origin_that_is_never_called_again() {
    let breaker = opened_by_a_dead_origin();
    for (now, circuit) in [(400, Circuit::HalfOpen), (440, Circuit::Closed)] {
        call(through(&breaker, "healthy"), Outcome::Success, seconds(now));
        assert_eq!(breaker.state_at(seconds(now)), circuit);
    }
}
