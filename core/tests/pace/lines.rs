//! Who goes next, at a rate limit and at a bulkhead.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;

use super::*;

fn behind(bulkhead: &Bulkhead, limits: &[&RateLimit]) -> Client {
    Client { bulkhead: Some(bulkhead.clone()), ..Client::new(limits) }
}

fn slow(took: Duration) -> World {
    World::new(move |_, _| Answer::OK.after(took))
}

#[test]
fn calls_go_in_the_order_of_their_coming_with_retries_ahead() {
    let mut is_first = true;
    let failed = Answer { failure: Some(FAILED), ..Answer::OK };
    let mut world =
        World::new(move |_, _| if std::mem::take(&mut is_first) { failed } else { Answer::OK });
    world.calls(4, &Client::new(&[&per_second(1)]));
    world.run();
    assert_eq!(world.order(), [0, 0, 1, 2, 3]);
}

#[test]
fn a_heavy_call_is_not_starved_by_light_ones() {
    for burst in [1, 100] {
        let tokens = RateLimit::builder().limit(100, SECOND).burst(burst).build().unwrap();
        let light = Client::new(&[&per_second(1000), &tokens]);
        let mut world = World::healthy();
        world.calls(150, &light);
        let heavy = world.call(&light.clone().costing(&[1.0, 100.0]));
        for _ in 0..1000 {
            world.call(&light);
            world.pass(ms(5));
        }
        assert_eq!(world.order()[150], heavy, "with a burst of {burst}");
    }
}

#[test]
fn a_cancelled_waiter_gives_its_turn_to_the_next() {
    let limit = per_second(1);
    let mut world = World::healthy();
    world.calls(5, &Client::new(&[&limit]));
    world.pass(ms(500));
    [1, 3].into_iter().for_each(|id| world.feed(id, Input::Cancel, None));
    world.run();
    assert_eq!((world.times(2), world.times(4), limit.waiting()), (vec![1000], vec![2000], 0));
}

#[test]
fn a_hundred_thousand_waiters_have_few_timers_and_do_not_poll() {
    let bulkhead = Bulkhead::with_queue(1, 100_000).unwrap();
    for client in [Client::new(&[&per_second(100)]), behind(&bulkhead, &[])] {
        let mut world = World::healthy();
        world.calls(100_000, &client);
        assert!(world.agenda.len() < 20, "{} timers", world.agenda.len());
        world.run();
        assert_eq!(world.successes(), 100_000);
        assert!(world.steps < 401_000, "{} steps", world.steps);
    }
}

#[test]
fn waiters_that_vanish_hold_the_line_up_for_seconds_at_most() {
    let bulkhead = Bulkhead::with_queue(1, 2000).unwrap();
    for client in [Client::new(&[&per_second(10)]), behind(&bulkhead, &[])] {
        let mut world = slow(ms(100));
        world.calls(1000, &client);
        world.tasks[1..].iter_mut().for_each(|task| task.has_vanished = true);
        world.pass(ms(20));
        world.calls(3, &client);
        world.pass(4 * SECOND);
        assert_eq!(world.order(), [0, 1000, 1001, 1002]);
    }
}

#[test]
fn a_waiter_that_was_only_stalled_still_gets_its_turn() {
    let mut world = World::healthy();
    world.calls(6, &Client::new(&[&per_second(1)]));
    world.tasks[1].has_vanished = true;
    world.pass(ms(3500));
    world.tasks[1].has_vanished = false;
    world.feed(1, Input::Woken, None);
    world.run();
    assert!(world.successes() == 6 && world.order()[1] == 2 && world.order()[5] == 5);
}

#[test]
fn limits_given_in_opposite_orders_neither_deadlock_nor_waste_turns() {
    let (one, other) = (per_second(100), per_second(100));
    let mut world = World::healthy();
    for _ in 0..200 {
        world.call(&Client::new(&[&one, &other]));
        world.call(&Client::new(&[&other, &one]));
    }
    world.run();
    assert_eq!((world.successes(), world.times(399)), (400, vec![3990]));
}

#[test]
fn a_call_that_waits_for_a_slow_limit_does_not_hold_up_a_shared_fast_one() {
    let (shared, own) = (per_second(100), RateLimit::new(1, 60 * SECOND).unwrap());
    let mut world = World::healthy();
    world.calls(20, &Client::new(&[&shared]));
    world.calls(5, &Client::new(&[&shared, &own]));
    world.calls(80, &Client::new(&[&shared]));
    world.pass(ms(1020));
    assert_eq!(world.successes(), 101);
}

#[test]
fn a_bulkhead_queues_up_to_its_limit_and_refuses_the_rest_at_once() {
    let bulkhead = Bulkhead::with_queue(2, 3).unwrap();
    let mut world = slow(ms(100));
    world.calls(6, &behind(&bulkhead, &[]));
    assert_eq!((bulkhead.in_flight(), bulkhead.waiting()), (2, 3));
    assert_eq!(world.reason(5), Some(Reason::BulkheadFull));
    world.run();
    assert_eq!([2, 3, 4].map(|id| world.times(id)[0]), [100, 100, 200]);
    assert_eq!((bulkhead.in_flight(), bulkhead.waiting()), (0, 0));
}

#[test]
fn a_wait_for_a_slot_ends_at_the_deadline() {
    let bulkhead = Bulkhead::with_queue(1, 1).unwrap();
    let mut world = slow(10 * SECOND);
    world.call(&behind(&bulkhead, &[]));
    world.call(&behind(&bulkhead, &[]).within(ms(300)));
    world.pass(SECOND);
    assert_eq!(world.tasks[1].ended, Some((Ending::GaveUp(Reason::BulkheadFull), ms(300))));
    assert_eq!(bulkhead.waiting(), 0);
}

#[test]
fn a_call_that_waits_for_its_turn_holds_no_slot() {
    let bulkhead = Bulkhead::new(1).unwrap();
    let mut world = World::healthy();
    world.calls(1, &behind(&bulkhead, &[]));
    world.pass(ms(20));
    let limited = behind(&bulkhead, &[&per_second(1)]);
    world.calls(3, &limited);
    world.pass(ms(20));
    assert_eq!(bulkhead.in_flight(), 0);
    let other = world.call(&behind(&bulkhead, &[]));
    assert_eq!(world.times(other), [40]);
}

#[test]
fn slots_that_come_free_together_do_not_break_the_quota() {
    let bulkhead = Bulkhead::with_queue(5, 100).unwrap();
    let mut world = World::new(|_, now| Answer::OK.after((5 * SECOND).saturating_sub(now)));
    world.calls(20, &behind(&bulkhead, &[&per_second(10)]));
    world.run();
    assert_eq!((world.successes(), world.sent_between(5 * SECOND, ms(5400)) <= 5), (20, true));
}

#[test]
fn a_bulkhead_that_is_full_for_a_moment_turns_away_one_call_of_a_line() {
    let bulkhead = Bulkhead::new(1).unwrap();
    let mut world = World::new(|id, _| Answer::OK.after(ms(if id == 0 { 150 } else { 10 })));
    world.calls(10, &behind(&bulkhead, &[&per_second(10)]));
    world.run();
    assert_eq!((world.reason(1), world.successes()), (Some(Reason::BulkheadFull), 9));
}

#[test]
fn a_forked_child_inherits_no_waiter_and_no_spare_turn() {
    let (limit, bulkhead) = (per_second(1), Bulkhead::with_queue(1, 10).unwrap());
    let mut parent = slow(60 * SECOND);
    parent.calls(5, &behind(&bulkhead, &[&limit]));
    parent.calls(5, &behind(&bulkhead, &[]));
    limit.after_fork();
    bulkhead.reset();
    assert_eq!(
        (limit.waiting(), bulkhead.waiting(), parent.woken.lock().unwrap().len()),
        (0, 0, 0)
    );

    let mut child = World::healthy();
    child.call(&behind(&bulkhead, &[&limit]));
    child.run();
    assert_eq!(child.times(0), [1000]);
}

#[test]
fn real_threads_share_two_limits_and_a_bulkhead() {
    let bulkhead = Bulkhead::with_queue(2, 100).unwrap();
    let policy = Policy::builder().rate_limit(per_second(2000)).rate_limit(per_second(3000));
    let policy = policy.bulkhead(bulkhead.clone()).build().unwrap();
    let (running, started) = (AtomicU32::new(0), std::time::Instant::now());
    let work = || {
        assert!(running.fetch_add(1, SeqCst) < 2);
        thread::yield_now();
        Ok::<_, std::fmt::Error>(running.fetch_sub(1, SeqCst))
    };
    let calls = || (0..50).for_each(|_| _ = policy.retry(work).call().unwrap());
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(calls))));
    assert!(started.elapsed() > ms(190));
    assert_eq!((bulkhead.in_flight(), bulkhead.waiting()), (0, 0));
}
