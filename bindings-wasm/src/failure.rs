//! Turns the facts about an attempt into the failure in hand, which `call` then decides on.

use relance::Reason;
use relance::http::{
    ERROR_BODY_LIMIT, FIRST_ERROR_STATUS, Fault, HEADER_LIMIT, IDEMPOTENCY_KEY, Request,
};
use relance::machine::{Failure, Kind, Rule};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::host::{Text, duration, optional_duration};
use crate::settings::STATUSES;
use crate::slots::Slot;

static REQUEST: Slot<Request> = Slot::empty();
pub static FAILURE: Slot<Failure> = Slot::empty();

/// Describes the request. Its `:method` and its headers are on offer.
#[wasm_bindgen]
pub fn request(idempotent: bool, replayable: bool, redirected: bool) {
    let ask = Text::<64>::ask;
    let idempotent = idempotent
        || ask(":method").is_none_or(|it| Request::new(it, ask(IDEMPOTENCY_KEY)).idempotent);
    REQUEST.put(Request { idempotent, replayable, redirected });
}

/// The request got an error status. The response's headers are on offer.
#[wasm_bindgen]
pub fn answered(status: u16, wall_clock: f64) {
    let (request, statuses) = (REQUEST.with(|it| *it), STATUSES.with(|it| *it));
    let header = Text::<HEADER_LIMIT>::ask;
    let failure = request.answered(status, header, &statuses, duration(wall_clock));
    FAILURE.put(failure.unwrap_or(Failure::new(Kind::Unknown)));
}

/// The request, or the function, failed with a `Fault` of `js/errors/faults.ts`.
#[wasm_bindgen]
pub fn failed(fault: u32, hint: f64) {
    let failed = |fault| REQUEST.with(|request| request.failed(fault));
    let failure = match fault {
        0 => failed(Fault::Unknown),
        1 => failed(Fault::NotSent),
        2 => failed(Fault::Interrupted),
        3 => failed(Fault::Permanent),
        _ => Failure { kind: Kind::Pending, ..failed(Fault::Interrupted) },
    };
    FAILURE.put(Failure { hint: optional_duration(hint), ..failure });
}

/// Applies a `Rule` of `js/errors/faults.ts`, and tells whether a retry is still possible. `inner` is the
/// index of the reason for which an inner policy gave up, or -1.
#[wasm_bindgen]
pub fn judge(rule: u32, inner: i32) -> bool {
    let rule = match rule {
        0 => Rule::Default,
        1 => Rule::Transient,
        answer => Rule::Custom(answer == 2),
    };
    FAILURE.with(|failure| {
        let inner = Reason::ALL.get(inner as usize);
        *failure = inner.map_or(*failure, |&reason| failure.given_up_inside(reason)).under(rule);
        failure.stop_reason().is_none()
    })
}

#[wasm_bindgen(js_name = firstErrorStatus)]
pub fn first_error_status() -> u16 {
    FIRST_ERROR_STATUS
}

#[wasm_bindgen(js_name = errorBodyLimit)]
pub fn error_body_limit() -> usize {
    ERROR_BODY_LIMIT
}
