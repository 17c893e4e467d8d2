//! The call that is in its slot. JavaScript's enums are generated from those here.

use core::mem::transmute;
use core::time::Duration;

use relance::Reason;
use relance::machine::{
    self, Call, Count, Ending, Event, HedgeState, Host, Kind, On, Report, Rule, Settings, Start,
    Tie,
};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::errors::VERDICT;
use crate::guards::{Has, Reach};
use crate::host::{self, clock, duration, millis, optional_duration, optional_millis, say};
use crate::http::REQUEST;
use crate::settings::SETTINGS;
use crate::slots::{CALL, FIGURES, Slot};

static EVENT: Slot<Event> = Slot::empty();

/// A [`machine::Input`]. Its number, if it has one, is given beside it.
#[wasm_bindgen]
pub enum Input {
    Start,
    Next,
    Succeeded,
    /// With the failure in hand.
    Failed,
    Progressed,
    /// The number is 1 if the failure in hand replaces the call's.
    BodyRead,
    Predicate,
    Backoff,
    Timer,
    Woken,
    Cancel,
}

/// A [`machine::Action`]. Its numbers are left in the figures.
#[wasm_bindgen]
pub enum Action {
    Send,
    Await,
    Abort,
    ReadBody,
    AskPredicate,
    AskBackoff,
    Emit,
    Sleep,
    Park,
    Succeed,
    GiveUp,
    Interrupt,
}

/// A place in the figures. One that is absent is NaN.
#[wasm_bindgen]
pub enum Figure {
    Attempt,
    /// An attempt's time limit, or how long to read, sleep or park, or an event's delay.
    Time,
    HedgeAfter,
    Attempts,
    Waited,
    RetryAfter,
    Queued,
    Rate,
}

/// What the user gave.
#[wasm_bindgen]
pub enum Given {
    Transient = 1,
    Predicate = 2,
    Idempotent = 4,
    Backoff = 8,
    Hooks = 16,
    /// The request in hand.
    Request = 32,
}

/// A [`Tie`].
#[wasm_bindgen(js_name = Tie)]
pub enum Tied {
    Carried,
    Returned,
    Behind,
    Handled,
}

struct JavaScript(Reach);

impl Host for JavaScript {
    fn now(&mut self) -> Duration {
        clock()
    }

    fn seed(&mut self) -> u64 {
        host::seed() as u64
    }

    fn count(&mut self, count: Count, amount: u64) {
        host::count(count.index(), amount as f64);
    }

    fn hedge<R>(&mut self, update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        self.0.hedge(update)
    }
}

fn note(figure: Figure, value: f64) {
    FIGURES.with(|figures| figures[figure as usize] = value);
}

#[wasm_bindgen]
pub fn begin(given: u32) {
    let has = |flag: Given| given & flag as u32 != 0;
    let on = match (has(Given::Transient), has(Given::Predicate)) {
        (true, _) => On::Transient,
        (_, true) => On::Predicate,
        _ => On::Default,
    };
    CALL.put(Call::new(Start {
        on,
        request: has(Given::Request).then(|| REQUEST.with(|request| *request)),
        idempotent: has(Given::Idempotent),
        has_backoff: has(Given::Backoff),
        has_hooks: has(Given::Hooks),
        time_left: None,
    }));
}

/// Says when the attempt around the call runs out of time, if it does.
#[wasm_bindgen]
pub fn inherit(ends_at: f64) {
    CALL.with(|call| call.inherit(optional_duration(ends_at)));
}

/// Takes an [`Input`], and gives an [`Action`]. A negative `key` means the budget's plain level.
#[wasm_bindgen]
pub fn step(input: u8, number: f64, has: u32, key: f64, most_attempts: u32) -> u8 {
    let failure = || VERDICT.with(|failure| *failure);
    // SAFETY: JavaScript passes a member of the generated enum.
    let input = match unsafe { transmute::<u8, Input>(input) } {
        Input::Start => machine::Input::Start,
        Input::Next => machine::Input::Next,
        Input::Succeeded => machine::Input::Succeeded(number as u32),
        Input::Failed => machine::Input::Failed(number as u32, failure()),
        Input::Progressed => machine::Input::Progressed,
        Input::BodyRead => machine::Input::BodyRead((number > 0.0).then(failure)),
        Input::Predicate => machine::Input::Predicate(number > 0.0),
        Input::Backoff => machine::Input::Backoff(duration(number)),
        Input::Timer => machine::Input::Timer,
        Input::Woken => machine::Input::Woken,
        Input::Cancel => machine::Input::Cancel,
    };
    let settings = if most_attempts > 0 { capped(most_attempts) } else { SETTINGS.get() };
    let mut guards = Reach { has, key: (key >= 0.0).then_some(key as u64) };
    let mut host = JavaScript(guards);
    let action = CALL.with(|call| call.step(input, settings, &mut guards, &mut host));
    if matches!(action, machine::Action::Emit(Event::Retry(_) | Event::Queued(_), _))
        && !guards.has(Has::Listener)
    {
        // With a loop, every step would pay for all that the compiler hoists out of it.
        return step(Input::Next as u8, number, has, key, most_attempts);
    }
    let (action, attempt, time) = flatten(action);
    note(Figure::Attempt, attempt.into());
    note(Figure::Time, optional_millis(time));
    action as u8
}

#[inline(never)]
fn capped(most_attempts: u32) -> &'static Settings {
    static CAPPED: Slot<Settings> = Slot::empty();
    CAPPED.put(SETTINGS.get().capped(most_attempts));
    CAPPED.get()
}

fn flatten(action: machine::Action) -> (Action, u32, Option<Duration>) {
    match action {
        machine::Action::Send { attempt, timeout, hedge_after } => {
            note(Figure::HedgeAfter, optional_millis(hedge_after));
            (Action::Send, attempt, timeout)
        }
        machine::Action::Await => (Action::Await, 0, None),
        machine::Action::Abort(attempt) => (Action::Abort, attempt, None),
        machine::Action::ReadBody { within } => (Action::ReadBody, 0, within),
        machine::Action::AskPredicate => (Action::AskPredicate, 0, None),
        machine::Action::AskBackoff(attempt) => (Action::AskBackoff, attempt, None),
        machine::Action::Emit(event, _) => {
            EVENT.put(event);
            let time = match event {
                Event::Retry(time) | Event::Queued(time) => Some(time),
                _ => None,
            };
            (Action::Emit, 0, time)
        }
        machine::Action::Sleep(time) => {
            note(Figure::RetryAfter, optional_millis(CALL.with(|call| call.failure().hint)));
            (Action::Sleep, 0, Some(time))
        }
        machine::Action::Park(time) => (Action::Park, 0, time),
        machine::Action::Finish(Ending::Success(attempt)) => (Action::Succeed, attempt, None),
        machine::Action::Finish(Ending::GaveUp(_)) => (Action::GiveUp, 0, None),
        machine::Action::Finish(Ending::Interrupted) => (Action::Interrupt, 0, None),
    }
}

/// Says the name of the event that was just emitted, and the breaker's state if that is the news.
#[wasm_bindgen]
pub fn event() {
    EVENT.with(|event| {
        say(event.as_str());
        if let Event::Breaker(circuit) = event {
            say(circuit.as_str());
        }
    });
}

/// Leaves how the call has gone in the figures, and says why it gave up, if it has.
#[wasm_bindgen]
pub fn info() {
    let (info, reason) = CALL.with(|call| (call.info(), call.reason()));
    note(Figure::Attempts, info.attempts.into());
    note(Figure::Waited, millis(info.waited));
    note(Figure::RetryAfter, optional_millis(info.retry_after));
    note(Figure::Queued, millis(info.queued));
    note(Figure::Rate, host::optional(info.rate));
    reason.inspect(|reason| say(reason.as_str()));
}

/// Whether the failure in hand is known to pass, and is safe to repeat.
#[wasm_bindgen(js_name = isTransient)]
pub fn is_transient() -> bool {
    VERDICT.with(|failure| failure.under(Rule::Transient).stop_reason().is_none())
}

#[wasm_bindgen(js_name = onlyRelays)]
pub fn only_relays() -> bool {
    CALL.with(|call| call.only_relays())
}

/// Emits what the attempt around the call should hear, as the last arguments of [`note_inner`].
/// With `is_cut` it is about the request in hand, whose answer was not read to its end.
#[wasm_bindgen]
pub fn report(is_cut: bool) {
    let report = match is_cut {
        true => REQUEST.with(|request| !request.is_idempotent()).then_some(Report::MAY_BE_APPLIED),
        false => CALL.with(|call| call.report()),
    };
    if let Some(Report { reason, kind, hint, inherited }) = report {
        [reason as u8, kind as u8, inherited.into()].iter().for_each(|&it| host::emit(it.into()));
        host::emit(optional_millis(hint));
    }
}

#[wasm_bindgen(js_name = noteInner)]
pub fn note_inner(tie: u8, reason: u8, kind: u8, inherited: bool, hint: f64) {
    let tie = [Tie::Carried, Tie::Returned, Tie::Behind, Tie::Handled][usize::from(tie)];
    // SAFETY: `report` emitted both.
    let (reason, kind) = unsafe { (transmute::<u8, Reason>(reason), transmute::<u8, Kind>(kind)) };
    let report = Report { reason, kind, hint: optional_duration(hint), inherited };
    CALL.with(|call| call.note_inner(report, tie));
}

/// Emits the delays of a call whose attempts all fail at once, and asks for the items of a backoff
/// function. An item that is no number ends the list.
#[wasm_bindgen]
pub fn schedule(has_backoff: bool) {
    // The backoff function may put other settings in force.
    let settings = *SETTINGS.get();
    let seed = settings.seed().unwrap_or_else(|| host::seed() as u64);
    let backoff = |attempt| match has_backoff {
        true => optional_duration(host::item(attempt)).map(Some),
        false => Some(None),
    };
    machine::schedule_with(&settings, seed, backoff).for_each(|delay| host::emit(millis(delay)));
}
