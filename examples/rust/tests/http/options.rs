//! The options of a client, and of one request.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use relance::{Breaker, Classification, HttpRetry, Reason};
use relance_examples::server;
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use serde_json::json;

use crate::{arrivals, client, client_builder, isolated, quick, reason, serve};

#[tokio::test]
async fn one_requests_option_keeps_the_clients_others() {
    let breaker = Breaker::builder().build().unwrap();
    let policy = quick().attempts(2).deadline(Duration::from_secs(1)).breaker(breaker.clone());
    let client = client(HttpRetry::new(policy.build().unwrap()).statuses([418]).unwrap());
    let post =
        |url: &str, own: HttpRetry| client.post(url).with_extension(own.idempotent(true)).send();

    let teapot = serve(json!([{ "status": 418 }]));
    assert_eq!(reason(&post(&teapot.url, HttpRetry::default()).await.unwrap()), Reason::Attempts);
    assert_eq!(arrivals(&teapot), 2);
    post(&teapot.url, isolated()).await.unwrap();
    assert_eq!(arrivals(&teapot), 2 + 4);

    let hung = serve(json!([{ "fault": "hang" }]));
    assert!(post(&hung.url, HttpRetry::default()).await.unwrap_err().is_timeout());

    breaker.force_open();
    for own in [HttpRetry::default(), isolated()] {
        assert!(post(&teapot.url, own).await.unwrap_err().to_string().contains("circuit_open"));
    }
}

#[tokio::test]
async fn fallback_answers_an_outage_and_not_a_404() {
    let client =
        client(isolated().fallback(|event| http::Response::new(event.attempt.to_string())));
    for url in [serve(json!([{ "status": 503 }])).url, server().addresses().dead.clone()] {
        let response = client.get(&url).send().await.unwrap();
        assert!(response.status() == 200 && response.url().as_str().starts_with(&url));
        assert_eq!((reason(&response), &*response.text().await.unwrap()), (Reason::Attempts, "4"));
    }
    let missing = serve(json!([{ "status": 404 }]));
    assert_eq!(client.get(&missing.url).send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn classify_adds_a_status_and_makes_no_post_safe() {
    let is_locked = |event: &relance::HttpEvent<'_>| event.response().unwrap().status() == 423;
    let client =
        client(isolated().classify(move |it| is_locked(it).then_some(Classification::Transient)));
    let script = serve(json!([{ "status": 423, "times": 2 }, { "status": 503 }, {}]));
    assert_eq!(reason(&client.post(&script.url).send().await.unwrap()), Reason::NotIdempotent);
    assert_eq!(client.get(&script.url).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn spent_quota_is_permanent_and_its_body_is_whole() {
    let body = r#"{"error": {"code": "insufficient_quota"}}"#;
    let script = serve(json!([{ "status": 429, "body": body }]));
    let response = client(isolated()).get(&script.url).send().await.unwrap();
    assert_eq!((reason(&response), arrivals(&script)), (Reason::Permanent, 1));
    assert_eq!(response.text().await.unwrap(), body);
}

#[tokio::test]
async fn blank_key_is_replaced() {
    let script = serve(json!([{ "status": 503 }, {}]));
    let request = client(isolated().idempotency_key(true)).post(&script.url);
    assert_eq!(request.header("Idempotency-Key", " ").send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn sdks_own_retry_is_sent_once() {
    for (count, sent) in [("0", 4), ("1", 1)] {
        let script = serve(json!([{ "status": 503 }]));
        let request = client(isolated()).get(&script.url).header("x-stainless-retry-count", count);
        assert_eq!(
            (reason(&request.send().await.unwrap()), arrivals(&script)),
            (Reason::Attempts, sent)
        );
    }
}

#[derive(Default)]
struct Signer(AtomicU32);

#[derive(Clone, Debug, PartialEq)]
struct Nonce(u32);

#[async_trait::async_trait]
impl Middleware for Signer {
    async fn handle(
        &self,
        mut request: reqwest::Request,
        extensions: &mut http::Extensions,
        next: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let nonce = self.0.fetch_add(1, Relaxed);
        request.headers_mut().append("x-nonce", nonce.into());
        extensions.insert(Nonce(nonce));
        next.run(request, extensions).await
    }
}

#[tokio::test]
async fn later_middleware_signs_each_attempt_and_a_cookie_of_the_503_is_sent() {
    let script = serve(json!([{ "status": 503, "headers": { "set-cookie": "node=b" } }, {}]));
    let client = ClientBuilder::new(client_builder().cookie_store(true).build().unwrap());
    let (client, mut extensions) =
        (client.with(isolated()).with(Signer::default()).build(), http::Extensions::new());
    let request = client.get(&script.url).build().unwrap();
    client.execute_with_extensions(request, &mut extensions).await.unwrap();

    let retry = &server().record(&script.id).unwrap().requests[1].headers;
    assert_eq!((&*retry["x-nonce"], &*retry["cookie"]), ("1", "node=b"));
    assert_eq!(extensions.get(), Some(&Nonce(1)));
}
