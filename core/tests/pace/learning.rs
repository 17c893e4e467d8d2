//! A limit that is learnt from 429s.

use super::*;

#[test]
fn until_it_knows_a_limit_the_rate_doubles_within_half_a_second() {
    let limit = RateLimit::default();
    let mut world = World::healthy();
    world.calls(10_000, &Client::new(&[&limit]));
    world.run();
    let in_half = |half: u32| world.sent_between(half * ms(500), (half + 1) * ms(500));
    assert!(in_half(0) < 20 && (1..7).all(|half| in_half(half) > 2 * in_half(half - 1)));
    assert_eq!((world.successes(), limit.rate()), (10_000, None));
}

#[test]
fn the_429s_of_one_burst_cut_the_rate_once() {
    let rate_after = |refused: usize| {
        let limit = per_second(100);
        let late = Answer::THROTTLED.after(ms(200));
        let mut requests = 0..;
        let mut world = World::new(move |_, _| {
            if (1000..1000 + refused).contains(&requests.next().unwrap()) {
                late
            } else {
                Answer::OK
            }
        });
        world.calls(2000, &Client::new(&[&limit]));
        world.pass(ms(10_500));
        limit.rate().unwrap()
    };
    let (one, twenty) = (rate_after(1), rate_after(20));
    assert!(one < 100.0 && twenty <= one && twenty > 0.95 * one, "{one} and {twenty}");
}

#[test]
fn the_rate_follows_a_limit_that_is_lowered_and_then_raised() {
    let limit = RateLimit::default();
    let rates = [100.0, 10.0, 200.0];
    let mut world = World::new(bucket(move |now| rates[(now.as_secs() as usize / 60).min(2)]));
    world.calls(20_000, &Client::new(&[&limit]));
    for rate in rates {
        world.pass(40 * SECOND);
        let before = world.successes();
        world.pass(20 * SECOND);
        let share = (world.successes() - before) as f64 / 20.0 / rate;
        assert!(share > 0.9, "{share} of {rate}");
    }
    assert!((0..20_000).all(|id| world.reason(id).is_none()));
}

#[test]
fn a_long_hint_pauses_every_call_and_then_one_probe_goes() {
    let mut world = World::new(|_, now| match now.as_secs() {
        1..100 => Answer::hinted(30 * SECOND),
        _ => Answer::OK,
    });
    world.calls(500, &Client::new(&[&per_second(50)]));
    world.run();
    assert_eq!(world.sent_between(ms(1100), 100 * SECOND), 3);
    assert_eq!(world.successes(), 500);
}

#[test]
fn an_absurd_hint_pauses_the_others_for_max_retry_after_at_most() {
    let mut world =
        World::new(|id, _| if id == 0 { Answer::hinted(ms(1 << 40)) } else { Answer::OK });
    world.calls(2, &Client::new(&[&per_second(10)]));
    world.run();
    assert_eq!((world.reason(0), world.times(1)), (Some(Reason::RetryAfterTooLong), vec![60_010]));
}

#[test]
fn a_slow_probe_does_not_hold_the_others_back() {
    let mut requests = 0..;
    let mut world = World::new(move |_, _| match requests.next() {
        Some(100) => Answer::THROTTLED,
        _ => Answer::OK.after(30 * SECOND),
    });
    world.calls(200, &Client::new(&[&per_second(50)]));
    world.pass(5 * SECOND);
    assert_eq!(world.sent.len(), 201);
}

#[test]
fn idle_time_does_not_count_as_a_low_limit() {
    let client = Client::new(&[&RateLimit::default()]);
    let mut world = World::new(bucket(|_| 50.0));
    for _ in 0..3 {
        let started = world.now;
        world.calls(1000, &client);
        world.run();
        assert!(world.now - started < 24 * SECOND, "{:?}", world.now - started);
        world.pass(3600 * SECOND);
    }
}

#[test]
fn a_weighted_limit_learns_a_rate_of_cost() {
    let limit = RateLimit::builder().weighted().build().unwrap();
    let mut world = World::new(bucket(|_| 20.0));
    world.calls(1000, &Client::new(&[&limit]).costing(&[500.0]));
    world.pass(30 * SECOND);
    assert!((8500.0..12_500.0).contains(&limit.rate().unwrap()), "{limit:?}");
}
