//! Calls that wait for a turn or a slot.

use std::cell::{Cell, RefCell};
use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use relance::{Bulkhead, Hedge, Policy, RateLimit, Reason};
use tokio::time::{Instant, sleep, timeout};

use crate::{VirtualTime, exact, ms};

fn per_second(limit: u32) -> RateLimit {
    RateLimit::new(limit, ms(1000)).unwrap()
}

fn limited(limit: &RateLimit) -> Policy {
    exact().rate_limit(limit.clone()).build().unwrap()
}

/// When its attempt was let through.
async fn turn(policy: &Policy, cost: u32) -> Result<Instant, Reason> {
    policy.retry(|| ready(Ok::<_, ()>(Instant::now()))).cost(cost).await.map_err(|it| it.reason())
}

#[tokio::test(start_paused = true)]
async fn no_window_holds_more_than_the_quota_plus_one_even_after_idleness() {
    let (policy, mut times) = (limited(&per_second(20)), Vec::new());
    for _ in 0..2 {
        let started = Instant::now();
        times.extend(join_all((0..60).map(|_| turn(&policy, 1))).await.into_iter().flatten());
        assert!(started.elapsed() <= ms(3000));
        sleep(ms(60_000)).await;
    }
    assert!(times.len() == 120 && times.is_sorted());
    assert!(times.windows(22).all(|times| times[21] - times[0] >= ms(1000)));
}

#[tokio::test(start_paused = true)]
async fn cost_counts_at_the_weighted_limit_alone_and_a_heavy_call_keeps_its_place() {
    let tokens = RateLimit::builder().limit(1000, ms(1000)).weighted().build().unwrap();
    let policy = exact().rate_limit(per_second(100)).rate_limit(tokens).build().unwrap();
    let started = Instant::now();
    let times = join_all([1, 500, 1, 500, 1].map(|cost| turn(&policy, cost))).await;
    assert!(times.iter().flatten().is_sorted());
    assert!((ms(990)..ms(1100)).contains(&(times[4].unwrap() - started)));
    assert_eq!(turn(&policy, 1001).await, Err(Reason::RateLimited));
}

#[tokio::test(start_paused = true)]
async fn cancelled_waiter_gives_its_turn_back() {
    let (limit, started) = (per_second(1), Instant::now());
    let policy = limited(&limit);
    let calls = (turn(&policy, 1), timeout(ms(100), turn(&policy, 1)), turn(&policy, 1));
    let (_, cancelled, third) = tokio::join!(biased; calls.0, calls.1, calls.2);
    assert!(cancelled.is_err() && limit.waiting() == 0);
    assert_eq!(third.unwrap() - started, ms(1000));
}

#[tokio::test(start_paused = true)]
async fn turn_after_the_deadline_and_a_full_queue_are_refused_at_once() {
    let short = RateLimit::builder().limit(1, ms(1000)).queue(1).build().unwrap();
    let impatient = exact().rate_limit(per_second(1)).deadline(ms(1500)).build().unwrap();
    for policy in [limited(&short), impatient] {
        let started = Instant::now();
        let third = async { (turn(&policy, 1).await, started.elapsed()) };
        let (_, second, third) = tokio::join!(biased; turn(&policy, 1), turn(&policy, 1), third);
        assert_eq!((second, third), (Ok(started + ms(1000)), (Err(Reason::RateLimited), ms(0))));
    }
}

#[tokio::test(start_paused = true)]
async fn hundred_thousand_waiters_do_not_poll() {
    const WAITERS: u32 = 100_000;
    let (policy, polls) = (limited(&per_second(1000)), Cell::new(0));
    let mut calls: FuturesUnordered<_> = (0..WAITERS)
        .map(|_| async {
            let mut call = pin!(turn(&policy, 1));
            poll_fn(|cx| {
                polls.set(polls.get() + 1);
                call.as_mut().poll(cx)
            })
            .await
        })
        .collect();
    for _ in 0..1000 {
        calls.next().await;
    }
    assert!(polls.get() < WAITERS + 5000, "{} polls", polls.get());
}

#[tokio::test(start_paused = true)]
async fn waiting_uses_none_of_the_attempts_time_and_shows_in_events_and_statistics() {
    let hedge = Hedge::after(ms(50)).unwrap();
    let policy = exact().rate_limit(per_second(2)).attempt_timeout(ms(100)).hedge(hedge);
    let (policy, events) = (policy.build().unwrap(), RefCell::new(Vec::new()));
    for _ in 0..2 {
        let call = policy.retry(|| async {
            sleep(ms(40)).await;
            Ok::<_, ()>(())
        });
        let call = call.on_retry(|_| panic!("a wait is no retry"));
        call.on_event(|it| events.borrow_mut().push((it.kind, it.queued, it.rate))).await.unwrap();
    }
    assert_eq!(events.into_inner(), [("queued", ms(460), Some(2.0))]);
    assert_eq!(policy.stats().queued, ms(460));
}

#[tokio::test(start_paused = true)]
async fn waiter_that_moves_to_another_task_is_still_woken() {
    let policy = exact().bulkhead(Bulkhead::with_queue(1, 1).unwrap()).build().unwrap();
    let mut holder = pin!(policy.retry(|| async {
        sleep(ms(100)).await;
        Ok::<_, ()>(())
    }));
    let own = policy.clone();
    let mut waiter = Box::pin(async move { turn(&own, 1).await });
    timeout(ms(1), &mut holder).await.unwrap_err();
    assert!(waiter.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert_eq!(turn(&policy, 1).await, Err(Reason::BulkheadFull));
    let moved = tokio::spawn(waiter);
    holder.await.unwrap();
    timeout(ms(1), moved).await.unwrap().unwrap().unwrap();
}

#[test]
fn one_bulkhead_and_one_limit_serve_threads_and_several_runtimes() {
    let (bulkhead, limit) = (Bulkhead::with_queue(2, 100).unwrap(), per_second(1000));
    let policy = exact().bulkhead(bulkhead.clone()).rate_limit(limit.clone()).build().unwrap();
    let (inside, started) = (AtomicU32::new(0), std::time::Instant::now());
    let work = || {
        assert!(inside.fetch_add(1, Relaxed) < 2);
        std::thread::sleep(Duration::from_micros(500));
        Ok::<_, ()>(inside.fetch_sub(1, Relaxed))
    };
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..50).for_each(|_| _ = policy.retry(work).call().unwrap()));
            scope.spawn(|| {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
                let calls =
                    (0..50).map(|_| async { policy.retry(|| ready(work())).await.unwrap() });
                runtime.unwrap().block_on(join_all(calls));
            });
        }
    });
    assert!(started.elapsed() >= ms(290));
    assert_eq!((policy.stats().calls, bulkhead.in_flight()), (300, 0));
    assert_eq!((bulkhead.waiting(), limit.waiting()), (0, 0));
}

#[test]
fn blocking_call_waits_for_its_turn_on_its_own_timer() {
    let (time, policy) = (VirtualTime::default(), limited(&RateLimit::new(1, ms(60_000)).unwrap()));
    (0..3).for_each(|_| policy.retry(|| Ok::<_, ()>(())).timer(&time).call().unwrap());
    assert_eq!(time.0.get(), ms(120_000));
}

#[test]
fn too_many_rate_limits_are_refused() {
    let crowded = (0..9).fold(exact(), |policy, _| policy.rate_limit(RateLimit::default()));
    assert!(crowded.build().unwrap_err().to_string().contains("rate_limit"));
}
