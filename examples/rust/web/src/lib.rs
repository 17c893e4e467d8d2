//! A Rust program that retries the page's `fetch`, on the browser's clock and timers.

#![cfg(target_family = "wasm")]

use std::time::Duration;

use js_sys::Promise;
use relance::{Breaker, Hedge, Policy, RateLimit};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    fn fetch(url: &str) -> Promise;

    type Response;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Response) -> u16;
}

async fn get(url: &str) -> Result<u16, String> {
    let response = JsFuture::from(fetch(url)).await.map_err(|error| format!("{error:?}"))?;
    match response.unchecked_into::<Response>().status() {
        200 => Ok(200),
        status => Err(format!("status {status}")),
    }
}

/// Gets `url`, and says how that went.
#[wasm_bindgen]
pub async fn load(url: &str, attempt_timeout_ms: u32) -> Result<String, JsError> {
    let breaker = Breaker::builder().build()?;
    let policy = Policy::builder()
        .min_delay(Duration::from_millis(50))
        .delay(Duration::from_millis(100))
        .attempt_timeout(Duration::from_millis(attempt_timeout_ms.into()))
        .breaker(breaker.clone())
        .build()?;
    let status = policy.retry(|| get(url)).await?;
    let (retries, circuit) = (policy.stats().retries, breaker.state().as_str());
    Ok(format!("status {status} after {retries} retries, breaker {circuit}"))
}

/// Gets `url` three times in turn, copying a request that is slow, and says how that went.
#[wasm_bindgen]
pub async fn race(url: &str) -> Result<String, JsError> {
    let policy = Policy::builder()
        .hedge(Hedge::after(Duration::from_millis(500))?)
        .rate_limit(RateLimit::new(5, Duration::from_secs(1))?)
        .build()?;
    for _ in 0..3 {
        policy.retry(|| get(url)).await?;
    }
    let stats = policy.stats();
    Ok(format!("{} hedge won, waited for a turn: {}", stats.hedges_won, !stats.queued.is_zero()))
}
