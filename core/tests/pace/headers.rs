//! A limit that follows quota headers.

use super::*;

fn report(remaining: &str, reset: &str) -> Answer {
    Answer::OK.with(&[
        ("x-ratelimit-limit", "100"),
        ("x-ratelimit-remaining", remaining),
        ("x-ratelimit-reset", reset),
    ])
}

/// When the last of `calls` calls, made 100 ms apart, is sent.
fn last_sent(calls: usize, server: impl FnMut(usize, Duration) -> Answer + 'static) -> u128 {
    let (mut world, client) = (World::new(server), Client::new(&[&RateLimit::default()]));
    for _ in 0..calls {
        world.call(&client);
        world.pass(ms(100));
    }
    world.run();
    world.times(calls - 1)[0]
}

#[test]
fn calls_go_freely_while_some_remains_and_wait_for_the_reset_when_none_does() {
    assert_eq!(last_sent(5, |_, _| report("50", "3600")), 400);
    assert_eq!(last_sent(2, |_, _| report("0", "30")), 30_010);
}

#[test]
fn attempts_in_flight_count_against_what_remains() {
    let mut world =
        World::new(|id, _| if id == 0 { report("3", "30") } else { Answer::OK.after(20 * SECOND) });
    world.calls(10, &Client::new(&[&RateLimit::default()]));
    world.pass(29 * SECOND);
    assert_eq!(world.sent.len(), 4);
}

#[test]
fn a_stale_report_that_arrives_late_changes_nothing() {
    let exhausted_late =
        |id, _| if id == 0 { report("0", "30").after(ms(150)) } else { report("99", "60") };
    assert_eq!(last_sent(3, exhausted_late), 200);
    let roomy_late =
        |id, _| if id == 0 { report("99", "30").after(ms(150)) } else { report("0", "30") };
    assert_eq!(last_sent(3, roomy_late), 30_110);
}

#[test]
fn an_absurd_report_holds_calls_for_max_retry_after_at_most_and_the_next_undoes_it() {
    for (limit, remaining, reset) in
        [("1", "0", "999999999"), ("100", "0", "999999999"), ("0", "0", "0"), ("9", "-5", "x")]
    {
        let absurd = Answer::OK.with(&[
            ("x-ratelimit-limit", limit),
            ("x-ratelimit-remaining", remaining),
            ("x-ratelimit-reset", reset),
        ]);
        let last = last_sent(50, move |id, _| if id == 0 { absurd } else { report("99", "60") });
        assert!(last < 62_000, "{last} ms after {limit}, {remaining}, {reset}");
    }
}

#[test]
fn no_report_raises_the_rate_above_a_stated_quota() {
    let roomy = Answer::OK.with(&[
        ("ratelimit", "\"a\";r=999999999;t=1"),
        ("ratelimit-policy", "\"a\";q=999999999;w=1"),
    ]);
    let mut world = World::new(move |_, _| roomy);
    world.calls(21, &Client::new(&[&per_second(10)]));
    world.run();
    assert_eq!(world.times(20), [2000]);
}

#[test]
fn no_report_lifts_a_deadline() {
    let client = Client::new(&[&RateLimit::default()]).within(SECOND);
    let mut world = World::new(|_, _| report("0", "30"));
    world.calls(2, &client);
    world.run();
    assert!(world.reason(1) == Some(Reason::RateLimited) && world.now <= SECOND);
}

#[test]
fn a_weighted_limit_follows_the_tokens_and_another_the_requests() {
    let answer = Answer::OK.with(&[
        ("x-ratelimit-limit-requests", "600"),
        ("x-ratelimit-remaining-requests", "0"),
        ("x-ratelimit-reset-requests", "1m0s"),
        ("x-ratelimit-limit-tokens", "60000"),
        ("x-ratelimit-remaining-tokens", "0"),
        ("x-ratelimit-reset-tokens", "1m0s"),
    ]);
    let limits = [RateLimit::default(), RateLimit::builder().weighted().build().unwrap()];
    let mut world = World::new(move |_, _| answer);
    world.calls(10, &Client::new(&limits.each_ref()).costing(&[1.0, 490.0]));
    world.pass(ms(4400));
    assert_eq!(limits.map(|limit| limit.rate().unwrap().round()), [10.0, 980.0]);
    assert_eq!(world.times(8), [4000]);
}

#[test]
fn of_two_quotas_in_one_answer_the_tighter_holds() {
    for (drafts, githubs) in [("0", "50"), ("1", "50"), ("50", "1")] {
        let both = Answer::OK.with(&[
            ("ratelimit-remaining", drafts),
            ("ratelimit-reset", "30"),
            ("x-ratelimit-remaining", githubs),
            ("x-ratelimit-reset", "30"),
        ]);
        let last = last_sent(3, move |id, _| if id == 0 { both } else { Answer::OK });
        assert!(last >= 30_000, "{last} ms after {drafts} and {githubs}");
    }
}

#[test]
fn once_the_quota_has_run_out_a_backlog_goes_evenly_though_the_next_window_has_room() {
    let mut world = World::new(|id, _| report(if id == 0 { "0" } else { "40" }, "30"));
    world.calls(30, &Client::new(&[&RateLimit::default()]));
    world.run();
    // 100 in 30 s.
    assert!(world.times(29)[0] - world.times(9)[0] >= 20 * 300);
}
