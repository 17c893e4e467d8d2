//! The pace that comes with a budget.

use super::*;

fn client() -> Client {
    Client { budget: Some(Budget::default()), ..Client::new(&[]) }
}

fn count(world: &World, event: Event) -> usize {
    world.tasks.iter().flat_map(|task| &task.caller.events).filter(|&&it| it == event).count()
}

#[test]
fn a_batch_takes_turns_and_all_of_it_succeeds() {
    let mut world = World::new(bucket(|_| 20.0));
    world.calls(3000, &client());
    world.run();
    assert_eq!(world.successes(), 3000);
    assert!(
        world.sent.len() < 6200 && world.now < 165 * SECOND,
        "{} in {:?}",
        world.sent.len(),
        world.now
    );
}

#[test]
fn a_call_that_got_no_429_is_never_delayed() {
    let (client, mut failed) = (client(), false);
    let mut world = World::new(move |id, _| match id {
        ..=99 => Answer::hinted(20 * SECOND),
        101 if !std::mem::replace(&mut failed, true) => {
            Answer { failure: Some(FAILED), ..Answer::OK }
        }
        _ => Answer::OK,
    });
    world.calls(100, &client);
    world.pass(25 * SECOND);
    world.calls(2, &client);
    world.pass(SECOND);
    assert_eq!(
        (world.times(100), world.times(101)[0], world.successes()),
        (vec![25_000], 25_000, 2)
    );
}

#[test]
fn a_lone_throttled_call_keeps_the_delays_of_its_policy() {
    let times = |client| {
        let mut world = World::new(|_, _| Answer::THROTTLED);
        world.call(&client);
        world.run();
        world.times(0)
    };
    assert_eq!(times(client()), times(Client::new(&[])));
}

#[test]
fn one_credentials_long_pause_does_not_hold_anothers_retries() {
    let retried_by = |credential| {
        let first = client();
        let mut world = World::new(|id, now| match id {
            ..10 => Answer::hinted(50 * SECOND),
            _ if now == SECOND => Answer::THROTTLED,
            _ => Answer::OK,
        });
        world.calls(10, &first);
        world.pass(SECOND);
        world.calls(5, &Client { credential, ..first });
        world.run();
        (10..15).map(|id| world.times(id)[1]).max().unwrap()
    };
    assert!(retried_by(7) < 5000 && retried_by(0) > 50_000);
}

#[test]
fn when_nothing_gets_through_calls_stop_waiting_and_one_tells_how_to_add_a_limit() {
    let mut world = World::new(|_, _| Answer::THROTTLED);
    world.calls(500, &client());
    world.run();
    assert!(world.tasks.iter().all(|task| task.ended.is_some()) && world.now < 75 * SECOND);
    assert_eq!(count(&world, Event::Throttled), 1);
}

#[test]
fn calls_that_keep_arriving_above_the_limit_wait_for_max_retry_after_at_most() {
    let (client, mut world) = (client(), World::new(bucket(|_| 20.0)));
    for _ in 0..300 * 50 {
        world.call(&client);
        world.pass(ms(20));
    }
    world.run();
    let took = |(id, task): (usize, &Task)| task.ended.unwrap().1 - ms(20 * id as u64);
    let slowest = world.tasks.iter().enumerate().map(took).max().unwrap();
    assert!(slowest < 67 * SECOND, "{slowest:?}");
}

#[test]
fn a_pace_is_forgotten_after_a_quiet_minute_so_that_successes_are_free_again() {
    let client = client();
    let mut world = World::new(|_, now| if now.is_zero() { Answer::THROTTLED } else { Answer::OK });
    for (quiet, is_free) in [(30, false), (45, false), (0, true)] {
        world.call(&client);
        world.pass(SECOND);
        assert_eq!(client.budget.as_ref().unwrap().is_full(), is_free);
        world.pass(quiet * SECOND);
    }
}

#[test]
fn a_batch_whose_successes_all_came_before_its_first_429_is_not_slowed() {
    let mut window = (0, 0);
    let mut world = World::new(move |_, now| {
        window = (now.as_secs(), if window.0 == now.as_secs() { window.1 + 1 } else { 1 });
        if window.1 <= 100 { Answer::OK.after(ms(1)) } else { Answer::hinted(SECOND) }
    });
    world.calls(600, &client());
    world.run();
    assert!(world.successes() == 600 && world.now < 9 * SECOND, "{:?}", world.now);
}
