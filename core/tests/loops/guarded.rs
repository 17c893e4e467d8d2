use std::future::{pending, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};

use relance::machine::Circuit;
use relance::{Breaker, Budget, Bulkhead, Policy, Reason};
use tokio::time::{sleep, timeout};

use crate::{down, exact, ms};

/// A policy whose next retry leaves a deposit.
fn low_on_budget() -> (Policy, Budget, Bulkhead) {
    let (budget, bulkhead) = (Budget::new(6).unwrap(), Bulkhead::new(1).unwrap());
    let policy = exact().budget(budget.clone()).bulkhead(bulkhead.clone()).build().unwrap();
    policy.retry(down).sleep(|_| ()).call().unwrap_err();
    assert_eq!(budget.level(), 3.0);
    (policy, budget, bulkhead)
}

#[tokio::test(start_paused = true)]
async fn dropped_future_returns_its_slot_and_pays_for_one_retry() {
    let (policy, budget, bulkhead) = low_on_budget();
    let fail_then_hang = |attempt: relance::Attempt| async move {
        if attempt.number == 1 { down() } else { pending().await }
    };
    let mut call = Box::pin(policy.retry_with(fail_then_hang).into_future());
    timeout(ms(10), &mut call).await.unwrap_err();
    assert_eq!(bulkhead.in_flight(), 0, "a sleeping call holds no slot");
    timeout(ms(1000), &mut call).await.unwrap_err();
    assert_eq!((bulkhead.in_flight(), budget.level()), (1, 2.0));
    drop(call);
    // The deposit came back, and the cancelled retry cost as much.
    assert_eq!((bulkhead.in_flight(), budget.level()), (0, 2.0));
}

#[test]
fn panic_returns_its_slot_and_pays_for_one_retry() {
    let (policy, budget, bulkhead) = low_on_budget();
    let call = policy.retry_with(|attempt| if attempt.number == 1 { down() } else { panic!() });
    catch_unwind(AssertUnwindSafe(|| call.sleep(|_| ()).call())).unwrap_err();
    assert_eq!((bulkhead.in_flight(), budget.level()), (0, 2.0));
}

#[tokio::test(start_paused = true)]
async fn panic_in_a_task_returns_its_slot() {
    let (policy, _, bulkhead) = low_on_budget();
    let explode = || async { down().inspect_err(|_| panic!()) };
    assert!(tokio::spawn(async move { policy.retry(explode).await }).await.unwrap_err().is_panic());
    assert_eq!(bulkhead.in_flight(), 0);
}

#[test]
fn panic_in_a_predicate_returns_its_slot() {
    let (policy, _, bulkhead) = low_on_budget();
    catch_unwind(AssertUnwindSafe(|| policy.retry(down).when(|_| panic!()).call())).unwrap_err();
    assert_eq!(bulkhead.in_flight(), 0);
}

#[test]
fn full_bulkhead_refuses_at_once() {
    let policy = exact().bulkhead(Bulkhead::new(1).unwrap()).build().unwrap();
    let refused = policy.retry(|| Ok::<_, ()>(policy.retry(down).call())).call().unwrap();
    let refused = refused.unwrap_err();
    assert_eq!((refused.attempts(), refused.reason()), (0, Reason::BulkheadFull));
    assert_eq!(policy.stats().give_ups(Reason::BulkheadFull), 1);
}

#[test]
fn outage_drains_the_budget_and_success_refills_it() {
    let budget = Budget::default();
    let policy = exact().budget(budget.clone()).build().unwrap();
    let time = crate::VirtualTime::default();
    (0..40).for_each(|_| drop(policy.retry(down).timer(&time).call()));
    assert!(policy.stats().give_ups(Reason::Budget) > 0 && budget.level() == 0.0);
    (0..10).for_each(|_| policy.retry(|| Ok::<_, ()>(())).timer(&time).call().unwrap());
    assert_eq!(budget.level(), 1.0);
}

#[tokio::test(start_paused = true)]
async fn awaited_failures_open_the_breaker_and_a_dropped_probe_does_not_wedge_it() {
    let breaker = Breaker::builder().consecutive_failures(2).build().unwrap();
    let policy = exact().breaker(breaker.clone()).build().unwrap();
    let gave_up = policy.retry(|| ready(down())).await.unwrap_err();
    assert_eq!((gave_up.reason(), gave_up.error()), (Reason::CircuitOpen, Some(&"down")));

    let succeed = || policy.retry(|| ready(Ok::<_, ()>(())));
    sleep(succeed().await.unwrap_err().info().retry_after.unwrap()).await;
    let mut probe = Box::pin(policy.retry(pending::<Result<(), ()>>).into_future());
    timeout(ms(10), &mut probe).await.unwrap_err();
    assert_eq!(succeed().await.unwrap_err().reason(), Reason::CircuitOpen);
    drop(probe);
    succeed().await.unwrap();
    assert_eq!(breaker.state(), Circuit::Closed);
}

#[test]
fn breaker_is_read_on_the_clock_of_its_calls() {
    let breaker = Breaker::builder().consecutive_failures(1).open_for(ms(1)).build().unwrap();
    exact().attempts(1).breaker(breaker.clone()).build().unwrap().retry(down).call().unwrap_err();
    std::thread::sleep(ms(2));
    assert_eq!(breaker.state(), Circuit::HalfOpen);
}

#[test]
fn breaker_does_not_serialise_its_calls() {
    let policy = exact().breaker(Breaker::builder().build().unwrap()).build().unwrap();
    let all_inside = std::sync::Barrier::new(4);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| policy.retry(|| Ok::<_, ()>(all_inside.wait())).call().unwrap());
        }
    });
    assert_eq!(policy.stats().calls, 4);
}
