use std::collections::HashSet;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use relance::{Budget, Policy, Reason, Timer};

use crate::{VirtualTime, down, exact, ms};

fn sleeps(policy: &Policy) -> Vec<Duration> {
    let mut sleeps = Vec::new();
    policy.retry(down).sleep(|delay| sleeps.push(delay)).call().unwrap_err();
    sleeps
}

#[test]
fn no_sleep_follows_the_last_attempt() {
    assert_eq!(sleeps(&exact().build().unwrap()), [ms(50), ms(100), ms(200)]);
}

#[test]
fn thread_really_sleeps() {
    let started = Instant::now();
    exact().attempts(2).build().unwrap().retry(down).call().unwrap_err();
    assert!(started.elapsed() >= ms(50));
}

#[test]
fn calls_through_one_policy_draw_different_delays() {
    let policy = Policy::default();
    assert_eq!((0..200).map(|_| sleeps(&policy)).collect::<HashSet<_>>().len(), 200);
}

#[test]
fn seeded_call_sleeps_its_schedule() {
    let policy = Policy::builder().seed(9).build().unwrap();
    assert!(policy.schedule(9).eq(sleeps(&policy)));
}

#[test]
fn ten_thousand_attempts_stay_within_the_cap() {
    let sleeps = sleeps(&exact().attempts(10_000).multiplier(1e300).build().unwrap());
    assert_eq!(sleeps[1..], [ms(30_000); 9998]);
}

#[test]
fn predicate_and_hints_lift_no_limit() {
    let policy = exact().build().unwrap();
    let call = policy.retry(down).when(|_| true).hint(|_| Some(ms(1000))).sleep(|_| ());
    let info = call.call().unwrap_err().info();
    assert_eq!((info.attempts, info.reason, info.waited), (4, Reason::Attempts, ms(3350)));
}

#[test]
fn huge_hint_ends_the_call_and_is_exposed() {
    let gave_up = Policy::default().retry(down).hint(|_| Some(Duration::MAX)).call().unwrap_err();
    assert_eq!((gave_up.attempts(), gave_up.reason()), (1, Reason::RetryAfterTooLong));
    assert!(gave_up.info().retry_after.unwrap() > ms(60_000));
}

#[test]
fn deadline_counts_the_attempts_and_tells_each_its_time() {
    let (time, mut timeouts) = (VirtualTime::default(), Vec::new());
    time.pass(ms(5000));
    let policy = exact().deadline(ms(1000)).attempt_timeout(ms(600)).build().unwrap();
    let slow = |attempt: relance::Attempt| {
        timeouts.push(attempt.timeout.unwrap());
        time.pass(ms(450));
        down()
    };
    assert_eq!(policy.retry_with(slow).timer(&time).call().unwrap_err().reason(), Reason::Deadline);
    assert_eq!((timeouts, time.0.get()), (vec![ms(600), ms(500)], ms(5950)));
}

#[test]
fn no_attempt_starts_after_a_hook_used_up_the_deadline() {
    let (time, policy) = (VirtualTime::default(), exact().deadline(ms(1000)).build().unwrap());
    let call = policy.retry(down).on_retry(|_| time.pass(ms(1000))).timer(&time);
    let gave_up = call.call().unwrap_err();
    assert_eq!((gave_up.attempts(), gave_up.error()), (1, Some(&"down")));
}

#[test]
fn without_a_deadline_an_attempt_may_run_for_hours() {
    let time = VirtualTime::default();
    let slow = || down().inspect_err(|_| time.pass(ms(36_000_000)));
    assert_eq!(Policy::default().retry(slow).timer(&time).call().unwrap_err().attempts(), 4);
}

#[test]
fn first_success_needs_no_clock_and_no_seed() {
    struct Untouchable;
    impl Timer for Untouchable {
        type Sleep = ();
        fn sleep(&mut self, _: Duration) {
            panic!("slept")
        }
        fn now(&self) -> Duration {
            panic!("read the clock")
        }
        fn seed(&mut self) -> u64 {
            panic!("drew a seed")
        }
    }
    for policy in [exact(), exact().budget(Budget::default())] {
        let policy = policy.build().unwrap();
        assert_eq!(policy.retry(|| Ok::<_, ()>(1)).timer(Untouchable).call().unwrap(), 1);
    }
}

#[test]
fn backoff_function_is_capped_and_not_asked_after_the_last_attempt() {
    let (policy, mut sleeps) = (exact().max_delay(ms(100)).build().unwrap(), Vec::new());
    let listed = |attempt| [ms(7), ms(3), Duration::MAX][attempt as usize - 1];
    policy.retry(down).backoff(listed).sleep(|delay| sleeps.push(delay)).call().unwrap_err();
    assert_eq!(sleeps, [ms(7), ms(3), ms(100)]);
    assert!(policy.schedule_with(1, listed).eq(sleeps));
}

#[test]
fn polling_with_a_deadline_outlasts_the_default_attempts_and_then_fails() {
    let (time, policy) = (VirtualTime::default(), exact().deadline(ms(2000)).build().unwrap());
    let poll = policy.retry_with(|attempt| Ok::<_, ()>(attempt.number)).until(|_| false);
    let gave_up = poll.when(|_| false).timer(&time).call().unwrap_err();
    assert_eq!((gave_up.reason(), gave_up.into_result()), (Reason::Deadline, Some(6)));
}

#[test]
fn events_tell_the_story_of_the_call() {
    let (mut retries, mut give_ups) = (Vec::new(), Vec::new());
    let mut replies = [Err("down"), Ok(1), Err("gone")].into_iter();
    let policy = exact().name("jobs").attempts(3).build().unwrap();
    let call = policy.retry(|| replies.next().unwrap()).until(|_| false).sleep(|_| ());
    call.on_retry(|it| {
        retries.push((it.attempt, it.delay, it.waited, it.error.copied(), it.result.copied()))
    })
    .on_give_up(|it| {
        assert_eq!(it.name, Some("jobs"));
        give_ups.push((it.attempt, it.delay, it.waited, it.reason, it.error.copied()));
    })
    .call()
    .unwrap_err();
    let first = (1, Some(ms(50)), ms(0), Some("down"), None);
    assert_eq!(retries, [first, (2, Some(ms(100)), ms(50), None, Some(1))]);
    assert_eq!(give_ups, [(3, None, ms(150), Some(Reason::Attempts), Some("gone"))]);
}

#[test]
fn fallback_gets_the_final_error_and_only_that() {
    let policy = Policy::default();
    let failing = policy.retry_with(|attempt| Err(attempt.number)).sleep(|_| ());
    assert_eq!(failing.fallback(|gave_up| gave_up.into_error().unwrap()).call(), 4);
    assert_eq!(policy.retry(|| Ok::<_, ()>(1)).fallback(|_| 2).call(), 1);
}

#[test]
fn stats_miss_no_call_of_many_threads() {
    const THREADS: usize = 200;
    let (policy, all_alive) = (Policy::default(), Barrier::new(THREADS));
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            let (policy, all_alive) = (policy.clone(), &all_alive);
            scope.spawn(move || {
                policy.retry(down).sleep(|_| ()).call().unwrap_err();
                all_alive.wait();
                (1..5000).for_each(|_| policy.retry(|| Ok::<_, ()>(())).call().unwrap());
            });
        }
    });
    let stats = policy.stats();
    assert_eq!((stats.calls, stats.retries), (1_000_000, 600));
    assert_eq!((stats.give_ups(Reason::Attempts), stats.give_ups(Reason::Budget)), (200, 0));
    assert_eq!(policy.to_builder().build().unwrap().stats().calls, 0);
}
