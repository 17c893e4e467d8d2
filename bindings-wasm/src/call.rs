//! The steps of the call that is in its slot.
//!
//! A step gives a wait, or NaN to make the attempt, or `-1 - index` of the reason to give up.

use core::mem;
use core::time::Duration;

use relance::Reason;
use relance::machine::{Admission, Attempts, Decision, Failure, Outcome, Permit};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::failure::FAILURE;
use crate::guards::GUARDS;
use crate::host::{self, clock, duration, millis, optional_duration, optional_millis};
use crate::settings::SETTINGS;
use crate::slots::{CALL, Call, Slot};

const SEND: f64 = f64::NAN;

static HINT: Slot<Option<Duration>> = Slot::empty();

fn give_up(reason: Reason) -> f64 {
    f64::from(-1 - reason as i32)
}

fn seed_or(fresh: f64) -> u64 {
    SETTINGS.with(|settings| settings.seed()).unwrap_or(fresh as u64)
}

/// Asks the breaker and the bulkhead for the first attempt.
#[wasm_bindgen]
pub fn first() -> f64 {
    match GUARDS.with(|guards| Permit::first(guards, clock)) {
        Ok(permit) => {
            CALL.put(Call { attempts: None, permit });
            SEND
        }
        Err(refusal) => {
            HINT.put(refusal.retry_after);
            give_up(refusal.reason)
        }
    }
}

/// Gives back what the attempt held. `ending` is an `Ending` of `js/call/ledger.ts`.
#[wasm_bindgen]
pub fn settle(ending: u32) {
    let outcome = match ending {
        0 => Outcome::Success,
        1 => FAILURE.with(|failure| failure.outcome()),
        2 => Outcome::Neutral,
        _ => Outcome::Cancelled,
    };
    HINT.put(None);
    let permit = CALL.with(|call| mem::replace(&mut call.permit, Permit::UNGUARDED));
    GUARDS.with(|guards| permit.settle(guards, outcome, clock));
}

/// Decides on the failure in hand. `started` and `seed` count at a call's first failure. A
/// `rehearsal` changes nothing: it tells whether the user's `backoff` function is needed at all.
#[wasm_bindgen]
pub fn decide(started: f64, seed: f64, now: f64, backoff: f64, rehearsal: bool) -> f64 {
    let failure = Failure { backoff: optional_duration(backoff), ..FAILURE.with(|it| *it) };
    HINT.put(failure.hint);
    let known = CALL.with(|call| call.attempts.clone());
    let mut attempts = known.unwrap_or_else(|| Attempts::new(duration(started), seed_or(seed)));
    let decision = SETTINGS.with(|settings| {
        GUARDS.with(|guards| attempts.decide(settings, guards, failure, duration(now)))
    });
    if !rehearsal {
        CALL.with(|call| call.attempts = Some(attempts));
    }
    match decision {
        Decision::Wait(wait) => millis(wait),
        Decision::GiveUp(reason) => give_up(reason),
    }
}

/// Asks, after a sleep, whether to make the retry.
#[wasm_bindgen]
pub fn admit(now: f64) -> f64 {
    CALL.with(|Call { attempts, permit }| {
        let Some(attempts) = attempts else { return SEND };
        HINT.put(attempts.retry_after());
        let now = duration(now);
        match SETTINGS.with(|settings| GUARDS.with(|it| attempts.admit(settings, it, now))) {
            Admission::Send(granted) => {
                *permit = granted;
                SEND
            }
            Admission::Wait(wait) => millis(wait),
            Admission::GiveUp(reason) => give_up(reason),
        }
    })
}

/// The hint that went with the last step.
#[wasm_bindgen]
pub fn hint() -> f64 {
    optional_millis(HINT.with(|hint| *hint))
}

/// How long `attempt` may run, if it starts `elapsed` into the call.
#[wasm_bindgen]
pub fn timeout(attempt: u32, elapsed: f64) -> f64 {
    optional_millis(SETTINGS.with(|settings| settings.timeout(attempt, duration(elapsed))))
}

/// Emits the delays of a call whose attempts all fail at once. `seed` serves if none is set.
#[wasm_bindgen]
pub fn schedule(seed: f64) {
    let delays = relance::machine::schedule(SETTINGS.with(|it| *it), seed_or(seed));
    delays.for_each(|delay| host::emit(millis(delay)));
}
