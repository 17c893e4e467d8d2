//! What only `fetch` asks of the core.

use relance::http::FIRST_ERROR_STATUS;
use relance::machine::{ERROR_BODY_LIMIT, ERROR_BODY_TIME, Kind, Request};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::errors::{VERDICT, offered_request};
use crate::guards::QUOTAS;
use crate::host::{duration, header, millis, text};
use crate::slots::{CALL, Slot};

pub static REQUEST: Slot<Request> = Slot::empty();

/// Takes the request that is on offer in hand, and tells whether it has an idempotency key.
#[wasm_bindgen]
pub fn describe(replayable: bool) -> bool {
    let request = offered_request(replayable, false);
    REQUEST.put(request);
    request.keyed
}

/// Takes the quota headers that are on offer.
#[wasm_bindgen]
pub fn quotas(wall_clock: f64) {
    QUOTAS.put(relance::http::quotas(header, duration(wall_clock)));
}

/// Whether the start of the body, which is on offer, changes the call's failure. That is then the
/// one in hand.
#[wasm_bindgen]
pub fn revise() -> bool {
    let failure = CALL.with(|call| call.failure());
    let body = failure.wants_body().then(|| text("", 4096)).flatten();
    body.map(|body| VERDICT.put(failure.with_body(body.as_bytes()))).is_some()
}

/// Whether the response that it gave up on is one that may pass, and so is for the fallback.
#[wasm_bindgen(js_name = isOutage)]
pub fn is_outage() -> bool {
    CALL.with(|call| call.report()).is_some_and(|report| report.kind != Kind::Permanent)
}

#[wasm_bindgen(js_name = firstErrorStatus)]
pub fn first_error_status() -> u16 {
    FIRST_ERROR_STATUS
}

#[wasm_bindgen(js_name = errorBodyLimit)]
pub fn error_body_limit() -> usize {
    ERROR_BODY_LIMIT
}

#[wasm_bindgen(js_name = errorBodyTime)]
pub fn error_body_time() -> f64 {
    millis(ERROR_BODY_TIME)
}
