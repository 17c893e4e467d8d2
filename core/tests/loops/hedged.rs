use std::cell::{Cell, RefCell};
use std::rc::Rc;

use relance::machine::Circuit;
use relance::{Attempt, Breaker, Budget, Bulkhead, Hedge, Policy, PolicyBuilder, Reason};
use tokio::time::{Instant, sleep, timeout};

use crate::{down, exact, ms};

fn hedged() -> PolicyBuilder {
    exact().hedge(Hedge::after(ms(100)).unwrap())
}

/// Each attempt takes its time, and then succeeds or fails. Gives the winner and the time taken.
async fn race(policy: &Policy, attempts: &[(u64, bool)]) -> (Result<u32, Reason>, u128) {
    let (started, running) = (Instant::now(), Rc::new(()));
    let attempt = |Attempt { number, .. }| {
        let ((takes, succeeds), running) = (attempts[number as usize - 1], running.clone());
        async move {
            let _running = running;
            sleep(ms(takes)).await;
            if succeeds { Ok(number) } else { Err("down") }
        }
    };
    let mut call = Box::pin(policy.retry_with(attempt));
    let winner = (&mut call).await.map_err(|gave_up| gave_up.reason());
    assert_eq!(Rc::strong_count(&running), 1, "the loser is dropped as the call ends");
    (winner, started.elapsed().as_millis())
}

#[tokio::test(start_paused = true)]
async fn first_success_wins_and_a_fast_failure_does_not() {
    for (attempts, winner, took) in [
        (&[(99, true)][..], 1, 99),
        (&[(1000, true), (10, true)], 2, 110),
        (&[(150, true), (1000, true)], 1, 150),
        (&[(150, true), (50, true)], 1, 150),
        (&[(300, true), (1, false)], 1, 300),
        (&[(120, false), (200, true)], 2, 300),
        (&[(120, false), (200, false), (10, true)], 3, 410),
    ] {
        assert_eq!(race(&hedged().build().unwrap(), attempts).await, (Ok(winner), took));
    }
}

#[tokio::test(start_paused = true)]
async fn hedges_and_retries_together_keep_to_the_attempts() {
    let policy = hedged().attempts(3).build().unwrap();
    assert_eq!(race(&policy, &[(500, false); 3]).await.0, Err(Reason::Attempts));
    assert_eq!((policy.stats().hedges, policy.stats().retries), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn each_of_the_two_has_its_own_time_limit() {
    let policy = hedged().attempt_timeout(ms(200)).build().unwrap();
    assert_eq!(race(&policy, &[(9000, true), (190, true)]).await, (Ok(2), 290));
}

#[tokio::test(start_paused = true)]
async fn hedge_with_no_free_slot_leaves_the_original_alone() {
    let policy = hedged().bulkhead(Bulkhead::new(1).unwrap()).build().unwrap();
    assert_eq!(race(&policy, &[(1000, true)]).await, (Ok(1), 1000));
    assert_eq!((policy.stats().hedges, policy.stats().hedges_held), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn loser_counts_for_neither_breaker_nor_budget() {
    let (budget, breaker) =
        (Budget::default(), Breaker::builder().consecutive_failures(1).build().unwrap());
    let (full, policy) = (budget.level(), hedged().budget(budget.clone()).breaker(breaker.clone()));
    assert_eq!(race(&policy.build().unwrap(), &[(1000, false), (10, true)]).await.0, Ok(2));
    assert_eq!((budget.level(), breaker.state()), (full, Circuit::Closed));
}

#[tokio::test(start_paused = true)]
async fn dropped_call_frees_both_slots() {
    let bulkhead = Bulkhead::new(2).unwrap();
    let policy = hedged().bulkhead(bulkhead.clone()).build().unwrap();
    let mut call = Box::pin(race(&policy, &[(1000, true); 2]));
    timeout(ms(200), &mut call).await.unwrap_err();
    assert_eq!(bulkhead.in_flight(), 2);
    drop(call);
    assert_eq!(bulkhead.in_flight(), 0);
}

#[tokio::test(start_paused = true)]
async fn hedges_show_in_events_and_statistics() {
    let (policy, kinds, delay) =
        (hedged().build().unwrap(), RefCell::new(Vec::new()), Cell::new(1000));
    let slow_once = || async {
        sleep(ms(delay.replace(1))).await;
        Ok::<_, ()>(())
    };
    policy.retry(slow_once).on_event(|event| kinds.borrow_mut().push(event.kind)).await.unwrap();
    assert_eq!(kinds.into_inner(), ["hedge", "hedge_won"]);
    assert_eq!((policy.stats().hedges, policy.stats().hedges_won), (1, 1));
}

#[test]
#[should_panic = "a blocking call makes one attempt at a time"]
fn blocking_call_refuses_a_hedge() {
    let _ = hedged().build().unwrap().retry(down).call();
}

#[tokio::test]
#[should_panic = "`retry_mut` lends its state to one attempt at a time"]
async fn borrowing_call_refuses_a_hedge() {
    let _ = hedged().build().unwrap().retry_mut(&mut (), async |_| down()).run().await;
}
