//! No outcome, hint or rule lifts a limit.

use rand::rngs::Xoshiro128PlusPlus;
use rand::{RngExt, SeedableRng};
use relance::Backoff;

use crate::*;

const DAYS_24: Duration = Duration::from_secs(24 * 86_400);

fn first_decision(policy: PolicyBuilder, failure: Failure, took: Duration) -> Action {
    Rig::new(policy).begin(Start::default()).after(took, Input::Failed(1, failure))
}

#[test]
fn a_hinted_wait_is_the_hint_plus_the_backoff() {
    assert_eq!(
        first_decision(Policy::builder(), hinted(ms(60_000)), ms(0)),
        Action::Sleep(ms(60_500))
    );
}

#[test]
fn a_longer_hint_than_allowed_ends_the_call_and_is_exposed() {
    let mut rig = Rig::plain().begin(Start::default());
    assert_eq!(rig.fail(hinted(ms(60_001))), gave_up(Reason::RetryAfterTooLong));
    assert_eq!((rig.call.info().retry_after, rig.call.info().waited), (Some(ms(60_001)), ms(0)));
}

#[test]
fn a_call_gives_up_rather_than_sleep_up_to_its_deadline() {
    let policy = || Policy::builder().deadline(ms(1000));
    assert_eq!(first_decision(policy(), TRANSIENT, ms(499)), Action::Sleep(ms(500)));
    assert_eq!(first_decision(policy(), TRANSIENT, ms(500)), gave_up(Reason::Deadline));
    assert_eq!(first_decision(policy(), hinted(ms(900)), ms(0)), gave_up(Reason::Deadline));
}

#[test]
fn the_deadline_runs_from_the_start_of_the_call_and_stops_a_sleep_that_overran() {
    for (slept, next) in [(500, send(2, Some(ms(400)))), (900, gave_up(Reason::Deadline))] {
        let mut rig = Rig::new(Policy::builder().deadline(ms(1000)));
        rig.host.now = ms(7000);
        assert_eq!(rig.start(Start::default()), send(1, Some(ms(1000))));
        assert_eq!(rig.call.deadline(), Some(ms(8000)));
        assert_eq!(rig.after(ms(100), Input::Failed(1, TRANSIENT)), Action::Sleep(ms(500)));
        assert_eq!((rig.after(ms(slept), Input::Timer), rig.call.info().waited), (next, ms(500)));
    }
}

#[test]
fn attempt_timeouts_grow_until_the_deadline_or_the_longest_duration_cuts_them() {
    let growing =
        || Policy::builder().delay(ms(1)).attempt_timeout(ms(100)).timeout_multiplier(3.0);
    for (policy, timeouts) in [
        (growing(), [ms(300), ms(900)]),
        (growing().deadline(ms(1000)), [ms(300), ms(600)]),
        (growing().timeout_multiplier(f64::MAX), [DAYS_24; 2]),
    ] {
        let mut rig = Rig::new(policy);
        assert_eq!(rig.start(Start::default()), send(1, Some(ms(100))));
        for (attempt, timeout) in (2..).zip(timeouts) {
            let _ = rig.fail(TRANSIENT);
            assert_eq!(rig.after(ms(200), Input::Timer), send(attempt, Some(timeout)));
        }
    }
}

#[test]
fn without_a_deadline_a_failure_after_hours_is_retried() {
    assert_eq!(
        first_decision(Policy::builder(), TRANSIENT, ms(9 * 3_600_000)),
        Action::Sleep(ms(500))
    );
}

#[test]
fn no_sleep_follows_the_last_attempt() {
    assert_eq!(
        first_decision(Policy::builder().attempts(1), TRANSIENT, ms(0)),
        gave_up(Reason::Attempts)
    );
}

#[test]
fn a_backoff_of_the_users_is_capped_and_never_spins_without_a_limit() {
    let sleep = |policy, delay| {
        let mut rig = Rig::new(policy).begin(Start { has_backoff: true, ..Start::default() });
        assert_eq!(rig.fail(TRANSIENT), Action::AskBackoff(1));
        rig.feed(Input::Backoff(delay))
    };
    assert_eq!(sleep(Policy::builder(), ms(7)), Action::Sleep(ms(7)));
    assert_eq!(sleep(Policy::builder(), Duration::MAX), Action::Sleep(ms(30_000)));
    assert_eq!(sleep(Policy::builder(), ms(0)), Action::Sleep(ms(0)));
    assert_eq!(sleep(Policy::builder().forever(), ms(0)), Action::Sleep(ms(1)));
}

#[test]
fn a_schedule_asks_the_backoff_function_only_for_delays_that_can_follow() {
    let (settings, mut asked) = (Rig::plain().settings, vec![]);
    let squares = |attempt: u32| {
        asked.push(attempt);
        Some(Some(ms(u64::from(attempt * attempt))))
    };
    assert!(schedule_with(settings, 1, squares).eq([ms(1), ms(4), ms(9)]));
    assert_eq!(asked, [1, 2, 3]);
}

#[test]
fn a_call_sleeps_only_if_the_breaker_may_admit_it_afterwards() {
    let guarded = |start| Rig { breaker: breaker(1), ..Rig::plain() }.begin(start);
    assert_eq!(guarded(Start::default()).fail(TRANSIENT), gave_up(Reason::CircuitOpen));
    assert_eq!(guarded(Start::default()).fail(hinted(ms(5000))), Action::Sleep(ms(5500)));

    let own_backoff = Start { has_backoff: true, ..Start::default() };
    assert_eq!(guarded(own_backoff).fail(TRANSIENT), Action::AskBackoff(1));
    let mut forced = guarded(own_backoff);
    forced.breaker.as_mut().unwrap().force_open();
    assert_eq!(forced.fail(TRANSIENT), gave_up(Reason::CircuitOpen));
}

#[test]
fn a_cap_lowers_attempts_but_leaves_a_poll_alone() {
    let endless = Rig::new(Policy::builder().forever()).settings;
    assert_eq!([1, 9].map(|most| Settings::DEFAULT.capped(most).attempts()), [Some(1), Some(4)]);
    assert_eq!(
        (endless.capped(9).attempts(), endless.polling(true).capped(9).attempts()),
        (Some(9), None)
    );
}

#[test]
fn each_rule_retries_what_it_says() {
    let unsafe_request = Failure { obstacle: Some(Reason::NotIdempotent), ..TRANSIENT };
    let rules = [
        (On::Default, false),
        (On::Transient, false),
        (On::Predicate, true),
        (On::Predicate, false),
    ];
    for (failure, request, retried) in [
        (TRANSIENT, None, [true, true, true, false]),
        (Failure::new(Kind::Unknown), None, [true, false, true, false]),
        (Failure::new(Kind::Permanent), None, [false, false, true, false]),
        (Failure::new(Kind::ControlFlow), None, [false, false, true, false]),
        (Failure::new(Kind::Pending), None, [true; 4]),
        (unsafe_request, None, [false, false, true, false]),
        (TRANSIENT, Some(Request::GET), [true, true, true, false]),
        (Failure::new(Kind::Permanent), Some(Request::GET), [false; 4]),
        (unsafe_request, Some(POST), [false; 4]),
    ] {
        let verdicts = rules.map(|(on, answer)| {
            let mut rig = Rig::plain().begin(Start { on, request, ..Start::default() });
            let mut action = rig.fail(Failure { hint: Some(ms(5)), ..failure });
            for input in [Input::BodyRead(None), Input::Predicate(answer)] {
                if matches!(action, Action::ReadBody { .. } | Action::AskPredicate) {
                    action = rig.feed(input);
                }
            }
            action == Action::Sleep(ms(505))
        });
        assert_eq!(verdicts, retried, "{failure:?}");
    }
}

struct Dice(Xoshiro128PlusPlus);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    /// From zero to 24 days, with every order of magnitude as likely as the next.
    fn length(&mut self) -> Duration {
        let nanos = self.0.random::<u64>() >> self.0.random_range(12..64);
        Duration::from_nanos(nanos).min(DAYS_24)
    }

    fn hint(&mut self) -> Option<Duration> {
        let length = self.length();
        self.pick(&[None, None, Some(length), Some(length), Some(ms(0)), Some(Duration::MAX)])
    }
}

#[test]
fn no_sequence_of_inputs_exceeds_a_limit_or_leaks_a_slot() {
    let mut retries = 0;
    for seed in 0..20_000 {
        let mut dice = Dice(Xoshiro128PlusPlus::seed_from_u64(seed));
        let (min, delay) = (dice.length(), dice.length());
        let max = dice.length().max(min).max(delay);
        let (limit, longest_hint) = (dice.0.random_range(1..40), dice.length());
        let deadline = dice.length().max(ms(1));
        let deadline = dice.pick(&[None, Some(deadline)]);
        let fraction = Jitter::Fraction(dice.0.random());
        let jitters = [Jitter::Full, Jitter::Equal, Jitter::Decorrelated, Jitter::None, fraction];
        let backoffs =
            [Backoff::Exponential, Backoff::Linear, Backoff::Constant, Backoff::Fibonacci];
        let mut builder = Policy::builder()
            .attempts(limit)
            .delay(delay)
            .min_delay(min)
            .max_delay(max)
            .max_retry_after(longest_hint)
            .multiplier(dice.pick(&[1.0, 1.1, 2.0, 1e9, f64::MAX]))
            .backoff(dice.pick(&backoffs))
            .jitter(dice.pick(&jitters));
        if let Some(deadline) = deadline {
            builder = builder.deadline(deadline);
        }
        let settings = *builder.build().unwrap().settings();
        // Settings pass through a float of milliseconds, which is exact to a nanosecond.
        let slack = Duration::from_nanos(1);
        let in_time = |now| deadline.is_none_or(|deadline| now <= deadline + slack);

        let mut rig = Rig::with(settings);
        rig.host.seed = seed;
        rig.budget = BudgetState::new(dice.pick(&[1, 50]).into()).ok();
        rig.bulkhead = BulkheadState::new(2.into()).ok();
        let hedge = HedgeState::new(Some(ms(1).into())).ok();
        rig.host.hedge = dice.pick(&[None, hedge]);
        let start = Start { on: On::Predicate, has_backoff: dice.0.random(), ..Start::default() };
        let (mut action, mut made, mut earliest) = (rig.start(start), 0, ms(0));
        let mut flying = vec![];
        loop {
            let input = match action {
                Action::Finish(_) => break,
                _ if dice.0.random_bool(0.01) => Input::Cancel,
                Action::Send { attempt, hedge_after, .. } => {
                    made += 1;
                    retries += u32::from(made > 1);
                    assert!(attempt == made && made <= limit, "seed {seed}");
                    assert!(in_time(rig.host.now) && rig.host.now >= earliest, "seed {seed}");
                    flying.push(attempt);
                    hedge_after.map_or(Input::Next, |_| Input::Timer)
                }
                Action::Await => {
                    rig.host.now += dice.length() / 1000;
                    let kind = dice.pick(&[Kind::Transient, Kind::Pending, Kind::Permanent]);
                    let failure = Failure {
                        hint: dice.hint(),
                        throttled: dice.0.random(),
                        ..Failure::new(kind)
                    };
                    let attempt = flying.swap_remove(dice.0.random_range(0..flying.len()));
                    Input::Failed(attempt, failure)
                }
                Action::Abort(loser) => {
                    flying.retain(|&attempt| attempt != loser);
                    Input::Next
                }
                Action::AskPredicate => Input::Predicate(true),
                Action::AskBackoff(_) => Input::Backoff(dice.hint().unwrap_or_default()),
                Action::Sleep(wait) => {
                    assert_eq!(rig.in_flight(), 0, "seed {seed}");
                    // Any other sleep is the budget's.
                    if let Some((Event::Retry(_), _)) = rig.events.drain(..).next_back() {
                        let hint = rig.call.info().retry_after.unwrap_or_default();
                        assert!(hint <= longest_hint + slack, "seed {seed}");
                        assert!(wait + slack >= (hint + min).min(DAYS_24), "seed {seed}");
                        assert!(wait <= (hint + max + slack).min(DAYS_24), "seed {seed}");
                        earliest = rig.host.now + hint;
                    }
                    rig.host.now += wait;
                    assert!(in_time(rig.host.now), "seed {seed}");
                    Input::Timer
                }
                other => panic!("seed {seed}: {other:?}"),
            };
            action = rig.feed(input);
        }
        assert_eq!(rig.in_flight(), 0, "seed {seed}");
    }
    assert!(retries > 10_000, "too few calls got far enough to test anything: {retries}");
}
