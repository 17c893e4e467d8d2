//! The input is a block of `name:value` lines, with the names in lower case.

#![no_main]

use std::time::{Duration, UNIX_EPOCH};

use libfuzzer_sys::fuzz_target;
use relance::http::{HEADER_LIMIT, Statuses, hint, quotas};
use relance::machine::{Action, Call, Facts, Host, Input, Request, Settings, SharedGuards, Start};
use relance::{RateLimit, Reason};

const NOW: Duration = Duration::from_secs(1_800_000_000);

fn lookup<'a>(block: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let mut lines = block.split(|&byte| byte == b'\n');
    lines.find_map(|line| line.strip_prefix(name.as_bytes())?.strip_prefix(b":"))
}

fn retry_after(value: &[u8]) -> Option<Duration> {
    hint(|name| (name == "retry-after").then_some(value), NOW)
}

fn letter_case_changes_nothing(block: &[u8]) {
    let upper = |name| lookup(block, name).map(<[u8]>::to_ascii_uppercase);
    assert_eq!(hint(upper, NOW), hint(|name| lookup(block, name), NOW));
    assert_eq!(quotas(upper, NOW), quotas(|name| lookup(block, name), NOW));
}

fn only_an_invitation_repeats_a_post(block: &[u8]) {
    let mut facts = Facts::sending(Request::read("POST", |_| None::<&str>));
    facts.response(503, |name| lookup(block, name), &Statuses::DEFAULT, NOW);
    let failure = facts.verdict(1, false);
    if ["x-should-retry", "stripe-should-retry"].iter().all(|name| lookup(block, name).is_none()) {
        assert_eq!(failure.stop_reason(), Some(Reason::NotIdempotent));
    }
}

struct Clock(Duration);

impl Host for Clock {
    fn now(&mut self) -> Duration {
        self.0
    }

    fn seed(&mut self) -> u64 {
        0
    }
}

fn no_quota_holds_a_call_for_more_than_max_retry_after(block: &[u8]) {
    let (quotas, rate_limits) = (quotas(|name| lookup(block, name), NOW), &[RateLimit::default()]);
    let mut guards = SharedGuards { rate_limits, quotas: Some(&quotas), ..Default::default() };
    let mut clock = Clock(NOW);
    for _ in 0..4 {
        let mut call = Call::new(Start::default());
        let mut step =
            |input, clock: &mut Clock| call.step(input, &Settings::DEFAULT, &mut guards, clock);
        if let Action::Park(wait) = step(Input::Start, &mut clock) {
            clock.0 += wait.filter(|wait| wait.as_secs_f64() <= 60.0).unwrap();
            assert!(matches!(step(Input::Timer, &mut clock), Action::Emit(..)));
            assert!(matches!(step(Input::Next, &mut clock), Action::Send { .. }));
        }
        assert!(matches!(step(Input::Succeeded(1), &mut clock), Action::Finish(_)));
    }
}

fn junk_after_a_hint_never_shortens_it(junk: &[u8]) {
    assert!(retry_after(&[b"30, ", junk].concat()) >= Some(Duration::from_secs(30)));
}

fn doubling_never_shortens_a_hint(value: &[u8]) {
    assert!(retry_after(&[value, b", ", value].concat()) >= retry_after(value));
}

fn a_number_is_never_read_as_less(value: &str) {
    if let (true, Ok(seconds)) = (value.bytes().all(|b| b.is_ascii_digit()), value.parse::<u32>()) {
        assert!(retry_after(value.as_bytes()) >= Some(Duration::from_secs(seconds.into())));
    }
}

fn dates_agree_with_httpdate(value: &str) {
    // The two place a two-digit year differently, and httpdate's rule is not the RFC's.
    let has_full_year = !value.contains('-');
    if let (true, Ok(date)) = (has_full_year, httpdate::parse_http_date(value)) {
        let wanted = date.duration_since(UNIX_EPOCH).unwrap().checked_sub(NOW);
        // A wait of centuries saturates.
        let seconds = |wait: Duration| wait.as_secs_f64().round().min(1e9);
        assert_eq!(retry_after(value.as_bytes()).map(seconds), wanted.map(seconds));
    }
}

fuzz_target!(|block: &[u8]| {
    letter_case_changes_nothing(block);
    only_an_invitation_repeats_a_post(block);
    no_quota_holds_a_call_for_more_than_max_retry_after(block);
    junk_after_a_hint_never_shortens_it(block);
    if let Some(value) = lookup(block, "retry-after").filter(|value| value.len() <= HEADER_LIMIT) {
        doubling_never_shortens_a_hint(value);
        if let Ok(text) = std::str::from_utf8(value) {
            a_number_is_never_read_as_less(text);
            dates_agree_with_httpdate(text);
        }
    }
});
