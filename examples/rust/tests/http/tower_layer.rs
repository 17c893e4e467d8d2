use std::convert::Infallible;

use bytes::Bytes;
use http::Request;
use http_body_util::Empty;
use http_body_util::combinators::BoxBody;
use relance::HttpRetry;
use relance_examples::server;
use serde_json::json;
use tower::{Layer, ServiceBuilder, ServiceExt};

use crate::{arrivals, hyper_client, isolated, quick, serve};

fn get(url: &str) -> Request<Empty<Bytes>> {
    Request::get(url).body(Empty::new()).unwrap()
}

#[tokio::test]
async fn outage_drains_the_default_budget_of_its_origin_alone() {
    let dead = serve(json!([{ "status": 503 }]));
    let healthy = serve(json!([{ "status": 503, "times": 3 }, {}]));
    let service = HttpRetry::new(quick().build().unwrap()).layer(hyper_client());
    for _ in 0..100 {
        service.clone().oneshot(get(&dead.url)).await.unwrap();
    }
    assert!((150..250).contains(&arrivals(&dead)), "{} requests", arrivals(&dead));
    assert_eq!(service.oneshot(get(&healthy.url)).await.unwrap().status(), 200);
}

#[tokio::test]
async fn each_attempt_waits_until_the_service_is_ready() {
    let script = serve(json!([{ "status": 503 }, {}]));
    // This limit panics if it is called without a permit from `poll_ready`.
    let stack = ServiceBuilder::new().layer(isolated()).concurrency_limit(1);
    let response = stack.service(hyper_client()).oneshot(get(&script.url)).await.unwrap();
    assert_eq!(response.status(), 200);
}

#[tokio::test]
async fn string_body_is_resent_unchanged() {
    let script = serve(json!([{ "status": 503 }, {}]));
    let request = Request::put(&script.url).body(String::from("text")).unwrap();
    isolated().layer(hyper_client()).oneshot(request).await.unwrap();
    let requests = server().record(&script.id).unwrap().requests;
    assert!(requests.iter().map(|request| &request.body).eq(["text", "text"]));
}

#[tokio::test]
async fn empty_body_of_any_type_is_repeated() {
    let script = serve(json!([{ "status": 503 }, {}]));
    let request = get(&script.url).map(BoxBody::<Bytes, Infallible>::new);
    assert_eq!(isolated().layer(hyper_client()).oneshot(request).await.unwrap().status(), 200);
}

#[tokio::test]
async fn last_error_is_the_services_own() {
    let service = isolated().layer(hyper_client());
    let error = service.oneshot(get(&server().addresses().dead)).await.unwrap_err();
    assert!(error.downcast_ref::<hyper_util::client::legacy::Error>().unwrap().is_connect());
}
