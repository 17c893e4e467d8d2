//! A stated quota.

use rand::rngs::Xoshiro128PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

/// The most requests in any window of `length`, both of its ends included.
fn fullest_window(world: &World, length: Duration) -> usize {
    let times: Vec<_> = world.sent.iter().map(|&(_, at)| at).collect();
    let from = |(index, &start)| times.partition_point(|&at| at <= start + length) - index;
    times.iter().enumerate().map(from).max().unwrap()
}

#[test]
fn no_window_holds_more_than_the_quota_plus_one_after_idleness_late_timers_or_a_suspend() {
    for (seed, (limit, per)) in
        (0..).zip([(1, 1000), (7, 300), (100, 1000), (3000, 1000), (40, 60_000)])
    {
        let client = Client::new(&[&RateLimit::new(limit, ms(per)).unwrap()]);
        let mut random = Xoshiro128PlusPlus::seed_from_u64(seed);
        let mut timers = random.fork();
        let mut world = World::healthy();
        world.lateness =
            Box::new(move || ms(per).mul_f64(timers.random::<f64>().powi(9)) / limit * 3);
        for round in 0..12 {
            world.calls(random.random_range(1..4 * limit as usize), &client);
            world.pass(ms(per).mul_f64(random.random_range(0.0..5.0)));
            if round % 3 == 0 {
                world.now += 10 * ms(per);
            }
        }
        world.run();
        let fullest = fullest_window(&world, ms(per));
        assert!(fullest <= limit as usize + 1, "{fullest} at {limit} in {per} ms");
        assert!(fullest >= limit as usize * 9 / 10, "{fullest} at {limit} in {per} ms");
    }
}

#[test]
fn timers_that_are_late_by_milliseconds_cost_no_turns() {
    let mut world = World::healthy();
    world.lateness = Box::new(|| ms(4));
    world.calls(20_000, &Client::new(&[&per_second(10_000)]));
    world.run();
    assert!((ms(2000)..ms(2050)).contains(&world.now), "{:?}", world.now);
}

#[test]
fn a_burst_goes_at_once_and_idleness_earns_no_more() {
    let limit = RateLimit::builder().limit(10, SECOND).burst(3).build().unwrap();
    let mut world = World::healthy();
    for start in [0, 60_000] {
        world.calls(5, &Client::new(&[&limit]));
        world.pass(ms(60_000));
        let first = world.tasks.len() - 5;
        let times: Vec<_> = (first..first + 5).map(|id| world.times(id)[0] - start).collect();
        assert_eq!(times, [0, 0, 0, 100, 200]);
    }
}

#[test]
fn a_429_lowers_a_stated_quota_and_nothing_raises_it() {
    let limit = per_second(100);
    let mut world = World::new(bucket(|now| if now < 20 * SECOND { 20.0 } else { 1e6 }));
    world.calls(6000, &Client::new(&[&limit]));
    world.pass(20 * SECOND);
    assert!((15.0..25.0).contains(&limit.rate().unwrap()), "{limit:?}");
    world.run();
    assert!((97..=101).contains(&fullest_window(&world, SECOND)));
}

#[test]
fn a_turn_that_would_come_after_the_deadline_is_refused_at_once() {
    let client = Client::new(&[&per_second(10)]).within(ms(250));
    let mut world = World::healthy();
    world.calls(4, &client);
    assert_eq!(world.tasks[3].ended, Some((Ending::GaveUp(Reason::RateLimited), ms(0))));
    let info = world.tasks[3].caller.call.info();
    assert_eq!((info.attempts, info.retry_after), (0, Some(ms(300))));
    world.run();
    assert_eq!(world.successes(), 3);
}

#[test]
fn a_full_queue_and_a_cost_that_can_never_fit_are_refused_at_once() {
    let limit = RateLimit::builder().limit(10, SECOND).queue(2).build().unwrap();
    let mut world = World::healthy();
    for cost in [11.0, f64::NAN, -1.0, 10.0, 1.0, 1.0, 1.0] {
        world.call(&Client::new(&[&limit]).costing(&[cost]));
    }
    let refused: Vec<_> =
        (0..7).filter(|&id| world.reason(id) == Some(Reason::RateLimited)).collect();
    assert_eq!((refused, limit.waiting()), (vec![0, 1, 2, 6], 2));
}

#[test]
fn waiting_uses_no_attempt_and_none_of_its_timeout() {
    let limits = [per_second(1)];
    let mut guards = SharedGuards { rate_limits: &limits, ..Default::default() };
    let _first = Caller::first(&mut guards, START).unwrap();
    let mut caller = Caller::new(settings(Policy::builder().attempt_timeout(ms(50))), 1);
    assert_eq!(caller.feed(Input::Start, &mut guards, START), Action::Park(Some(SECOND)));
    let send = Action::Send { attempt: 1, timeout: Some(ms(50)), hedge_after: None };
    assert_eq!(caller.feed(Input::Timer, &mut guards, START + SECOND), send);

    let info = caller.call.info();
    assert_eq!((info.queued, info.waited, info.rate), (SECOND, ms(0), Some(1.0)));
    assert_eq!(caller.events, [Event::Queued(SECOND)]);
    assert_eq!(caller.counts[Count::Queued.index()], 1_000_000_000);
}

#[test]
fn a_bad_setting_is_named_with_its_value_and_the_fix() {
    let message = |built: Result<RateLimit, relance::SettingError>| built.unwrap_err().to_string();
    assert_eq!(
        message(RateLimit::new(0, SECOND)),
        "limit must be a number from 1 to 1e15, got 0; lengthen the period for a lower rate, or \
         leave both out to learn the limit"
    );
    assert!(message(RateLimit::new(1, ms(0))).starts_with("per must be more than 0, got 0 ms"));
    let burst = RateLimit::builder().burst(5).build();
    assert!(message(burst).starts_with("burst has no effect without limit, got 5"));
    for cost in [Value::Number(-1.0), Value::Number(f64::NAN), Value::Text("3"), Value::Other] {
        assert_eq!(RateLimitState::cost(cost).unwrap_err().setting(), Setting::Cost);
    }
    assert!(RateLimitState::count(8).is_ok() && RateLimitState::count(9).is_err());
}
