//! Budgets by origin, and the guards under real threads.

#![cfg(feature = "std")]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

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
    let admitted = |_: &u32| match Attempts::new(now, 1).admit(&Settings::DEFAULT, &mut guards, now)
    {
        Admission::Send(permit) => {
            permit.settle(&mut guards, outcome, || now);
            true
        }
        _ => false,
    };
    (0..count).filter(admitted).count()
}

fn level(mut guards: SharedGuards<'_>, now: Duration) -> f64 {
    guards.budget(now, |budget| budget.level()).unwrap()
}

#[test]
fn a_dead_origin_costs_a_healthy_one_nothing() {
    let budget = Budget::default();
    let [dead, healthy] = ["dead", "healthy"].map(|name| at(&budget, Some(budget.key(name))));
    assert_eq!(retry(dead, 200, Outcome::Failure, seconds(100)), 51);
    assert_eq!((level(dead, seconds(100)), level(healthy, seconds(100))), (0.0, 50.0));
    assert_eq!(budget.level(), 50.0);
    budget.reset();
    assert_eq!(level(dead, seconds(100)), 50.0);
}

#[test]
fn first_successes_refill_a_level_until_they_are_free_again() {
    let budget = Budget::default();
    for mut guards in [at(&budget, None), at(&budget, Some(7))] {
        retry(guards, 1, Outcome::Failure, seconds(100));
        for _ in 0..10 {
            assert!(guards.budget_is_low());
            Permit::UNGUARDED.settle(&mut guards, Outcome::Success, || seconds(100));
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
fn a_million_failing_origins_do_not_evict_a_drained_one() {
    let budget = Budget::default();
    let dead = at(&budget, Some(u64::MAX));
    retry(dead, 60, Outcome::Failure, seconds(100));
    for key in 0..1_000_000 {
        retry(at(&budget, Some(key)), 1, Outcome::Failure, seconds(100));
    }
    assert_eq!(level(dead, seconds(100)), 0.0);
    let remembered = |key: &u64| level(at(&budget, Some(*key)), seconds(100)) < 50.0;
    assert_eq!((0..1_000_000).filter(remembered).count(), 1023);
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
        let permit = Permit::first(&mut guards, monotonic_now);
        all_asked.wait();
        if let Ok(permit) = permit {
            admitted.fetch_add(1, SeqCst);
            permit.settle(&mut guards, Outcome::Success, monotonic_now);
        }
    };
    thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(call))));
    assert_eq!((admitted.into_inner(), bulkhead.in_flight()), (3, 0));
}

#[test]
fn a_bulkhead_counts_without_a_clock_until_it_is_reset() {
    let bulkhead = Bulkhead::new(3).unwrap();
    let mut guards = SharedGuards { bulkhead: Some(&bulkhead), ..Default::default() };
    let _held = [(); 2].map(|()| Permit::first(&mut guards, || unreachable!()).unwrap());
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
    let mut guards = SharedGuards { breaker: Some(&breaker), ..Default::default() };
    for (now, outcome) in [(0, Outcome::Failure), (0, Outcome::Failure), (5, Outcome::Success)] {
        let permit = Permit::first(&mut guards, || seconds(now)).unwrap();
        permit.settle(&mut guards, outcome, || seconds(now));
    }
    let changes: Vec<_> = changes.try_iter().collect();
    assert_eq!(changes, [Circuit::Open, Circuit::HalfOpen, Circuit::Closed]);
}
