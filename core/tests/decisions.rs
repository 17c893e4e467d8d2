//! The decision function: no outcome, hint or rule lifts a limit.

use std::time::Duration;

use rand::rngs::Xoshiro128PlusPlus;
use rand::{RngExt, SeedableRng};
use relance::machine::*;
use relance::{Backoff, Jitter, Policy, PolicyBuilder, Reason};

const TRANSIENT: Failure = Failure::new(Kind::Transient);
const DAYS_24: Duration = Duration::from_secs(24 * 86_400);

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn exact(builder: PolicyBuilder) -> Settings {
    *builder.jitter(Jitter::None).build().unwrap().settings()
}

fn hinted(hint: Duration) -> Failure {
    Failure { hint: Some(hint), ..TRANSIENT }
}

fn first_decision(settings: Settings, failure: Failure, now: Duration) -> Decision {
    Attempts::new(ms(0), 1).decide(&settings, &mut (), failure, now)
}

#[test]
fn a_hinted_wait_is_the_hint_plus_the_backoff() {
    let settings = exact(Policy::builder());
    assert_eq!(first_decision(settings, hinted(ms(60_000)), ms(0)), Decision::Wait(ms(60_500)));
}

#[test]
fn a_longer_hint_than_allowed_ends_the_call_and_is_exposed() {
    let mut attempts = Attempts::new(ms(0), 1);
    let decision = attempts.decide(&Settings::DEFAULT, &mut (), hinted(ms(60_001)), ms(0));
    assert_eq!(decision, Decision::GiveUp(Reason::RetryAfterTooLong));
    assert_eq!((attempts.retry_after(), attempts.waited()), (Some(ms(60_001)), ms(0)));
}

#[test]
fn a_call_gives_up_rather_than_sleep_up_to_its_deadline() {
    let settings = exact(Policy::builder().deadline(ms(1000)));
    let deadline = Decision::GiveUp(Reason::Deadline);
    assert_eq!(first_decision(settings, TRANSIENT, ms(499)), Decision::Wait(ms(500)));
    assert_eq!(first_decision(settings, TRANSIENT, ms(500)), deadline);
    assert_eq!(first_decision(settings, hinted(ms(900)), ms(0)), deadline);
}

#[test]
fn the_deadline_runs_from_the_start_of_the_call_and_stops_a_sleep_that_overran() {
    let settings = exact(Policy::builder().deadline(ms(1000)));
    let mut attempts = Attempts::new(ms(7000), 1);
    assert_eq!(attempts.decide(&settings, &mut (), TRANSIENT, ms(7100)), Decision::Wait(ms(500)));
    assert_eq!(attempts.timeout(&settings, ms(7600)), Some(ms(400)));
    let admission = attempts.admit(&settings, &mut (), ms(8000));
    assert!(matches!(admission, Admission::GiveUp(Reason::Deadline)));
    assert_eq!((attempts.made(), attempts.waited()), (1, ms(500)));
}

#[test]
fn without_a_deadline_a_failure_after_hours_is_retried() {
    let decision = first_decision(exact(Policy::builder()), TRANSIENT, ms(9 * 3_600_000));
    assert_eq!(decision, Decision::Wait(ms(500)));
}

#[test]
fn no_sleep_follows_the_last_attempt() {
    let decision = first_decision(exact(Policy::builder().attempts(1)), TRANSIENT, ms(0));
    assert_eq!(decision, Decision::GiveUp(Reason::Attempts));
}

#[test]
fn a_backoff_of_the_users_is_capped_and_never_spins_without_a_limit() {
    let custom = |delay| Failure { backoff: Some(delay), ..TRANSIENT };
    let (limited, endless) = (exact(Policy::builder()), exact(Policy::builder().forever()));
    assert_eq!(first_decision(limited, custom(ms(7)), ms(0)), Decision::Wait(ms(7)));
    assert_eq!(first_decision(limited, custom(Duration::MAX), ms(0)), Decision::Wait(ms(30_000)));
    assert_eq!(first_decision(limited, custom(ms(0)), ms(0)), Decision::Wait(ms(0)));
    assert_eq!(first_decision(endless, custom(ms(0)), ms(0)), Decision::Wait(ms(1)));
}

#[test]
fn each_rule_retries_what_it_says() {
    let unsafe_request = Failure { obstacle: Some(Reason::NotIdempotent), ..TRANSIENT };
    let nested = TRANSIENT.given_up_inside(Reason::Attempts);
    let unmatched_inside = TRANSIENT.given_up_inside(Reason::Permanent);
    let rules = [Rule::Default, Rule::Transient, Rule::Custom(true), Rule::Custom(false)];
    for (failure, retried) in [
        (TRANSIENT, [true, true, true, false]),
        (Failure::new(Kind::Unknown), [true, false, true, false]),
        (Failure::new(Kind::Permanent), [false, false, true, false]),
        (Failure::new(Kind::Pending), [true; 4]),
        (unsafe_request, [false, false, true, false]),
        (nested, [false, false, true, false]),
        (unmatched_inside, [true, true, true, false]),
    ] {
        let verdicts = rules.map(|rule| failure.under(rule).stop_reason().is_none());
        assert_eq!(verdicts, retried, "{failure:?}");
    }
    assert!(rules.iter().all(|&rule| hinted(ms(5)).under(rule).hint == Some(ms(5))));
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
fn no_sequence_of_outcomes_and_hints_exceeds_a_limit() {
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

        let mut budget = BudgetState::new(dice.pick(&[1, 50]).into()).unwrap();
        let mut guards = LocalGuards { budget: Some(&mut budget), ..Default::default() };
        let (mut attempts, mut now, mut made) = (Attempts::new(ms(0), seed), ms(0), 1);
        'call: loop {
            now += dice.length() / 1000;
            let failure = Failure {
                hint: dice.hint(),
                backoff: dice.hint(),
                throttled: dice.0.random(),
                ..Failure::new(dice.pick(&[Kind::Transient, Kind::Pending, Kind::Permanent]))
            };
            let failure = failure.under(Rule::Custom(true));
            let Decision::Wait(wait) = attempts.decide(&settings, &mut guards, failure, now) else {
                break;
            };
            let hint = failure.hint.unwrap_or_default();
            assert!(hint <= longest_hint + slack, "seed {seed}");
            assert!(wait + slack >= (hint + min).min(DAYS_24) && wait >= hint, "seed {seed}");
            assert!(wait <= (hint + max + slack).min(DAYS_24), "seed {seed}");
            now += wait;
            assert!(in_time(now), "seed {seed}");
            let permit = loop {
                match attempts.admit(&settings, &mut guards, now) {
                    Admission::Send(permit) => break permit,
                    Admission::Wait(wait) => now += wait,
                    Admission::GiveUp(_) => break 'call,
                }
                assert!(in_time(now), "seed {seed}");
            };
            permit.settle(&mut guards, Outcome::Failure, || now);
            made += 1;
            retries += 1;
            assert!(made <= limit && attempts.made() == made, "seed {seed}");
        }
    }
    assert!(retries > 10_000, "too few calls got far enough to test anything: {retries}");
}
