//! Two attempts in flight.

use crate::*;

const THROTTLED: Failure = Failure { throttled: true, ..TRANSIENT };

fn hedged(policy: PolicyBuilder) -> Rig {
    let mut rig = Rig::new(policy);
    rig.host.hedge = HedgeState::new(Some(ms(50).into())).ok();
    rig.bulkhead = BulkheadState::new(2.into()).ok();
    rig
}

fn racing(rig: Rig) -> Rig {
    let mut rig = rig.begin(Start::default());
    assert_eq!(rig.after(ms(50), Input::Timer), send(2, None));
    rig
}

fn hedge_after(action: Action) -> Option<Duration> {
    let Action::Send { hedge_after, .. } = action else { panic!("{action:?}") };
    hedge_after
}

/// Plays one call whose original takes `original` and whose copy takes `copy`.
fn play(rig: &mut Rig, original: Duration, copy: Duration) -> Option<Duration> {
    let due = hedge_after(rig.start(Start::default()));
    let (mut winner, mut left) = (1, original);
    if let Some(due) = due.filter(|&due| due < original) {
        left -= due;
        if rig.after(due, Input::Timer) != Action::Await && copy < left {
            (winner, left) = (2, copy);
        }
    }
    let _ = (rig.after(left, Input::Succeeded(winner)), rig.feed(Input::Next));
    due
}

#[test]
fn the_first_success_wins_and_the_loser_counts_for_nothing() {
    for (winner, loser) in [(1, 2), (2, 1)] {
        let mut rig = racing(Rig { breaker: breaker(1), ..hedged(Policy::builder()) });
        assert_eq!(rig.feed(Input::Succeeded(winner)), Action::Abort(loser));
        assert_eq!(rig.feed(Input::Succeeded(loser)), Action::Finish(Ending::Success(winner)));
        assert_eq!((rig.in_flight(), rig.breaker.unwrap().circuit()), (0, Circuit::Closed));
        let counts =
            [Count::Hedges, Count::HedgesWon, Count::Retries].map(|count| rig.count(count));
        assert_eq!(counts, [1, u64::from(winner == 2), 0]);
        let events = [Event::Hedge, Event::HedgeWon].map(|event| (event, Level::Debug));
        assert_eq!(rig.events, events[..winner as usize]);
    }
}

#[test]
fn a_fast_failure_does_not_win() {
    for kind in [Kind::Transient, Kind::Permanent] {
        let mut rig = racing(hedged(Policy::builder()));
        assert_eq!(rig.fail(Failure::new(kind)), Action::Abort(2));
        assert_eq!((rig.feed(Input::Next), rig.in_flight()), (Action::Await, 1));
        assert_eq!(rig.feed(Input::Succeeded(1)), Action::Finish(Ending::Success(1)));
    }
}

#[test]
fn an_answer_that_is_no_failure_ends_the_race() {
    for (kind, next) in [
        (Kind::Pending, Action::Sleep(ms(1000))),
        (Kind::ControlFlow, Action::Finish(Ending::Interrupted)),
    ] {
        let mut rig = racing(hedged(Policy::builder()));
        assert_eq!(rig.fail(Failure::new(kind)), Action::Abort(1));
        assert_eq!((rig.feed(Input::Next), rig.in_flight()), (next, 0));
    }
}

#[test]
fn when_both_fail_the_hint_and_the_obstacle_of_either_hold() {
    let applied = Failure { obstacle: Some(Reason::NotIdempotent), ..TRANSIENT };
    for (first, next) in
        [(hinted(ms(3000)), Action::Sleep(ms(4000))), (applied, gave_up(Reason::NotIdempotent))]
    {
        let mut rig = racing(hedged(Policy::builder()));
        let _ = (rig.fail(first), rig.feed(Input::Next));
        assert_eq!(rig.feed(Input::Failed(1, TRANSIENT)), next);
    }
}

#[test]
fn a_failure_that_the_predicate_never_saw_does_not_open_the_breaker() {
    for (on, circuit) in [(On::Default, Circuit::Open), (On::Predicate, Circuit::Closed)] {
        let mut rig = Rig { breaker: breaker(1), ..hedged(Policy::builder()) }
            .begin(Start { on, ..Start::default() });
        let _ = (rig.feed(Input::Timer), rig.fail(TRANSIENT));
        assert_eq!(rig.breaker.unwrap().circuit(), circuit);
    }
}

#[test]
fn hedges_and_retries_together_never_exceed_the_attempts() {
    let mut rig = racing(hedged(Policy::builder().attempts(3)));
    let _ = (rig.fail(TRANSIENT), rig.feed(Input::Next), rig.feed(Input::Failed(1, TRANSIENT)));
    assert_eq!((rig.feed(Input::Timer), rig.feed(Input::Timer)), (send(3, None), Action::Await));
    assert_eq!(rig.fail(TRANSIENT), gave_up(Reason::Attempts));
}

#[test]
fn only_a_request_that_is_safe_twice_at_once_is_hedged() {
    let get = Request::GET;
    let is_hedged = |start| hedge_after(hedged(Policy::builder()).start(start)).is_some();
    assert!(is_hedged(sending(get)) && is_hedged(Start { idempotent: true, ..sending(POST) }));
    for request in [
        POST,
        Request { keyed: true, ..get },
        Request { replayable: false, ..get },
        Request { sdk_retry: true, ..get },
    ] {
        assert!(!is_hedged(sending(request)), "{request:?}");
    }
}

#[test]
fn no_copy_is_due_at_or_after_the_attempts_timeout() {
    let due = |limit| {
        hedge_after(hedged(Policy::builder().attempt_timeout(ms(limit))).start(Start::default()))
    };
    assert_eq!([50, 51].map(due), [None, Some(ms(50))]);
}

#[test]
fn a_refused_hedge_leaves_the_original_alone() {
    let refusals: [fn(&mut Rig); 6] = [
        |rig| rig.bulkhead = BulkheadState::new(1.into()).ok(),
        |rig| rig.settings = Rig::new(Policy::builder().deadline(ms(60))).settings,
        // A neighbour's timeout, and its 429.
        |rig| _ = (rig.start(Start::default()), rig.fail(Failure { timed_out: true, ..TRANSIENT })),
        |rig| _ = (rig.start(Start::default()), rig.fail(THROTTLED)),
        |rig| {
            rig.budget = BudgetState::new(1.into()).ok();
            let _ = (
                rig.start(Start::default()),
                rig.fail(TRANSIENT),
                rig.feed(Input::Timer),
                rig.fail(TRANSIENT),
            );
        },
        |rig| {
            let mut settings = BreakerSettings::DEFAULT;
            settings.set(Setting::ConsecutiveFailures, 1.into()).unwrap();
            settings.set(Setting::Probes, 2.into()).unwrap();
            rig.breaker = BreakerState::new(settings, 1).ok();
            let _ = (rig.start(Start::default()), rig.fail(TRANSIENT));
            rig.host.now += ms(5000);
        },
    ];
    for (index, prepare) in refusals.into_iter().enumerate() {
        let mut rig = hedged(Policy::builder());
        prepare(&mut rig);
        let mut rig = rig.begin(Start::default());
        assert_eq!(rig.after(ms(60), Input::Timer), Action::Await, "{index}");
        assert_eq!((rig.count(Count::HedgesHeld), rig.in_flight()), (1, 1), "{index}");
        assert_eq!(rig.feed(Input::Succeeded(1)), Action::Finish(Ending::Success(1)));
    }
}

#[test]
fn cancelling_a_race_frees_both_slots() {
    let mut rig = racing(hedged(Policy::builder()));
    assert_eq!(
        (rig.feed(Input::Cancel), rig.in_flight()),
        (Action::Finish(Ending::Interrupted), 0)
    );
}

#[test]
fn copies_add_a_tenth_while_they_win_and_a_fiftieth_while_they_lose() {
    for (copy, expected) in [(ms(1), 1000..=1010), (ms(1000), 200..=225)] {
        let mut rig = hedged(Policy::builder());
        (0..10_000).for_each(|_| _ = play(&mut rig, ms(1000), copy));
        assert!(expected.contains(&rig.count(Count::Hedges)), "{}", rig.count(Count::Hedges));
    }
}

#[test]
fn the_learnt_delay_is_the_smaller_of_p95_and_three_medians() {
    for (slow_in_100, slow, expected) in
        [(2, 1000, 10..=13), (10, 20, 20..=25), (10, 1000, 30..=38)]
    {
        let mut rig = Rig::plain();
        rig.host.hedge = Some(HedgeState::default());
        let latency = |call: u64| ms(if call * 37 % 100 < slow_in_100 { slow } else { 10 });
        let delays: Vec<_> =
            (0..3000).map(|call| play(&mut rig, latency(call), ms(2000))).collect();
        assert!(delays[..20].iter().all(Option::is_none) && delays[20].is_some());
        assert!(expected.contains(&delays[2999].unwrap().as_millis()), "{:?}", delays[2999]);
    }
}

#[test]
fn copies_that_win_do_not_pull_the_delay_down_and_old_latencies_fade() {
    let mut rig = Rig::plain();
    rig.host.hedge = Some(HedgeState::default());
    let mut last_delay = |slow: u64| {
        let latency = |call: u64| ms(if call % 14 == 0 { slow } else { slow / 2 });
        (0..6000).map(|call| play(&mut rig, latency(call), ms(1))).last().unwrap().unwrap()
    };
    assert!(last_delay(200) >= ms(200));
    assert!((ms(20)..ms(26)).contains(&last_delay(20)));
}

#[test]
fn each_origin_learns_for_itself_and_the_least_recent_is_forgotten() {
    let mut table = HedgeTable::new(HedgeState::default());
    let mut knows = |key, calls| {
        let mut rig = Rig::plain();
        rig.host.hedge = Some(*table.state(key));
        let delay = (0..calls).map(|_| play(&mut rig, ms(10), ms(10))).last().unwrap();
        *table.state(key) = rig.host.hedge.unwrap();
        delay.is_some()
    };
    assert!((0..64).all(|key| !knows(key, 1) && knows(key, 20)));
    assert!(knows(0, 1) && !knows(64, 1));
    assert!(knows(0, 1) && knows(2, 1) && !knows(1, 1));
}

#[test]
fn a_call_that_met_a_429_is_not_hedged_again_though_tokens_return() {
    let mut rig = racing(hedged(Policy::builder().attempts(9)));
    let _ = (rig.fail(THROTTLED), rig.feed(Input::Next), rig.feed(Input::Failed(1, TRANSIENT)));
    rig.host.hedge = hedged(Policy::builder()).host.hedge;
    assert_eq!(hedge_after(rig.feed(Input::Timer)), Some(ms(50)));
    assert_eq!(rig.feed(Input::Timer), Action::Await);
}

#[test]
fn a_budget_with_its_last_token_still_allows_a_copy() {
    let mut rig = hedged(Policy::builder());
    rig.budget = BudgetState::new(2.into()).ok();
    let _ = (
        rig.start(Start::default()),
        rig.fail(TRANSIENT),
        rig.feed(Input::Timer),
        rig.fail(TRANSIENT),
    );
    assert_eq!(racing(rig).budget.unwrap().level(), 1.0);
}

#[test]
fn after_a_timeout_copies_are_dear_until_one_wins() {
    let mut rig = hedged(Policy::builder());
    let _ = (rig.start(Start::default()), rig.fail(Failure { timed_out: true, ..TRANSIENT }));
    let mut hedges_after = |calls| {
        (0..calls).for_each(|_| _ = play(&mut rig, ms(1000), ms(1)));
        rig.count(Count::Hedges)
    };
    assert_eq!([49, 1, 10].map(&mut hedges_after), [0, 1, 2]);
}

#[test]
fn the_learnt_delay_is_at_most_a_quarter_over_a_steady_latency() {
    for latency in (1..60).map(|step| ms(step * step)) {
        let mut rig = Rig::plain();
        rig.host.hedge = Some(HedgeState::default());
        let delays: Vec<_> = (0..1100).map(|_| play(&mut rig, latency, latency)).collect();
        let is_near = |due: Duration| due > latency && due <= latency.mul_f64(1.25);
        assert!(delays[20..].iter().all(|due| due.is_some_and(is_near)), "{latency:?}");
    }
}
