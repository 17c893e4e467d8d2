//! The module behind `relance/redis`: one guard's member of a fleet. `js/redis/member.ts` is the
//! other side.
//!
//! It is apart from the main module, so that only those who use a store load it. Both link the same
//! build of the core, so JavaScript can lend it a guard's state as bytes.

#![cfg(target_arch = "wasm32")]
#![no_std]

#[expect(dead_code, reason = "the main module uses the rest")]
#[path = "../../src/bare.rs"]
mod bare;
#[expect(dead_code, reason = "the main module uses the rest")]
#[path = "../../src/host.rs"]
mod host;

use core::time::Duration;

use bare::Slot;
use host::{duration, emit, item, millis, say};
use relance::fleet::{
    Member, NameError, Opening, Outage, PREFIX, Quota, REPLY, Role, Step, check_name,
};
use relance::machine::{BreakerState, RateLimitState};
use wasm_bindgen::prelude::wasm_bindgen;

enum Kind {
    Breaker(Member<Opening>),
    RateLimit(Member<Quota>),
}

static MEMBER: Slot<Kind> = Slot::empty();
static BREAKER: Slot<BreakerState> = Slot::empty();
static RATE_LIMIT: Slot<RateLimitState> = Slot::empty();
static OUTAGE: Slot<Outage> = Slot::new(Outage(0));

macro_rules! with_member {
    (|$member:ident, $guard:ident| $body:expr) => {
        MEMBER.with(|kind| match kind {
            Kind::Breaker($member) => BREAKER.with(|$guard| $body),
            Kind::RateLimit($member) => RATE_LIMIT.with(|$guard| $body),
        })
    };
}

#[wasm_bindgen(js_name = Step)]
pub enum Name {
    Send,
    Wait,
    Log,
}

/// Whether the offered character codes are a good name. If not, it says why.
#[wasm_bindgen(js_name = isName)]
pub fn is_name(length: usize) -> bool {
    let name: [u8; 256] = core::array::from_fn(|index| item(index as u32) as u8);
    let is_good = name.get(..length).is_some_and(|name| check_name(name).is_ok());
    if !is_good {
        say(NameError::MESSAGE);
    }
    is_good
}

/// Says where a guard's state goes, its size, and what its key starts and ends with.
#[wasm_bindgen]
pub fn describe(is_breaker: bool) {
    let (start, size) = if is_breaker { BREAKER.span() } else { RATE_LIMIT.span() };
    emit(start as f64);
    emit(size as f64);
    say(PREFIX);
    say(if is_breaker { Opening::SUFFIX } else { Quota::SUFFIX });
}

#[wasm_bindgen]
pub fn join(is_breaker: bool, seed: f64, now: f64) {
    let (seed, now): (u64, Duration) = (seed as u64, duration(now));
    MEMBER.put(match is_breaker {
        true => Kind::Breaker(BREAKER.with(|guard| Member::new(guard, seed, now))),
        false => Kind::RateLimit(RATE_LIMIT.with(|guard| Member::new(guard, seed, now))),
    });
}

/// Says what goes with the step: a time, a message, or a method, its script and its arguments.
#[wasm_bindgen]
pub fn poll(now: f64) -> Name {
    let now = duration(now);
    match OUTAGE.with(|outage| with_member!(|member, guard| member.poll(guard, outage, now))) {
        Step::Send(command) => {
            let (method, script) = command.script();
            say(method);
            say(script);
            command.arguments.into_iter().for_each(|number| emit(number));
            Name::Send
        }
        Step::Wait(wait) => {
            emit(millis(wait));
            Name::Wait
        }
        Step::Log(notice) => {
            say(notice.message());
            Name::Log
        }
    }
}

/// The reply is the offered numbers.
#[wasm_bindgen]
pub fn hear(length: usize, now: f64) {
    let numbers: [f64; REPLY] = core::array::from_fn(|index| item(index as u32));
    let reply = numbers.get(..length).unwrap_or_default();
    with_member!(|member, guard| member.hear(guard, reply, duration(now)));
}

#[wasm_bindgen]
pub fn leave(now: f64) {
    OUTAGE.with(|outage| with_member!(|member, guard| member.leave(guard, outage, duration(now))));
}

/// Replaces the store's count of members that have lost it, and gives the old one.
#[wasm_bindgen(js_name = swapOutage)]
pub fn swap_outage(count: u32) -> u32 {
    OUTAGE.with(|outage| core::mem::replace(&mut outage.0, count))
}

/// Says the breaker's state.
#[wasm_bindgen]
pub fn circuit() {
    say(BREAKER.with(|breaker| breaker.circuit()).as_str());
}
