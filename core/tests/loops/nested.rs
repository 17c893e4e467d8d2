use std::cell::Cell;
use std::future::ready;
use std::io;

use relance::{GaveUp, Policy, Reason};

use crate::{down, ms};

fn retried<T, E: 'static>(operation: impl FnMut() -> Result<T, E>) -> Result<T, GaveUp<E>> {
    Policy::default().retry(operation).sleep(|_| ()).call()
}

#[test]
fn three_nested_policies_make_four_calls_each_time() {
    for _ in 0..2 {
        let mut calls = 0;
        let gave_up = retried(|| retried(|| retried(|| down().inspect_err(|_| calls += 1))));
        assert_eq!((calls, gave_up.unwrap_err().reason()), (4, Reason::Attempts));
    }
}

#[tokio::test(start_paused = true)]
async fn give_up_is_seen_through_a_wrapper_and_across_an_await() {
    struct Wrapper<E>(E);
    let (policy, calls) = (Policy::default(), Cell::new(0));
    let inner = || ready(down().inspect_err(|_| calls.set(calls.get() + 1)));
    let middle = || async {
        let result = policy.retry(inner).await.map_err(Wrapper);
        tokio::time::sleep(ms(1)).await;
        result
    };
    assert!(policy.retry_mut(&mut (), async |_| policy.retry(middle).await).run().await.is_err());
    assert_eq!(calls.get(), 4);
}

#[test]
fn unwrapped_error_is_not_retried_again() {
    assert_eq!(retried(|| retried(down).map_err(GaveUp::into_error)).unwrap_err().attempts(), 1);
    let reset = || Err::<(), _>(io::Error::from(io::ErrorKind::ConnectionReset));
    assert_eq!(retried(|| retried(reset).map_err(io::Error::from)).unwrap_err().attempts(), 1);
}

#[test]
fn permanent_error_stays_permanent_outside() {
    let gave_up = retried(|| retried(|| std::fs::read(""))).unwrap_err();
    assert_eq!((gave_up.attempts(), gave_up.reason()), (1, Reason::Permanent));
}

#[test]
fn handled_give_up_does_not_stop_the_retry_of_another_error() {
    let optional_then_failing = || {
        let _ = retried(down);
        down()
    };
    assert_eq!(retried(optional_then_failing).unwrap_err().attempts(), 4);
}

#[test]
fn earlier_give_up_that_is_still_held_stops_nothing() {
    let _held = retried(down);
    assert_eq!(retried(down).unwrap_err().attempts(), 4);
}

#[test]
fn error_that_the_inner_predicate_declined_is_left_to_the_outer() {
    let inner = Policy::default();
    assert_eq!(retried(|| inner.retry(down).when(|_| false).call()).unwrap_err().attempts(), 4);
}

#[test]
fn outer_predicate_may_multiply() {
    let (outer, mut calls) = (Policy::default(), 0);
    let call = outer.retry(|| retried(|| down().inspect_err(|_| calls += 1))).when(|_| true);
    call.sleep(|_| ()).call().unwrap_err();
    assert_eq!(calls, 16);
}

#[tokio::test(start_paused = true)]
async fn give_up_of_a_neighbour_on_the_thread_stops_nothing() {
    let policy = Policy::default();
    let slow = || async {
        tokio::time::sleep(ms(10_000)).await;
        down()
    };
    let (_held, gave_up) = tokio::join!(policy.retry(|| ready(down())), policy.retry(slow));
    assert_eq!(gave_up.unwrap_err().attempts(), 4);
}

#[test]
fn inner_hint_is_exposed_outside() {
    let inner = Policy::default();
    let gave_up = retried(|| inner.retry(down).hint(|_| Some(ms(90_000))).call()).unwrap_err();
    let info = gave_up.info();
    assert_eq!((info.reason, info.retry_after), (Reason::RetryAfterTooLong, Some(ms(90_000))));
}

#[test]
fn error_that_is_permanent_itself_stays_so_after_an_inner_give_up() {
    let held_then_missing = || {
        let _ = retried(down).map_err(GaveUp::into_error);
        std::fs::read("")
    };
    assert_eq!(retried(held_then_missing).unwrap_err().reason(), Reason::Permanent);
}
