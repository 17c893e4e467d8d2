//! `Policy::retry` around reqwest.

use anyhow::Context;
use relance::Reason;
use relance_examples::server;
use serde_json::json;

use crate::{arrivals, bare_client, client, isolated, quick, serve};

async fn read(url: &str) -> reqwest::Result<String> {
    bare_client().get(url).send().await?.error_for_status()?.text().await
}

/// The attempts that a GET of `url` takes when only transient errors are retried, and by default.
async fn attempts(url: &str) -> (u32, u32) {
    let policy = quick().build().unwrap();
    let transient = policy.retry(|| read(url)).when_transient().await.unwrap_err();
    let in_context = policy.retry(|| async { read(url).await.context("reading") }).await;
    (transient.attempts(), in_context.unwrap_err().attempts())
}

#[tokio::test]
async fn transient_failures_are_recognised() {
    let cut = json!({ "fault": "cut", "size": 2000 });
    for step in
        [json!({ "status": 503 }), json!({ "fault": "reset" }), json!({ "fault": "close" }), cut]
    {
        assert_eq!(attempts(&serve(json!([step])).url).await, (4, 4), "{step}");
    }
    assert_eq!(attempts(&format!("{}/certificate", server().addresses().dead)).await, (4, 4));
}

#[tokio::test]
async fn permanent_failures_are_tried_once() {
    let untrusted = server().script(json!({ "tls": "untrusted" })).unwrap().url;
    let redirect_loop = serve(json!([{ "status": 302, "headers": { "location": "/" } }])).url;
    let statuses = [401, 404, 501].map(|status| serve(json!([{ "status": status }])).url);
    for url in [untrusted, redirect_loop, "http://".into()].iter().chain(&statuses) {
        assert_eq!(attempts(url).await, (1, 1), "{url}");
    }
}

#[tokio::test]
async fn retry_around_the_middleware_does_not_multiply() {
    let (script, client) = (serve(json!([{ "status": 503 }])), client(isolated()));
    let get = || async { anyhow::Ok(client.get(&script.url).send().await?.error_for_status()?) };
    assert_eq!(quick().build().unwrap().retry(get).await.unwrap_err().reason(), Reason::Attempts);
    assert_eq!(arrivals(&script), 4);
}

#[tokio::test]
async fn retry_around_the_middleware_does_not_repeat_a_post() {
    let (script, client) = (serve(json!([{ "fault": "reset" }])), client(isolated()));
    let policy = quick().build().unwrap();
    let gave_up = policy.retry(|| client.post(&script.url).send()).await.unwrap_err();
    assert_eq!((gave_up.reason(), arrivals(&script)), (Reason::NotIdempotent, 1));
}

#[tokio::test]
async fn hint_that_the_middleware_read_binds_the_outer_policy() {
    let script = serve(json!([{ "status": 429, "headers": { "retry-after": "86400" } }]));
    let (client, policy) = (client(isolated()), quick().build().unwrap());
    let get = || async { anyhow::Ok(client.get(&script.url).send().await?.error_for_status()?) };
    let gave_up = policy.retry(get).when(|_| true).await.unwrap_err();
    assert_eq!((gave_up.reason(), arrivals(&script)), (Reason::RetryAfterTooLong, 1));
}

#[tokio::test]
async fn body_cut_after_the_middleware_returned_is_retried_outside() {
    let script = serve(json!([{ "fault": "cut", "size": 2000 }, { "size": 2000 }]));
    let (client, policy) = (client(isolated()), quick().build().unwrap());
    let get = || async { anyhow::Ok(client.get(&script.url).send().await?.bytes().await?) };
    assert_eq!(policy.retry(get).await.unwrap().len(), 2000);
}
