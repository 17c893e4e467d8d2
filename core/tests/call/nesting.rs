//! What an attempt makes of the calls that gave up inside it.

use crate::*;

const RETRIED: Action = Action::Sleep(ms(500));
const UNKNOWN: Failure = Failure::new(Kind::Unknown);

fn report(reason: Reason) -> Report {
    Report { reason, kind: Kind::Transient, hint: None, inherited: false }
}

fn outer(start: Start, inner: &[(Report, Tie)], failure: Failure) -> Action {
    let mut rig = Rig::plain().begin(start);
    inner.iter().for_each(|&(report, tie)| rig.call.note_inner(report, tie));
    rig.fail(failure)
}

#[test]
fn a_give_up_stops_the_failures_that_it_is_tied_to() {
    let stopped = gave_up(Reason::Attempts);
    for (tie, expected) in [
        (Tie::Carried, [stopped, stopped, RETRIED]),
        (Tie::Returned, [stopped, stopped, RETRIED]),
        (Tie::Behind, [stopped, RETRIED, RETRIED]),
        (Tie::Handled, [RETRIED; 3]),
    ] {
        let failures = [UNKNOWN, TRANSIENT, Failure::new(Kind::Pending)];
        let inner = [(report(Reason::Attempts), tie)];
        assert_eq!(
            failures.map(|failure| outer(Start::default(), &inner, failure)),
            expected,
            "{tie:?}"
        );
    }
}

#[test]
fn a_request_that_may_be_applied_stops_the_outer_call_whatever_follows_it() {
    let (post, other) =
        ((Report::MAY_BE_APPLIED, Tie::Handled), (report(Reason::Budget), Tie::Carried));
    for inner in [[post, other], [other, post]] {
        assert_eq!(outer(Start::default(), &inner, TRANSIENT), gave_up(Reason::NotIdempotent));
    }
    let declared_safe = Start { idempotent: true, ..Start::default() };
    assert_eq!(outer(declared_safe, &[(Report::MAY_BE_APPLIED, Tie::Carried)], TRANSIENT), RETRIED);
}

#[test]
fn the_outer_attempt_makes_a_body_anew_and_judges_a_declined_error_itself() {
    for reason in [Reason::BodyNotReplayable, Reason::Permanent] {
        assert_eq!(outer(Start::default(), &[(report(reason), Tie::Carried)], UNKNOWN), RETRIED);
    }
}

#[test]
fn an_unknown_wrapper_is_what_it_carries() {
    let missing = Report { kind: Kind::Permanent, ..report(Reason::Permanent) };
    let declined = (report(Reason::Permanent), Tie::Carried);
    assert_eq!(
        outer(Start::default(), &[(missing, Tie::Carried), declined], UNKNOWN),
        gave_up(Reason::Permanent)
    );
    assert_eq!(outer(Start::default(), &[(missing, Tie::Returned)], UNKNOWN), RETRIED);
    assert_eq!(
        outer(Start { on: On::Transient, ..Start::default() }, &[declined], UNKNOWN),
        RETRIED
    );
}

#[test]
fn an_inner_hint_is_obeyed_outside() {
    let inner = Report { hint: Some(ms(2000)), ..report(Reason::BodyNotReplayable) };
    assert_eq!(
        outer(Start::default(), &[(inner, Tie::Returned)], UNKNOWN),
        Action::Sleep(ms(2500))
    );
}

#[test]
fn a_report_counts_for_one_attempt_and_only_a_first_attempt_relays_it() {
    let mut rig = Rig::plain().begin(Start::default());
    rig.call.note_inner(report(Reason::Attempts), Tie::Behind);
    assert_eq!((rig.fail(TRANSIENT), rig.feed(Input::Timer)), (RETRIED, send(2, None)));
    assert_eq!(
        (rig.fail(UNKNOWN), rig.feed(Input::Timer)),
        (Action::Sleep(ms(1000)), send(3, None))
    );
    for relays in [false, true] {
        rig.call.note_inner(report(Reason::Budget), Tie::Carried);
        assert_eq!((rig.fail(UNKNOWN), rig.call.only_relays()), (gave_up(Reason::Budget), relays));
        let _ = rig.start(Start::default());
    }
}

#[test]
fn an_inherited_deadline_stops_the_outer_call_only_if_it_was_that_calls_deadline() {
    let inherited = |time_left| {
        let mut inner = Rig::new(Policy::builder().deadline(ms(400)));
        assert_eq!(
            inner.start(Start { time_left: Some(time_left), ..Start::default() }),
            send(1, Some(time_left.min(ms(400))))
        );
        assert_eq!(inner.fail(TRANSIENT), gave_up(Reason::Deadline));
        inner.call.report().unwrap()
    };
    let decide = |policy, report| {
        let mut rig = Rig::new(policy).begin(Start::default());
        rig.call.note_inner(report, Tie::Carried);
        rig.fail(TRANSIENT)
    };
    let timed = || Policy::builder().attempt_timeout(ms(300)).deadline(ms(9000));
    assert_eq!(decide(timed(), inherited(ms(300))), RETRIED);
    assert_eq!(decide(timed(), inherited(ms(400))), gave_up(Reason::Deadline));
    assert_eq!(
        decide(Policy::builder().deadline(ms(9000)), inherited(ms(300))),
        gave_up(Reason::Deadline)
    );
}

#[test]
fn a_call_that_outlives_the_attempt_around_it_loses_its_deadline() {
    let mut rig = Rig::plain();
    rig.call.inherit(Some(ms(100)));
    assert_eq!(rig.feed(Input::Start), send(1, Some(ms(100))));
    rig.call.inherit(None);
    assert_eq!(rig.fail(TRANSIENT), RETRIED);
}

#[test]
fn only_an_unsafe_request_that_is_cancelled_after_it_left_is_reported() {
    let cancelled = |start, inputs: &[Input]| {
        let mut rig = Rig::plain().begin(start);
        for &input in inputs.iter().chain(&[Input::Cancel]) {
            let _ = rig.feed(input);
        }
        rig.call.report()
    };
    let applied = Input::Failed(1, Failure { obstacle: Some(Reason::NotIdempotent), ..TRANSIENT });
    assert_eq!(cancelled(sending(POST), &[]), Some(Report::MAY_BE_APPLIED));
    assert_eq!(
        cancelled(Start { has_hooks: true, ..sending(POST) }, &[applied]),
        Some(Report::MAY_BE_APPLIED)
    );
    assert_eq!(
        cancelled(sending(POST), &[Input::Failed(1, TRANSIENT), Input::BodyRead(None)]),
        None
    );
    assert_eq!(cancelled(Start { idempotent: true, ..sending(POST) }, &[]), None);
    assert_eq!(cancelled(sending(Request::GET), &[]), None);
}

#[test]
fn a_first_attempt_on_the_fast_path_runs_to_the_deadline_that_it_inherits() {
    let out_of_time = Report { inherited: true, ..report(Reason::Deadline) };
    for (ends_at, next) in [(Some(ms(9000)), gave_up(Reason::Deadline)), (None, RETRIED)] {
        let mut rig = Rig::plain();
        rig.call.inherit(ends_at);
        rig.call.note_inner(out_of_time, Tie::Carried);
        assert_eq!(rig.feed(Input::Failed(1, TRANSIENT)), next);
    }
}

#[test]
fn a_call_whose_predicate_overrules_the_inner_one_tells_its_own_story() {
    for is_wanted in [false, true] {
        let start = Start { on: On::Predicate, ..Start::default() };
        let mut rig = Rig::new(Policy::builder().attempts(1)).begin(start);
        rig.call.note_inner(report(Reason::Budget), Tie::Carried);
        let _ = (rig.fail(TRANSIENT), rig.feed(Input::Predicate(is_wanted)));
        assert_eq!(rig.call.only_relays(), !is_wanted);
    }
}
