//! Which of a client's requests are repeated.

use std::time::Duration;

use relance::Reason::{self, Attempts, BodyNotReplayable, NotIdempotent, Permanent};
use relance::http::Statuses;
use relance::machine::{Class, Facts, Failure, Kind, Outcome, Request};

type Headers<'a> = &'a [(&'a str, &'a str)];

const HINT: Headers = &[("retry-after", "1")];
const INVITED: Headers = &[("x-should-retry", "true")];
const KEY: Headers = &[("idempotency-key", "k")];

fn look_up<'a>(headers: Headers<'a>) -> impl FnMut(&'static str) -> Option<&'a str> {
    |name| headers.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
}

fn request(method: &str, headers: Headers) -> Request {
    Request::read(method, look_up(headers))
}

fn answered(request: Request, status: u16, headers: Headers) -> Facts {
    let mut facts = Facts::sending(request);
    facts.response(status, look_up(headers), &Statuses::DEFAULT, Duration::ZERO);
    facts
}

fn failed(request: Request, class: Class) -> Failure {
    let mut facts = Facts::sending(request);
    facts.link(class);
    facts.verdict(1, false)
}

fn stop(request: Request, status: u16, headers: Headers) -> Option<Reason> {
    answered(request, status, headers).verdict(1, false).stop_reason()
}

#[test]
fn only_the_listed_statuses_are_retried() {
    let retried = |headers| {
        (400..=999).filter(|&status| stop(Request::GET, status, headers).is_none()).collect()
    };
    let mut expected = vec![408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529];
    let (plain, hinted): (Vec<_>, Vec<_>) = (retried(&[]), retried(HINT));
    assert_eq!(plain, expected);
    expected.extend([403, 413]);
    expected.sort_unstable();
    assert_eq!(hinted, expected);
    assert_eq!(stop(Request::GET, 399, INVITED), Some(Permanent));
}

#[test]
fn a_list_of_the_users_replaces_the_default() {
    let statuses = Statuses::new([400, 409, 409, 599]).unwrap();
    let retried: Vec<_> = (0..=u16::MAX).filter(|&status| statuses.retries(status, true)).collect();
    assert_eq!(retried, [400, 409, 599]);
    for status in [200, 399, 600] {
        let message = Statuses::new([status]).unwrap_err().to_string();
        assert!(message.starts_with("statuses must be") && message.contains(&format!("{status};")));
    }
}

#[test]
fn a_should_retry_header_overrides_the_status() {
    let post = request("POST", &[]);
    for name in ["x-should-retry", "stripe-should-retry"] {
        assert_eq!(stop(post, 409, &[(name, " True ")]), None);
        assert_eq!(stop(Request::GET, 503, &[(name, "FALSE")]), Some(Permanent));
        assert_eq!(stop(Request::GET, 503, &[(name, "true, false")]), Some(Permanent));
        assert_eq!(stop(post, 503, &[(name, "maybe")]), Some(NotIdempotent));
    }
}

#[test]
fn idempotent_methods_and_keyed_requests_are_repeated() {
    for method in ["GET", "head", "Options", "TRACE", "put", "DELETE", "QUERY"] {
        assert_eq!(stop(request(method, &[]), 503, &[]), None, "{method}");
    }
    for method in ["POST", "post", "PATCH", "CONNECT", "LOCK", "GETS", ""] {
        assert_eq!(stop(request(method, &[]), 503, &[]), Some(NotIdempotent), "{method}");
        assert_eq!(stop(request(method, KEY), 503, &[]), None, "{method}");
        assert!(!request(method, &[("idempotency-key", " ")]).keyed);
    }
}

#[test]
fn a_post_is_repeated_only_when_invited_or_unsent_and_never_after_a_redirect() {
    let post = request("POST", &[]);
    assert_eq!(stop(post, 429, &[]), Some(NotIdempotent));
    assert_eq!(stop(post, 503, HINT), Some(NotIdempotent));
    for class in [Class::Interrupted, Class::TimedOut, Class::Unknown, Class::Pending] {
        assert_eq!(failed(post, class).stop_reason(), Some(NotIdempotent));
    }
    for (redirected, expected) in [(false, None), (true, Some(NotIdempotent))] {
        let post = Request { redirected, ..post };
        assert_eq!(stop(post, 429, HINT), expected);
        assert_eq!(stop(post, 500, INVITED), expected);
        assert_eq!(failed(post, Class::NotSent).stop_reason(), expected);
    }
}

#[test]
fn a_conditional_write_whose_answer_was_lost_is_repeated_only_if_declared_idempotent() {
    for name in ["if-match", "if-none-match", "if-unmodified-since"] {
        let write = request("PUT", &[(name, "*")]);
        assert_eq!(failed(write, Class::Interrupted).stop_reason(), Some(NotIdempotent));
        assert_eq!(failed(write, Class::NotSent).stop_reason(), None);
        assert_eq!(answered(write, 504, &[]).verdict(1, true).stop_reason(), None);
        assert!(request("GET", &[(name, "*")]).is_idempotent());
    }
}

#[test]
fn a_keyed_retry_that_overtakes_its_original_is_repeated() {
    let conflict = |sent, headers, attempt| {
        answered(request("POST", sent), 409, headers).verdict(attempt, true)
    };
    let overtaking = conflict(KEY, &[], 2);
    assert_eq!((overtaking.stop_reason(), overtaking.blameless), (None, true));
    let forbidden = &[("x-should-retry", "false")];
    for failure in [conflict(KEY, &[], 1), conflict(&[], &[], 2), conflict(KEY, forbidden, 2)] {
        assert_eq!(failure.stop_reason(), Some(Permanent));
    }
    assert_eq!(answered(request("POST", KEY), 422, &[]).verdict(2, false).kind, Kind::Permanent);
}

#[test]
fn an_sdks_own_retry_is_sent_once() {
    let counted = |count| request("GET", &[("x-stainless-retry-count", count)]);
    assert_eq!(stop(counted("0"), 503, &[]), None);
    assert_eq!(stop(counted("1"), 503, &[]), Some(Attempts));
}

#[test]
fn a_body_that_cannot_be_replayed_is_sent_once_whatever_the_server_says() {
    let streamed = |method| Request { replayable: false, ..request(method, &[]) };
    assert_eq!(stop(streamed("PUT"), 503, INVITED), Some(BodyNotReplayable));
    assert_eq!(stop(streamed("POST"), 429, HINT), Some(BodyNotReplayable));
    assert_eq!(failed(streamed("PUT"), Class::NotSent).stop_reason(), Some(BodyNotReplayable));
}

#[test]
fn throttling_is_no_fault_of_the_servers() {
    let facts = |status| {
        let failure = answered(Request::GET, status, HINT).verdict(1, false);
        (failure.hint, failure.throttled, failure.outcome())
    };
    assert_eq!(facts(429), (Some(Duration::from_secs(1)), true, Outcome::Cancelled));
    assert_eq!(facts(503), (Some(Duration::from_secs(1)), false, Outcome::Failure));
}

#[test]
fn only_a_429_whose_body_names_a_spent_quota_is_made_permanent_by_it() {
    let kind = |status, body: &str| {
        answered(Request::GET, status, &[]).verdict(1, false).with_body(body.as_bytes()).kind
    };
    let spent = r#"{"error":{"type":"insufficient_quota","code":null}}"#;
    assert_eq!(kind(429, spent), Kind::Permanent);
    assert!(
        !answered(Request::GET, 429, &[]).verdict(1, false).with_body(spent.as_bytes()).throttled
    );
    assert_eq!(kind(503, spent), Kind::Transient);
    for body in ["", r#"{"code":"rate_limit_exceeded"}"#, "not_insufficient_quota"] {
        assert_eq!(kind(429, body), Kind::Transient);
    }
}
