//! How facts fold into a verdict. The wheel and the wasm pass the same vectors.

use std::time::Duration;

use relance::Reason::NotIdempotent;
use relance::http::Statuses;
use relance::machine::{
    Class, Classification, Facts, Failure, Kind, Operation, Request, Rule, Vendor,
};
use serde_json::{Value, json};

fn look_up<'a>(headers: &'a Value) -> impl FnMut(&'static str) -> Option<&'a str> {
    |name| headers.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()
}

fn report(link: &Value, facts: &mut Facts) {
    facts.link(if link["error"] == "bug" { Class::Bug } else { Class::Unknown });
    let texts = [
        ("error", Vendor::System),
        ("code", Vendor::System),
        ("code", Vendor::Api),
        ("sqlstate", Vendor::Sql),
        ("redis", Vendor::Redis),
        ("details", Vendor::Grpc),
        ("aws", Vendor::Aws),
    ];
    for (field, vendor) in texts {
        facts.code(vendor, link[field].as_str().unwrap_or_default());
    }
    if link["error"] == "certificate" {
        facts.code(Vendor::Tls, "CERTIFICATE_VERIFY_FAILED");
    }
    for (field, vendor) in [("mysql", Vendor::MySql), ("grpc", Vendor::Grpc)] {
        link[field].as_u64().inspect(|&number| facts.number(vendor, number as u32));
    }
    if let Some(status) = link["status"].as_u64() {
        let headers = look_up(&link["headers"]);
        facts.response(status as u16, headers, &Statuses::DEFAULT, Duration::ZERO);
    }
    if let Some(method) = link["method"].as_str() {
        let request = Request::read(method, look_up(&link["requestHeaders"]));
        facts.request(Request { redirected: link["redirected"] == true, ..request });
    }
    link["pushback"].as_str().inspect(|value| facts.pushback(value));
    link["operation"].as_str().inspect(|name| facts.operation(Operation::Aws, name));
}

fn classification(answer: &Value) -> Option<Classification> {
    match answer.as_str() {
        Some("transient") => Some(Classification::Transient),
        Some(_) => Some(Classification::Permanent),
        None => Some(Classification::RetryAfter(Duration::from_millis(answer.as_u64()?))),
    }
}

#[test]
fn each_chain_gets_the_listed_verdict() {
    let vectors: Value = serde_json::from_str(include_str!("../../tests/verdicts.json")).unwrap();
    for row in vectors["verdicts"].as_array().unwrap() {
        let mut facts = Facts::new();
        row["chain"].as_array().unwrap().iter().for_each(|link| report(link, &mut facts));
        let failure = facts.verdict(1, row["idempotent"] == true);
        let failure = failure.classified(classification(&row["classify"]));
        let obstacle = failure.obstacle.filter(|_| failure.kind != Kind::Permanent);
        let mut verdict = json!({
            "kind": format!("{:?}", failure.kind).to_lowercase(),
            "obstacle": obstacle.map(|reason| reason.as_str()),
            "hintMs": failure.hint.map(|hint| hint.as_millis()),
            "blameless": failure.blameless.then_some(true),
        });
        verdict.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        assert_eq!(verdict, row["expect"], "{}", row["name"]);
    }
}

/// The verdict on `operation` that failed as the last of `classes`.
fn during(operation: Operation, text: &str, classes: &[Class]) -> Failure {
    let mut facts = Facts::new();
    classes.iter().for_each(|&class| facts.link(class));
    facts.operation(operation, text);
    facts.verdict(1, false)
}

fn is_repeated_after_a_reset(operation: Operation, text: &str) -> bool {
    during(operation, text, &[Class::Interrupted]).stop_reason().is_none()
}

/// What a code says: the kind of failure, and whether a write may have been applied.
fn meaning(report: impl FnOnce(&mut Facts)) -> (Kind, bool) {
    let mut facts = Facts::new();
    facts.link(Class::Unknown);
    facts.operation(Operation::Write, "");
    report(&mut facts);
    let failure = facts.verdict(1, false);
    (failure.kind, failure.obstacle.is_some())
}

const UNAPPLIED: (Kind, bool) = (Kind::Transient, false);
const LOST: (Kind, bool) = (Kind::Transient, true);
const PERMANENT: (Kind, bool) = (Kind::Permanent, true);
const UNKNOWN: (Kind, bool) = (Kind::Unknown, true);

#[test]
fn codes_in_words_tell_what_was_applied_and_match_whole() {
    for (vendor, codes, expected) in [
        (
            Vendor::System,
            "ECONNREFUSED EAI_AGAIN ConnectionRefused SQLITE_BUSY_SNAPSHOT",
            UNAPPLIED,
        ),
        (
            Vendor::System,
            "ECONNRESET HPE_INVALID_EOF_STATE ERR_TLS_HANDSHAKE_TIMEOUT ERR_NETWORK",
            LOST,
        ),
        (Vendor::System, "ERR_SSL_TLSV1_ALERT_INTERNAL_ERROR ETIMEDOUT", LOST),
        (
            Vendor::System,
            "CERT_HAS_EXPIRED ERR_SSL_WRONG_VERSION_NUMBER ERR_INVALID_URL",
            PERMANENT,
        ),
        (Vendor::System, "RESULT_UNCERTAIN CERT_PENDING ECONNRESETS ECONN ENOENT", UNKNOWN),
        (Vendor::Tls, "TLSV1_ALERT_UNKNOWN_CA SSLV3_ALERT_HANDSHAKE_FAILURE", PERMANENT),
        (Vendor::Tls, "TLSV1_ALERT_INTERNAL_ERROR PROTOCOL_IS_SHUTDOWN", LOST),
        (Vendor::Sql, "40001 53300 57P03 08001", UNAPPLIED),
        (Vendor::Sql, "57P01 08006 08P01", LOST),
        (Vendor::Sql, "ECONNRESET 4000", UNKNOWN),
        (Vendor::Sqlite, "SQLITE_LOCKED", UNAPPLIED),
        (Vendor::Sqlite, "SQLITE_CONSTRAINT", PERMANENT),
        (Vendor::Mongo, "TransientTransactionError", UNAPPLIED),
        (Vendor::Mongo, "UnknownTransactionCommitResult", LOST),
        (Vendor::Redis, "LOADING", UNAPPLIED),
        (Vendor::Prisma, "P2034 P1001 P2024", UNAPPLIED),
        (Vendor::Prisma, "P1017 P1008", LOST),
        (Vendor::Prisma, "P2002 P1000", PERMANENT),
        (Vendor::Aws, "SlowDown TransactionConflictException", UNAPPLIED),
        (Vendor::Aws, "RequestTimeout", LOST),
        (Vendor::Api, "insufficient_quota enforced_spend_limit_reached", PERMANENT),
        (Vendor::Api, "rate_limit_exceeded", UNKNOWN),
        (Vendor::Grpc, "larger", UNKNOWN),
    ] {
        for code in codes.split(' ') {
            assert_eq!(meaning(|facts| facts.code(vendor, code)), expected, "{code}");
        }
    }
    let full = "ERR max number of clients reached";
    assert_eq!(meaning(|facts| facts.code(Vendor::Redis, full)), UNAPPLIED);
    assert_eq!(meaning(|facts| facts.code(Vendor::Redis, " ")), UNKNOWN);
}

#[test]
fn codes_that_are_numbers_tell_what_was_applied() {
    for (vendor, codes, expected) in [
        (Vendor::MySql, &[1205, 3572, 1040, 2003][..], UNAPPLIED),
        (Vendor::MySql, &[1053, 2006, 2013], LOST),
        (Vendor::MySql, &[0, 111], UNKNOWN),
        (Vendor::Sqlite, &[5, 6, 517], UNAPPLIED),
        (Vendor::Sqlite, &[1, 2067], PERMANENT),
        (Vendor::Mongo, &[112, 10107], UNAPPLIED),
        (Vendor::Mongo, &[91, 11602], LOST),
        (Vendor::Mongo, &[11000], PERMANENT),
        (Vendor::Grpc, &[0, 2, 17], UNKNOWN),
        (Vendor::Aws, &[1], UNKNOWN),
    ] {
        for &code in codes {
            assert_eq!(meaning(|facts| facts.number(vendor, code)), expected, "{vendor:?} {code}");
        }
    }
}

#[test]
fn a_lost_statement_is_repeated_unless_it_may_have_been_committed() {
    let commits = ["COMMIT", " commit;", "end", "/* app */ COMMIT", "-- select\n COMMIT"];
    let writes =
        ["insert into t values (1)", "/* select */ UPDATE t", "with a as (delete from t) select"];
    let others = [
        "select 1",
        "(select 'insert')",
        "with a as (select 1) select",
        "commitment",
        "/* COMMIT",
        "",
    ];
    for (statements, in_transaction, alone) in
        [(&commits[..], false, false), (&writes, true, false), (&others, true, true)]
    {
        for sql in statements {
            assert_eq!(
                is_repeated_after_a_reset(Operation::Statement, sql),
                in_transaction,
                "{sql}"
            );
            assert_eq!(is_repeated_after_a_reset(Operation::Autocommit, sql), alone, "{sql}");
        }
    }
}

#[test]
fn a_lost_command_is_repeated_unless_a_second_would_do_more() {
    for (operation, repeated, sent_once) in [
        (Operation::Redis, "GET set DEL", "incrby LPUSH EXEC EVALSHA"),
        (Operation::Aws, "GetItem Query PutItem DeleteMessage", "UpdateItem Invoke PutEvents"),
        (Operation::AwsConditional, "GetObject", "PutObject PutItem"),
    ] {
        assert!(repeated.split(' ').all(|name| is_repeated_after_a_reset(operation, name)));
        assert!(!sent_once.split(' ').any(|name| is_repeated_after_a_reset(operation, name)));
    }
}

#[test]
fn what_failed_while_connecting_was_not_applied_whatever_its_cause() {
    use Class::*;
    let write = |classes: &[Class]| during(Operation::Write, "", classes).stop_reason();
    for classes in [&[Connecting][..], &[Connecting, Network], &[Network, Connecting, TimedOut]] {
        assert_eq!(write(classes), None, "{classes:?}");
    }
    assert_eq!(write(&[Connecting, Permanent]), Some(relance::Reason::Permanent));
    assert_eq!(write(&[Interrupted, Connecting]), Some(NotIdempotent));
    assert_eq!(write(&[Network, Unknown]), Some(NotIdempotent));
    let shown_by_a_traceback = |facts: &mut Facts| {
        facts.code(Vendor::System, "ECONNRESET");
        facts.connecting();
    };
    assert_eq!(meaning(shown_by_a_traceback), UNAPPLIED);
}

#[test]
fn a_proxys_answer_and_a_frameworks_reply_are_judged_by_their_status() {
    let answered = |class, status| {
        meaning(|facts| {
            facts.link(class);
            facts.response(status, |_| None::<&str>, &Statuses::DEFAULT, Duration::ZERO);
        })
    };
    assert_eq!(answered(Class::Proxy, 503), UNAPPLIED);
    assert_eq!(answered(Class::Proxy, 407), PERMANENT);
    assert_eq!(answered(Class::Proxy, 0), LOST);
    assert_eq!(answered(Class::Reply, 499).0, Kind::ControlFlow);
    assert_eq!(answered(Class::Reply, 500), LOST);
    assert_eq!(answered(Class::Permanent, 503), PERMANENT);
    assert_eq!(answered(Class::Unknown, 600), UNKNOWN);
}

#[test]
fn only_the_outermost_error_can_ask_for_another_attempt() {
    let kind = |classes| during(Operation::Write, "", classes).kind;
    assert_eq!(kind(&[Class::Pending, Class::Bug]), Kind::Pending);
    assert_eq!(kind(&[Class::Unknown, Class::Pending]), Kind::Unknown);
    assert_eq!(during(Operation::Write, "", &[Class::Pending]).stop_reason(), None);
}

#[test]
fn any_leaf_of_a_group_can_stop_the_call() {
    let leaf = |class| during(Operation::Statement, "", &[class]);
    let hinted = Failure { hint: Some(Duration::MAX), ..leaf(Class::Throttled) };
    let both = hinted.beside(leaf(Class::TimedOut));
    assert_eq!(both, Failure { blameless: false, timed_out: true, ..hinted });
    assert_eq!(leaf(Class::TimedOut).beside(hinted), both);
    assert_eq!(both.beside(leaf(Class::Unknown)).kind, Kind::Unknown);
    assert_eq!(both.beside(leaf(Class::InDoubt)).stop_reason(), Some(NotIdempotent));
    assert_eq!(leaf(Class::Bug).beside(leaf(Class::ControlFlow)).kind, Kind::ControlFlow);
}

#[test]
fn only_a_predicates_yes_lifts_an_obstacle_and_no_rule_stops_polling() {
    let ruled = |class, rule| during(Operation::Write, "", &[class]).under(rule);
    assert_eq!(ruled(Class::Bug, Rule::Custom(true)).stop_reason(), None);
    assert_eq!(ruled(Class::NotSent, Rule::Custom(false)).kind, Kind::Permanent);
    assert_eq!(ruled(Class::Unknown, Rule::Transient).kind, Kind::Permanent);
    assert_eq!(ruled(Class::Unknown, Rule::Default).kind, Kind::Unknown);
    assert_eq!(ruled(Class::Pending, Rule::Custom(false)).kind, Kind::Pending);
    assert_eq!(ruled(Class::ControlFlow, Rule::Custom(false)).kind, Kind::ControlFlow);
}

#[test]
fn a_request_that_is_shown_twice_means_what_it_does_once() {
    let (post, put) = (
        Request { has_effect: true, ..Request::GET },
        Request { conditional: true, ..Request::GET },
    );
    for (request, class, expected) in [
        (post, Class::Interrupted, Some(NotIdempotent)),
        (put, Class::Interrupted, Some(NotIdempotent)),
        (Request { keyed: true, ..post }, Class::Interrupted, None),
        (Request { redirected: true, ..post }, Class::NotSent, Some(NotIdempotent)),
    ] {
        let mut facts = Facts::new();
        facts.link(class);
        facts.request(request);
        facts.request(request);
        assert_eq!(facts.verdict(1, false).stop_reason(), expected, "{request:?}");
    }
}

#[test]
fn the_longest_hint_holds_and_only_a_timeout_is_marked_as_one() {
    for (class, timed_out) in [(Class::TimedOut, true), (Class::Interrupted, false)] {
        let mut facts = Facts::new();
        facts.link(class);
        [2, 1].into_iter().for_each(|seconds| facts.hint(Duration::from_secs(seconds)));
        let failure = facts.verdict(1, false);
        assert_eq!((failure.hint, failure.timed_out), (Some(Duration::from_secs(2)), timed_out));
    }
}

#[test]
fn a_server_that_forbids_a_retry_overrules_a_code_but_not_a_frameworks_reply() {
    for (class, expected) in [(Class::Unknown, Kind::Permanent), (Class::Reply, Kind::ControlFlow)]
    {
        let (kind, _) = meaning(|facts| {
            facts.link(class);
            facts.code(Vendor::Aws, "Throttling");
            let forbids = |name| (name == "x-should-retry").then_some("false");
            facts.response(400, forbids, &Statuses::DEFAULT, Duration::ZERO);
        });
        assert_eq!(kind, expected);
    }
}
