//! Validation. An export that refuses a setting says the pieces of its message and returns false.

use relance::http::{CREDENTIAL_HEADERS, Statuses};
use relance::machine::{
    BreakerSettings, BreakerState, BudgetState, BulkheadState, Draft, HedgeState, HedgeTable,
    Naming, RateLimitSettings, RateLimitState, Setting, Settings, Value, unknown_setting,
};
use relance::{Reason, SettingError};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::host::{self, say, text};
use crate::slots::{BREAKER, BUDGET, BULKHEAD, Budget, HEDGE, RATE_LIMIT, Slot};

static DRAFT: Slot<Draft> = Slot::empty();
static BREAKER_DRAFT: Slot<BreakerSettings> = Slot::empty();
static RATE_LIMIT_DRAFT: Slot<RateLimitSettings> = Slot::empty();
pub static SETTINGS: Slot<Settings> = Slot::empty();
pub static STATUSES: Slot<Statuses> = Slot::empty();

/// Longer than any word that a setting takes, or any option's name.
const WORD_LIMIT: usize = 64;

#[inline(always)]
fn accepted(result: Result<(), SettingError>) -> bool {
    result.inspect_err(explain).is_ok()
}

#[cold]
fn explain(error: &SettingError) {
    let (before, after) = error.message(Naming::Document);
    before.iter().chain(&after).for_each(|piece| say(piece));
}

/// Says the names in a `List` of `js/engine/core.ts`.
#[wasm_bindgen]
pub fn names(list: u32) {
    let settings: &[Setting] = match list {
        0 => &Setting::POLICY,
        1 => &Setting::BREAKER,
        2 => return Reason::ALL.iter().for_each(|reason| say(reason.as_str())),
        3 => &Setting::RATE_LIMIT,
        _ => return CREDENTIAL_HEADERS.iter().for_each(|name| say(name)),
    };
    settings.iter().for_each(|setting| say(setting.name(Naming::Document)));
}

/// Says the message for the unknown `name`, given the `valid` ones with spaces between them.
#[wasm_bindgen]
pub fn unknown() {
    if let (Some(name), Some(valid)) = (text("name", WORD_LIMIT), text("valid", 512)) {
        let valid = valid.split_ascii_whitespace();
        unknown_setting(name, valid).iter().for_each(|piece| say(piece));
    }
}

/// Starts a policy's settings from the defaults.
#[wasm_bindgen]
pub fn draft(polls: bool) {
    DRAFT.put(Settings::DEFAULT.polling(polls).draft());
    STATUSES.put(Statuses::DEFAULT);
}

/// Sets a setting, by its index in `names(0)`, to the offered text, or else to `number`.
#[wasm_bindgen]
pub fn set(index: usize, number: f64, is_text: bool) -> bool {
    let Some(&setting) = Setting::POLICY.get(index) else { return false };
    let word = if is_text { text("", WORD_LIMIT) } else { None };
    let value = word.map_or(Value::Number(number), Value::Text);
    accepted(DRAFT.with(|draft| draft.set(setting, value)))
}

/// Replaces the retried statuses by the offered items.
#[wasm_bindgen]
pub fn statuses(count: u32) -> bool {
    let listed = (0..count).map(|index| Value::Number(host::item(index)));
    accepted(Statuses::new(listed).map(|statuses| STATUSES.put(statuses)))
}

/// Puts the draft in force. Gives 0 if it is refused, 1 without a time limit, and 2 with one.
#[wasm_bindgen]
pub fn finish() -> u32 {
    let finished = DRAFT.with(|draft| draft.finish());
    if !accepted(finished.map(|settings| SETTINGS.put(settings))) {
        return 0;
    }
    1 + u32::from(SETTINGS.with(|settings| settings.has_time_limit()))
}

/// A setting in the portable document: a number, or NaN if it is absent or is said as a word.
#[wasm_bindgen]
pub fn stored(index: usize) -> f64 {
    match Setting::POLICY.get(index).and_then(|&setting| SETTINGS.with(|it| it.stored(setting))) {
        Some(Value::Number(number)) => return number,
        Some(Value::Text(word)) => say(word),
        _ => {}
    }
    f64::NAN
}

#[wasm_bindgen(js_name = draftBreaker)]
pub fn draft_breaker() {
    BREAKER_DRAFT.put(BreakerSettings::DEFAULT);
}

/// Sets a setting by its index in `names(1)`.
#[wasm_bindgen(js_name = setBreaker)]
pub fn set_breaker(index: usize, number: f64) -> bool {
    let Some(&setting) = Setting::BREAKER.get(index) else { return false };
    accepted(BREAKER_DRAFT.with(|draft| draft.set(setting, Value::Number(number))))
}

#[wasm_bindgen(js_name = newBreaker)]
pub fn new_breaker() -> bool {
    let breaker = BREAKER_DRAFT.with(|draft| BreakerState::new(*draft, host::seed() as u64));
    accepted(breaker.map(|breaker| BREAKER.put(breaker)))
}

#[wasm_bindgen(js_name = newBudget)]
pub fn new_budget(is_default: bool, capacity: f64) -> bool {
    let full = match is_default {
        true => Ok(BudgetState::default()),
        false => BudgetState::new(Value::Number(capacity)),
    };
    accepted(full.map(|full| BUDGET.put(Budget { full, plain: full })))
}

#[wasm_bindgen(js_name = newBulkhead)]
pub fn new_bulkhead(limit: f64, queue: f64) -> bool {
    let bulkhead = BulkheadState::new(Value::Number(limit));
    accepted(bulkhead.and_then(|it| it.with_queue(Value::Number(queue))).map(|it| BULKHEAD.put(it)))
}

#[wasm_bindgen(js_name = newHedge)]
pub fn new_hedge(is_learnt: bool, after: f64) -> bool {
    let fresh = HedgeState::new((!is_learnt).then_some(Value::Number(after)));
    accepted(fresh.map(|fresh| HEDGE.put(HedgeTable::new(fresh))))
}

#[wasm_bindgen(js_name = draftRateLimit)]
pub fn draft_rate_limit(is_weighted: bool) {
    let mut draft = RateLimitSettings::DEFAULT;
    draft.is_weighted = is_weighted;
    RATE_LIMIT_DRAFT.put(draft);
}

/// Sets a setting by its index in `names(3)`.
#[wasm_bindgen(js_name = setRateLimit)]
pub fn set_rate_limit(index: usize, number: f64) -> bool {
    let Some(&setting) = Setting::RATE_LIMIT.get(index) else { return false };
    accepted(RATE_LIMIT_DRAFT.with(|draft| draft.set(setting, Value::Number(number))))
}

#[wasm_bindgen(js_name = newRateLimit)]
pub fn new_rate_limit() -> bool {
    accepted(RateLimitState::new(*RATE_LIMIT_DRAFT.get()).map(|limit| RATE_LIMIT.put(limit)))
}

#[wasm_bindgen(js_name = isCost)]
pub fn is_cost(cost: f64) -> bool {
    accepted(RateLimitState::cost(Value::Number(cost)).map(drop))
}

#[wasm_bindgen(js_name = areFewLimits)]
pub fn are_few_limits(count: usize) -> bool {
    accepted(RateLimitState::count(count))
}
