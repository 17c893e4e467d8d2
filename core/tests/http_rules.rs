//! Which requests are repeated.

use std::time::Duration;

use relance::Reason::{self, BodyNotReplayable, NotIdempotent, Permanent};
use relance::http::{Fault, Request, Statuses};
use relance::machine::{Failure, Kind};

const HINT: &[(&str, &str)] = &[("retry-after", "1")];
const INVITED: &[(&str, &str)] = &[("x-should-retry", "true")];

fn request(method: &str) -> Request {
    Request::new(method, None::<&str>)
}

fn answered(request: Request, status: u16, headers: &[(&str, &str)]) -> Option<Failure> {
    let header = |name| headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
    request.answered(status, header, &Statuses::DEFAULT, Duration::ZERO)
}

fn stop(request: Request, status: u16, headers: &[(&str, &str)]) -> Option<Reason> {
    answered(request, status, headers).unwrap().stop_reason()
}

#[test]
fn only_the_listed_statuses_are_retried() {
    let retried = |headers| {
        (400..=999).filter(|&status| stop(request("GET"), status, headers).is_none()).collect()
    };
    let mut expected = vec![408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529];
    let (plain, hinted): (Vec<_>, Vec<_>) = (retried(&[]), retried(HINT));
    assert_eq!(plain, expected);
    expected.extend([403, 413]);
    expected.sort_unstable();
    assert_eq!(hinted, expected);
    assert_eq!(answered(request("GET"), 399, INVITED), None);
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
    for name in ["x-should-retry", "stripe-should-retry"] {
        assert_eq!(stop(request("POST"), 409, &[(name, " True ")]), None);
        assert_eq!(stop(request("GET"), 503, &[(name, "FALSE")]), Some(Permanent));
        assert_eq!(stop(request("GET"), 503, &[(name, "true, false")]), Some(Permanent));
        assert_eq!(stop(request("POST"), 503, &[(name, "maybe")]), Some(NotIdempotent));
    }
}

#[test]
fn idempotent_methods_and_keyed_requests_are_repeated() {
    for method in ["GET", "head", "Options", "TRACE", "put", "DELETE", "QUERY"] {
        assert_eq!(stop(request(method), 503, &[]), None, "{method}");
    }
    for method in ["POST", "post", "PATCH", "CONNECT", "LOCK", "GETS", ""] {
        assert_eq!(stop(request(method), 503, &[]), Some(NotIdempotent), "{method}");
        assert_eq!(stop(Request::new(method, Some("k")), 503, &[]), None, "{method}");
        assert_eq!(stop(Request::new(method, Some(" ")), 503, &[]), Some(NotIdempotent));
    }
}

#[test]
fn a_post_is_repeated_only_when_invited_or_unsent_and_never_after_a_redirect() {
    let post = request("POST");
    assert_eq!(stop(post, 429, &[]), Some(NotIdempotent));
    assert_eq!(stop(post, 503, HINT), Some(NotIdempotent));
    for fault in [Fault::Interrupted, Fault::Unknown] {
        assert_eq!(post.failed(fault).stop_reason(), Some(NotIdempotent));
    }
    for (redirected, expected) in [(false, None), (true, Some(NotIdempotent))] {
        let post = Request { redirected, ..post };
        assert_eq!(stop(post, 429, HINT), expected);
        assert_eq!(stop(post, 500, INVITED), expected);
        assert_eq!(post.failed(Fault::NotSent).stop_reason(), expected);
    }
}

#[test]
fn a_body_that_cannot_be_replayed_is_sent_once_whatever_the_server_says() {
    let streamed = |method| Request { replayable: false, ..request(method) };
    assert_eq!(stop(streamed("PUT"), 503, INVITED), Some(BodyNotReplayable));
    assert_eq!(stop(streamed("POST"), 429, HINT), Some(BodyNotReplayable));
    assert_eq!(streamed("PUT").failed(Fault::NotSent).stop_reason(), Some(BodyNotReplayable));
}

#[test]
fn a_failure_carries_its_kind_its_hint_and_whether_it_was_throttled() {
    let facts = |status| answered(request("GET"), status, HINT).map(|it| (it.hint, it.throttled));
    assert_eq!(facts(429), Some((Some(Duration::from_secs(1)), true)));
    assert_eq!(facts(503), Some((Some(Duration::from_secs(1)), false)));
    let faults = [Fault::NotSent, Fault::Interrupted, Fault::Permanent, Fault::Unknown];
    let kinds = faults.map(|fault| request("GET").failed(fault).kind);
    assert_eq!(kinds, [Kind::Transient, Kind::Transient, Kind::Permanent, Kind::Unknown]);
}
