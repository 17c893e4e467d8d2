//! Takes the facts that `js/errors/` reads off a failed attempt, and leaves the core's verdict.
//!
//! The numbers of classes, vendors and operations are their places in the core's lists.

use relance::machine::{Class, Classification, Facts, Failure, Operation, Request, Vendor};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::host::{duration, header, text};
use crate::settings::STATUSES;
use crate::slots::Slot;

static FACTS: Slot<Facts> = Slot::empty();
/// The last verdict, to which no rule has been applied.
pub static VERDICT: Slot<Failure> = Slot::empty();

/// The one text on offer: a code, or the start of a message or a statement.
fn word() -> Option<&'static str> {
    text("", 128)
}

/// The request whose `:method` and headers are on offer.
pub fn offered_request(replayable: bool, redirected: bool) -> Request {
    let method = header(":method").unwrap_or_default();
    Request { replayable, redirected, ..Request::read(method, header) }
}

/// Begins the facts about what a function threw.
#[wasm_bindgen]
pub fn thrown() {
    FACTS.put(Facts::new());
}

/// Begins the facts about a request that our `fetch` sent, which is on offer.
#[wasm_bindgen]
pub fn sent(replayable: bool, redirected: bool) {
    FACTS.put(Facts::sending(offered_request(replayable, redirected)));
}

#[wasm_bindgen]
pub fn link(class: usize) {
    FACTS.with(|facts| facts.link(Class::ALL.get(class).copied().unwrap_or_default()));
}

#[wasm_bindgen]
pub fn code(vendor: usize) {
    if let (Some(&vendor), Some(code)) = (Vendor::ALL.get(vendor), word()) {
        FACTS.with(|facts| facts.code(vendor, code));
    }
}

#[wasm_bindgen]
pub fn number(vendor: usize, code: u32) {
    if let Some(&vendor) = Vendor::ALL.get(vendor) {
        FACTS.with(|facts| facts.number(vendor, code));
    }
}

#[wasm_bindgen]
pub fn operation(kind: usize) {
    if let (Some(&kind), Some(text)) = (Operation::ALL.get(kind), word()) {
        FACTS.with(|facts| facts.operation(kind, text));
    }
}

/// An error shows the request that is on offer.
#[wasm_bindgen]
pub fn shown(redirected: bool) {
    let request = offered_request(true, redirected);
    FACTS.with(|facts| facts.request(request));
}

/// The response's headers, if it has any, are on offer.
#[wasm_bindgen]
pub fn response(status: f64, has_headers: bool, wall_clock: f64) {
    let header = |name| if has_headers { header(name) } else { None };
    let statuses = STATUSES.with(|statuses| *statuses);
    FACTS.with(|facts| facts.response(status as u16, header, &statuses, duration(wall_clock)));
}

/// The error asks to wait this long.
#[wasm_bindgen]
pub fn wait(millis: f64) {
    FACTS.with(|facts| facts.hint(duration(millis)));
}

#[wasm_bindgen]
pub fn pushback() {
    if let Some(value) = word() {
        FACTS.with(|facts| facts.pushback(value));
    }
}

/// Ends the facts. The response's body, if an error shows it, is on offer.
#[wasm_bindgen]
pub fn verdict(attempt: u32, idempotent: bool) {
    let failure = FACTS.with(|facts| facts.verdict(attempt, idempotent));
    let body = if failure.wants_body() { header(":body") } else { None };
    VERDICT.put(body.map_or(failure, |body| failure.with_body(body.as_bytes())));
}

/// Amends the verdict with the answer of the user's `classify`.
#[wasm_bindgen]
pub fn classify(is_transient: bool, hint: f64) {
    let answer = match is_transient {
        true if hint.is_nan() => Classification::Transient,
        true => Classification::RetryAfter(duration(hint)),
        false => Classification::Permanent,
    };
    VERDICT.with(|failure| *failure = failure.classified(Some(answer)));
}
