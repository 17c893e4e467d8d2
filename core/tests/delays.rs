//! Delays stay within their limits, and spread out within them.

use std::collections::HashSet;
use std::time::Duration;

use relance::{Backoff, Jitter, Policy, PolicyBuilder};

const DAYS_24: Duration = Duration::from_secs(24 * 86_400);
const BACKOFFS: [Backoff; 4] =
    [Backoff::Exponential, Backoff::Linear, Backoff::Constant, Backoff::Fibonacci];
const SPREADING: [Jitter; 4] =
    [Jitter::Full, Jitter::Equal, Jitter::Decorrelated, Jitter::Fraction(0.2)];

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn exact(builder: PolicyBuilder) -> Vec<Duration> {
    builder.jitter(Jitter::None).build().unwrap().schedule(0).collect()
}

/// The last delay of each of 200 calls.
fn last_delays(builder: PolicyBuilder) -> HashSet<Duration> {
    let policy = builder.build().unwrap();
    (0..200).map(|seed| policy.schedule(seed).last().unwrap()).collect()
}

#[test]
fn each_backoff_grows_exactly_as_named() {
    let expected = [[1, 2, 4, 8, 16], [1, 2, 3, 4, 5], [1, 1, 1, 1, 1], [1, 1, 2, 3, 5]];
    for (backoff, factors) in BACKOFFS.into_iter().zip(expected) {
        let delays = exact(Policy::builder().attempts(6).delay(ms(50)).backoff(backoff));
        assert_eq!(delays, factors.map(|factor| ms(50 * factor)));
    }
}

#[test]
fn attempt_ten_thousand_waits_the_cap() {
    for backoff in [Backoff::Exponential, Backoff::Linear, Backoff::Fibonacci] {
        let delays = exact(Policy::builder().attempts(10_001).backoff(backoff));
        assert_eq!((delays.len(), delays[9_999]), (10_000, ms(30_000)));
    }
    let tiny = Policy::builder().attempts(99).delay(Duration::from_nanos(1)).max_delay(DAYS_24);
    assert_eq!(exact(tiny.backoff(Backoff::Fibonacci))[97], DAYS_24);
}

#[test]
fn huge_multipliers_and_delays_saturate() {
    assert_eq!(exact(Policy::builder().multiplier(1e300)), [ms(500), ms(30_000), ms(30_000)]);
    assert_eq!(exact(Policy::builder().delay(DAYS_24)), [DAYS_24; 3]);
    assert_eq!(exact(Policy::builder().delay(ms(0)).multiplier(1e300)), [ms(0); 3]);
}

#[test]
fn calls_at_the_cap_do_not_pile_on_it() {
    for jitter in SPREADING {
        for first in [ms(500), ms(30_000)] {
            let delays = last_delays(Policy::builder().attempts(20).delay(first).jitter(jitter));
            assert_eq!(delays.len(), 200, "{jitter:?}");
            assert!(delays.iter().all(|&delay| delay < ms(30_000)));
        }
    }
}

#[test]
fn calls_under_the_floor_do_not_pile_on_it() {
    for jitter in SPREADING {
        for floor in [ms(400), ms(500), ms(5000)] {
            let delays = last_delays(Policy::builder().attempts(2).min_delay(floor).jitter(jitter));
            assert_eq!(delays.len(), 200, "{jitter:?}");
            assert!(delays.iter().all(|&delay| delay >= floor && delay < floor + ms(1100)));
        }
    }
}

#[test]
fn each_jitter_fills_its_interval() {
    for (jitter, (low, high)) in
        SPREADING.into_iter().zip([(0, 500), (250, 500), (500, 1500), (400, 600)])
    {
        let delays = last_delays(Policy::builder().attempts(2).jitter(jitter));
        let margin = (high - low) / 20;
        assert!((ms(low)..ms(low + margin)).contains(delays.iter().min().unwrap()), "{jitter:?}");
        assert!((ms(high - margin)..ms(high)).contains(delays.iter().max().unwrap()), "{jitter:?}");
    }
}

#[test]
fn a_schedule_always_ends() {
    let length = |builder: PolicyBuilder| exact(builder.backoff(Backoff::Constant)).len();
    assert_eq!(length(Policy::builder().forever()), 100);
    assert_eq!(length(Policy::builder().forever().deadline(ms(100_000))), 199);
    assert_eq!(length(Policy::builder().attempts(1_000_000_000)), 100_000);
}
