use std::cell::Cell;
use std::future::ready;
use std::io;

use futures_util::FutureExt;
use futures_util::future::join_all;
use relance::{GaveUp, Policy, Reason};
use tokio::time::sleep;

use crate::{VirtualTime, down, exact, ms};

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

#[tokio::test(start_paused = true)]
async fn every_inner_call_of_an_attempt_counts() {
    let (policy, calls) = (Policy::default(), Cell::new(0));
    let inner = || policy.retry(|| ready(down().inspect_err(|_| calls.set(calls.get() + 1))));
    // All errors but the first are dropped.
    let all =
        || async { join_all((0..10).map(|_| inner())).await.into_iter().try_for_each(|it| it) };
    policy.retry(all).await.unwrap_err();
    assert_eq!(calls.get(), 40);
}

#[test]
fn give_up_that_is_held_outlasts_thousands_that_are_not() {
    let first_of_many = || {
        let first = retried(down);
        (0..5000).for_each(|_| drop(retried(down)));
        first
    };
    assert_eq!(retried(first_of_many).unwrap_err().attempts(), 1);
}

#[tokio::test(start_paused = true)]
async fn callers_that_share_one_failing_future_each_keep_their_attempts() {
    let (policy, refresh) = (Policy::default(), sleep(ms(10)).map(|()| down()).shared());
    for gave_up in join_all((0..5).map(|_| policy.retry(|| refresh.clone()))).await {
        assert_eq!(gave_up.unwrap_err().attempts(), 4);
    }
}

#[test]
fn inner_attempt_is_told_the_outer_time_left_and_a_later_call_is_not() {
    let (time, inner) = (VirtualTime::default(), Policy::default());
    let time_left = || inner.retry_with(|it| Ok::<_, ()>(it.timeout)).timer(&time).call();
    let outer = exact().deadline(ms(1000)).build().unwrap();
    let late = || {
        time.pass(ms(300));
        time_left()
    };
    assert_eq!(outer.retry(late).timer(&time).call().unwrap(), Some(ms(700)));
    assert_eq!(time_left().unwrap(), None);
}

#[test]
fn call_on_another_clock_inherits_no_limit() {
    let (time, outer) = (VirtualTime::default(), exact().deadline(ms(1000)).build().unwrap());
    assert_eq!(
        outer.retry(|| retried(down)).timer(&time).call().unwrap_err().error().unwrap().attempts(),
        4
    );
}

#[tokio::test(start_paused = true)]
async fn inner_call_gives_its_real_error_rather_than_sleep_past_the_outer_deadline() {
    let (outer, inner) = (exact().deadline(ms(300)).build().unwrap(), exact().build().unwrap());
    let started = tokio::time::Instant::now();
    let gave_up = outer.retry(|| inner.retry(|| ready(down()))).await.unwrap_err();
    assert_eq!((gave_up.error().unwrap().error(), started.elapsed()), (Some(&"down"), ms(150)));
}

#[tokio::test(start_paused = true)]
async fn call_that_outlives_the_attempt_that_began_it_loses_that_limit() {
    let (outer, inner) = (exact().deadline(ms(60)).build().unwrap(), exact().build().unwrap());
    // Its first attempt fails at once, so that the call begins under the limit.
    let slow = |it: relance::Attempt| sleep(ms(40) * (it.number - 1)).map(|()| down());
    let shared = inner.retry_with(slow).map(|it| it.map_err(|it| it.attempts()));
    let shared = Box::pin(shared).shared();
    let impatient = || tokio::time::timeout(ms(10), shared.clone());
    outer.retry(impatient).when(|_| false).await.unwrap_err();
    assert_eq!(shared.await, Err(4));
}

#[test]
fn other_task_that_a_blocking_attempt_happens_to_run_is_not_inside_it() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let neighbour = runtime.spawn(async {
        let policy = exact().delay(ms(60_000)).max_delay(ms(60_000)).build().unwrap();
        policy.retry(|| ready(down())).await
    });
    let outer = exact().attempts(2).attempt_timeout(ms(10_000)).build().unwrap();
    let wait = || runtime.block_on(async { sleep(ms(600_000)).map(|()| down()).await });
    assert_eq!(outer.retry(wait).call().unwrap_err().attempts(), 2);
    assert_eq!(runtime.block_on(neighbour).unwrap().unwrap_err().attempts(), 4);
}

#[test]
fn async_attempt_is_cut_at_the_deadline_of_a_blocking_attempt_around_it() {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build().unwrap();
    let (outer, inner) =
        (Policy::builder().deadline(ms(60_000)).build().unwrap(), Policy::default());
    let slow = || sleep(ms(600_000)).map(Ok::<_, io::Error>);
    let both = || {
        let awaited = runtime.block_on(inner.retry(slow));
        let lent = runtime.block_on(inner.retry_mut(&mut (), async |_| slow().await).run());
        Ok::<_, ()>([awaited, lent].map(|it| it.map_err(|gave_up| gave_up.reason())))
    };
    assert_eq!(outer.retry(both).call().unwrap(), [Err(Reason::Deadline); 2]);
}
