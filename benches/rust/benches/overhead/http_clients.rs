//! The adapters, over a stub that answers from memory.

use std::convert::Infallible;
use std::future::ready;
use std::hint::black_box;
use std::time::Duration;

use relance::{Budget, HttpRetry, Policy};
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use tower::{Layer, ServiceExt, service_fn};

use crate::harness::{Harness, finish};

const URL: &str = "http://healthy.test/users?page=2";

fn answer(path: &str) -> http::Response<String> {
    let status = if path == "/down" { 503 } else { 200 };
    http::Response::builder().status(status).body(String::new()).unwrap()
}

struct Stub;

#[async_trait::async_trait]
impl Middleware for Stub {
    async fn handle(
        &self,
        request: reqwest::Request,
        _: &mut http::Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        Ok(answer(request.url().path()).into())
    }
}

/// Options whose budget has seen this many origins fail.
fn degraded(origins: usize) -> HttpRetry {
    let budget = Budget::default();
    let retry =
        HttpRetry::new(Policy::builder().attempts(2).budget(budget.clone()).build().unwrap());
    let client = ClientBuilder::new(reqwest::Client::new()).with(retry.clone()).with(Stub).build();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        for origin in 0..origins {
            client.get(format!("http://host-{origin}.test/down")).send().await.unwrap();
        }
    });
    assert_eq!(budget.is_full(), origins == 0);
    retry
}

pub fn table(harness: &mut Harness) -> String {
    let reqwest = || ClientBuilder::new(reqwest::Client::new());
    let stub = service_fn(|request: http::Request<String>| {
        ready(Ok::<_, Infallible>(answer(request.uri().path())))
    });
    let request = || http::Request::get(URL).body(String::new()).unwrap();
    let client = reqwest().with(Stub).build();
    let bare_reqwest = harness.time("reqwest-bare", || finish(client.get(URL).send()).unwrap());
    let bare_tower = harness.time("tower-bare", || finish(stub.oneshot(request())).unwrap());

    let mut table = String::from("| Rust, HTTP success | reqwest | tower |\n|---|--:|--:|\n");
    table += &format!("| The bare call | {bare_reqwest:.0} ns | {bare_tower:.0} ns |\n");
    for origins in [0, 1, 100_000] {
        let retry = degraded(origins);
        let (service, client) = (retry.layer(stub), reqwest().with(retry).with(Stub).build());
        let get = || finish(client.get(URL).send()).unwrap();
        let reqwest = harness.time(&format!("reqwest-{origins}"), get) - bare_reqwest;
        let get = || finish(service.clone().oneshot(request())).unwrap();
        let tower = harness.time(&format!("tower-{origins}"), get) - bare_tower;
        table += &format!(
            "| Overhead, failing origins: {origins} | {reqwest:.0} ns | {tower:.0} ns |\n"
        );
    }

    let (retry, post) = (degraded(0), || http::Request::post(URL).body(String::new()).unwrap());
    let (service, client) = (retry.layer(stub), reqwest().with(retry).with(Stub).build());
    let reqwest = harness.time("reqwest-post", || finish(client.post(URL).send()).unwrap());
    let tower = harness.time("tower-post", || finish(service.clone().oneshot(post())).unwrap());
    let (reqwest, tower) = (reqwest - bare_reqwest, tower - bare_tower);
    table += &format!("| Overhead of a POST | {reqwest:.0} ns | {tower:.0} ns |\n");

    table += "\n| Rust, reading `Retry-After` | Time |\n|---|--:|\n";
    let junk = "9,x".repeat(341);
    let date = "Sun, 06 Nov 2044 08:49:37 GMT";
    for (name, value) in [("Seconds", "120"), ("A date", date), ("1 KiB of junk", &junk)] {
        let header = |name| (name == "retry-after").then_some(black_box(value));
        let time = harness
            .time(&format!("hint-{}", value.len()), || relance::http::hint(header, Duration::ZERO));
        table += &format!("| {name} | {time:.0} ns |\n");
    }
    table
}
