//! Refusals that no document can express, and defaults that depend on other settings.

use std::time::Duration;

use relance::machine::{BreakerSettings, Setting, Settings, Value, unknown_setting};
use relance::machine::{BreakerState, BudgetState, BulkheadState, Naming};
use relance::{Jitter, Policy};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[test]
fn nan_and_wrong_types_are_refused_by_every_setting() {
    for value in [Value::Number(f64::NAN), Value::Number(-1.0), Value::Text("3"), Value::Other] {
        for setting in Setting::POLICY {
            let error = Settings::DEFAULT.draft().set(setting, value).unwrap_err();
            assert_eq!(error.setting(), setting);
        }
        for setting in Setting::BREAKER {
            let error = { BreakerSettings::DEFAULT }.set(setting, value).unwrap_err();
            assert_eq!(error.setting(), setting);
        }
        assert_eq!(BudgetState::new(value).unwrap_err().setting(), Setting::Capacity);
        assert_eq!(BulkheadState::new(value).unwrap_err().setting(), Setting::Limit);
    }
}

#[test]
fn a_setting_of_another_kind_is_refused() {
    assert!(Settings::DEFAULT.draft().set(Setting::Probes, 1.into()).is_err());
    assert!({ BreakerSettings::DEFAULT }.set(Setting::Attempts, 1.into()).is_err());
}

#[test]
fn a_message_names_the_setting_the_value_and_the_fix() {
    let message = |builder: relance::PolicyBuilder| builder.build().unwrap_err().to_string();
    assert_eq!(
        message(Policy::builder().delay(ms(2000)).max_delay(ms(1000))),
        "delay must not exceed max_delay, got 2000 ms; lower the first or raise the second"
    );
    assert_eq!(
        message(Policy::builder().multiplier(f64::INFINITY)),
        "multiplier must be a finite number of at least 1, got inf; use 1 for no growth"
    );
    assert!(message(Policy::builder().deadline(Duration::MAX)).contains("at most 24 days"));
    assert!(message(Policy::builder().jitter(Jitter::Fraction(20.0))).contains("got 20;"));
}

#[test]
fn the_first_bad_setting_is_the_one_reported() {
    let error = Policy::builder().attempts(0).multiplier(0.0).attempts(2).build().unwrap_err();
    assert_eq!(error.setting(), Setting::Attempts);
}

#[test]
fn every_misspelling_by_one_letter_finds_its_setting() {
    let names = Setting::POLICY.map(|setting| setting.name(Naming::Snake));
    for name in names {
        for at in 0..name.len() {
            let (start, end) = name.split_at(at);
            for typed in [format!("{start}{}", &end[1..]), format!("{start}q{end}")] {
                assert_eq!(unknown_setting(&typed, names)[3], name, "{typed}");
            }
        }
    }
    assert_eq!(unknown_setting("max_attempts", names)[3], "attempts");
    assert_eq!(unknown_setting("timeout", ["name", "attemptTimeoutMs"])[3], "attemptTimeoutMs");
    assert_eq!(unknown_setting("MAXDELAY", names)[3], "max_delay");
}

#[test]
fn delay_and_max_delay_make_room_for_each_other() {
    let long = Policy::builder().delay(ms(60_000)).build().unwrap();
    assert_eq!(long.settings().get(Setting::MaxDelay), Some(ms(60_000).into()));
    let short = Policy::builder().max_delay(ms(100)).build().unwrap();
    assert_eq!(short.settings().get(Setting::Delay), Some(ms(100).into()));
    assert!(Policy::builder().min_delay(ms(9)).max_delay(ms(9)).build().is_ok());
    assert!(Policy::builder().forever().delay(ms(0)).min_delay(ms(1)).build().is_ok());
}

#[test]
fn a_breaker_cannot_stay_open_for_longer_than_its_maximum() {
    let breaker = |open_for, max_open_for| {
        let mut settings = BreakerSettings::DEFAULT;
        settings.set(Setting::OpenFor, ms(open_for).into()).unwrap();
        settings.set(Setting::MaxOpenFor, ms(max_open_for).into()).unwrap();
        BreakerState::new(settings, 0).map(drop).map_err(|error| error.setting())
    };
    assert_eq!(breaker(5, 5), Ok(()));
    assert_eq!(breaker(6, 5), Err(Setting::OpenFor));
}

#[test]
fn unsetting_restores_each_default() {
    let mut draft = Settings::DEFAULT.draft();
    for setting in Setting::POLICY {
        let value = match setting {
            Setting::Backoff => Value::Text("linear"),
            Setting::Jitter => Value::Text("none"),
            _ => 7.into(),
        };
        draft.set(setting, value).unwrap();
    }
    assert_eq!(draft.finish().unwrap().seed(), Some(7));
    Setting::POLICY.into_iter().for_each(|setting| draft.unset(setting));
    assert_eq!(draft.finish(), Ok(Settings::DEFAULT));
}

#[test]
fn only_a_poll_with_a_deadline_and_no_attempts_is_unlimited() {
    let attempts = |builder: relance::PolicyBuilder, polls| {
        builder.build().unwrap().settings().polling(polls).attempts()
    };
    assert_eq!(attempts(Policy::builder().deadline(ms(9)), true), None);
    assert_eq!(attempts(Policy::builder().deadline(ms(9)), false), Some(4));
    assert_eq!(attempts(Policy::builder().deadline(ms(9)).attempts(4), true), Some(4));
    assert_eq!(attempts(Policy::builder(), true), Some(4));
}
