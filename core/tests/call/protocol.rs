//! Which action follows which input.

use crate::*;

const HOOKED: Start = Start {
    on: On::Default,
    request: None,
    idempotent: false,
    has_backoff: false,
    has_hooks: true,
    time_left: None,
};

#[test]
fn a_call_with_no_limit_guard_or_hook_never_reads_the_clock() {
    let mut rig = Rig::plain().begin(Start::default());
    assert_eq!(rig.fail(TRANSIENT), Action::Sleep(ms(500)));
    assert_eq!(rig.feed(Input::Timer), send(2, None));
    assert_eq!(rig.feed(Input::Succeeded(2)), Action::Finish(Ending::Success(2)));
    assert_eq!((rig.host.asked, rig.count(Count::Calls), rig.count(Count::Retries)), (0, 1, 1));
    assert!(rig.call.has_ended() && rig.call.report().is_none());
}

#[test]
fn a_call_takes_over_from_a_fast_path_that_counted_it() {
    let mut rig = Rig::plain();
    assert_eq!(rig.feed(Input::Failed(1, TRANSIENT)), Action::Sleep(ms(500)));
    assert_eq!((rig.count(Count::Calls), rig.call.has_ended()), (0, false));
}

#[test]
fn an_input_that_answers_nothing_changes_nothing() {
    let mut rig = Rig::plain().begin(Start::default());
    for stray in [Input::Woken, Input::Timer, Input::Succeeded(2), Input::Failed(2, TRANSIENT)] {
        assert_eq!(rig.feed(stray), Action::Await);
    }
    assert_eq!(rig.fail(TRANSIENT), Action::Sleep(ms(500)));
    assert_eq!((rig.feed(Input::Woken), rig.call.info().waited), (Action::Sleep(ms(500)), ms(500)));
}

#[test]
fn a_slow_hook_is_part_of_the_wait_and_a_quick_one_leaves_it_exact() {
    for (took, left) in [(19, 500), (20, 480), (900, 0)] {
        let mut rig = Rig::plain().begin(HOOKED);
        rig.host.now = ms(3000);
        assert_eq!(
            rig.step(Input::Failed(1, TRANSIENT)),
            Action::Emit(Event::Retry(ms(500)), Level::Warning)
        );
        assert_eq!(rig.call.info().waited, ms(0));
        assert_eq!(rig.after(ms(took), Input::Next), Action::Sleep(ms(left)));
    }
}

#[test]
fn an_errors_body_is_cut_only_if_a_retry_can_follow() {
    let first = |policy, start, failure| Rig::new(policy).begin(start).fail(failure);
    let (get, once) = (sending(Request::GET), || Policy::builder().attempts(1));
    let read = |within| Action::ReadBody { within };
    assert_eq!(first(Policy::builder(), get, TRANSIENT), read(Some(ms(250))));
    assert_eq!(first(Policy::builder().deadline(ms(90)), get, TRANSIENT), read(Some(ms(90))));
    assert_eq!(first(once(), get, TRANSIENT), gave_up(Reason::Attempts));
    assert_eq!(first(once(), Start { has_hooks: true, ..get }, TRANSIENT), read(None));
    assert_eq!(first(once(), Start { on: On::Predicate, ..get }, TRANSIENT), read(None));
    assert_eq!(
        first(Policy::builder(), get, Failure::new(Kind::Permanent)),
        gave_up(Reason::Permanent)
    );
}

#[test]
fn a_body_can_revise_its_failure() {
    let mut rig = Rig::plain().begin(sending(Request::GET));
    let _ = rig.fail(Failure { throttled: true, ..TRANSIENT });
    let spent = rig.call.failure().with_body(b"insufficient_quota");
    assert_eq!(rig.feed(Input::BodyRead(Some(spent))), gave_up(Reason::Permanent));
}

#[test]
fn a_body_that_changed_during_the_sleep_is_not_sent() {
    let mut rig = Rig::plain().begin(Start::default());
    let _ = rig.fail(TRANSIENT);
    assert_eq!(rig.feed(Input::BodyLost), gave_up(Reason::BodyNotReplayable));
}

#[test]
fn progress_renews_the_attempts_and_costs_neither_budget_nor_breaker() {
    let mut rig = Rig { budget: Some(BudgetState::default()), breaker: breaker(5), ..Rig::plain() }
        .begin(Start::default());
    for attempt in 1..200 {
        assert_eq!(rig.feed(Input::Progressed), Action::Await);
        assert_eq!(rig.fail(TRANSIENT), Action::Sleep(ms(0)));
        assert_eq!(rig.events.pop(), Some((Event::Retry(ms(0)), Level::Debug)));
        assert_eq!(rig.feed(Input::Timer), send(attempt + 1, None));
    }
    assert_eq!(rig.budget.unwrap().level(), 50.0);
    for next in [Action::Sleep(ms(1000)), Action::Sleep(ms(2000)), gave_up(Reason::Attempts)] {
        assert_eq!(rig.fail(TRANSIENT), next);
        let _ = rig.feed(Input::Timer);
    }
}

#[test]
fn a_failure_after_a_success_is_a_give_up() {
    for (kind, ending) in [
        (Kind::Transient, gave_up(Reason::BodyNotReplayable)),
        (Kind::Permanent, gave_up(Reason::Permanent)),
        (Kind::ControlFlow, Action::Finish(Ending::Interrupted)),
    ] {
        let mut rig = Rig::plain().begin(Start::default());
        let _ = rig.feed(Input::Succeeded(1));
        assert_eq!(rig.feed(Input::FailedLate(Failure::new(kind))), ending);
    }
}

#[test]
fn control_flow_passes_with_no_event_or_count() {
    let mut rig = Rig::plain().begin(Start::default());
    assert_eq!(rig.fail(Failure::new(Kind::ControlFlow)), Action::Finish(Ending::Interrupted));
    assert_eq!((rig.events.len(), rig.count(Count::GiveUps(Reason::Permanent))), (0, 0));
}

#[test]
fn a_cancelled_retry_costs_the_budget_and_a_later_cancel_changes_nothing() {
    let mut rig =
        Rig { budget: Some(BudgetState::default()), ..Rig::plain() }.begin(Start::default());
    let _ = (rig.fail(TRANSIENT), rig.feed(Input::Timer));
    assert_eq!([(); 2].map(|()| rig.feed(Input::Cancel)), [Action::Finish(Ending::Interrupted); 2]);
    assert_eq!(rig.budget.unwrap().level(), 49.0);

    let _ = (rig.start(Start::default()), rig.feed(Input::Succeeded(1)));
    assert_eq!(rig.feed(Input::Cancel), Action::Finish(Ending::Success(1)));
}

#[test]
fn each_change_of_a_breaker_is_logged_once_and_its_refusals_not_at_all() {
    let mut rig = Rig { breaker: breaker(1), ..Rig::plain() }.begin(Start::default());
    let _ = rig.fail(TRANSIENT);
    assert_eq!(rig.start(Start::default()), gave_up(Reason::CircuitOpen));
    rig.host.now += rig.call.info().retry_after.unwrap();
    let _ = (rig.start(Start::default()), rig.feed(Input::Succeeded(1)));
    let (changed, refused) =
        (|to| (Event::Breaker(to), Level::Warning), Event::GiveUp(Reason::CircuitOpen));
    let (opened, rest) = rig.events.split_at(3);
    assert_eq!(
        opened,
        [changed(Circuit::Open), (refused, Level::Warning), (refused, Level::Silent)]
    );
    assert_eq!(rest, [changed(Circuit::HalfOpen), changed(Circuit::Closed)]);
    assert_eq!(rig.count(Count::GiveUps(Reason::CircuitOpen)), 2);
}

#[test]
fn every_count_has_a_place_of_its_own() {
    use Count::*;
    let counts = [Calls, Retries, Hedges, HedgesWon, HedgesHeld, Queued]
        .into_iter()
        .chain(Reason::ALL.map(GiveUps));
    assert!(counts.map(Count::index).eq(0..Count::LEN));
}

#[test]
fn a_success_through_a_full_budget_and_a_free_slot_reads_no_clock() {
    let (budget, bulkhead) = (Some(BudgetState::default()), BulkheadState::new(1.into()).ok());
    let mut rig = Rig { budget, bulkhead, ..Rig::plain() }.begin(Start::default());
    assert_eq!(rig.feed(Input::Succeeded(1)), Action::Finish(Ending::Success(1)));
    assert_eq!((rig.host.asked, rig.in_flight()), (0, 0));
}

#[test]
fn a_predicate_is_not_asked_what_it_cannot_change() {
    let predicate = |request| Start { on: On::Predicate, request, ..Start::default() };
    assert_eq!(
        Rig::plain().begin(predicate(None)).fail(Failure::new(Kind::Pending)),
        Action::Sleep(ms(500))
    );
    let mut rig = Rig::plain().begin(predicate(Some(Request::GET)));
    let _ = rig.fail(Failure::new(Kind::Permanent));
    assert_eq!(rig.feed(Input::BodyRead(None)), gave_up(Reason::Permanent));
}

#[test]
fn a_permanent_failure_is_logged_only_after_a_retry() {
    for (failures, level) in [(0, Level::Silent), (1, Level::Warning)] {
        let mut rig = Rig::plain().begin(Start::default());
        (0..failures).for_each(|_| _ = (rig.fail(TRANSIENT), rig.feed(Input::Timer)));
        let _ = rig.fail(Failure::new(Kind::Permanent));
        assert_eq!(rig.events.pop(), Some((Event::GiveUp(Reason::Permanent), level)));
    }
}

#[test]
fn a_breaker_alone_is_told_the_time() {
    let mut rig = Rig { breaker: breaker(1), ..Rig::plain() };
    rig.host.now = ms(3_600_000);
    assert_eq!(rig.begin(Start::default()).fail(TRANSIENT), gave_up(Reason::CircuitOpen));
}
