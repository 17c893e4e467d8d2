use std::time::Duration;

use anyhow::anyhow;
use relance::{Breaker, Budget, Bulkhead, HttpRetry, Policy, Reason, RetryInfo};
use relance_examples::server;
use reqwest_middleware::ClientWithMiddleware;
use serde_json::json;

use crate::{arrivals, client, isolated, quick, reason, serve};

/// Makes 100 calls, and returns the reason of the last.
async fn hammer(client: &ClientWithMiddleware, url: &str) -> Reason {
    for _ in 1..100 {
        client.get(url).send().await.unwrap();
    }
    reason(&client.get(url).send().await.unwrap())
}

#[tokio::test]
async fn outage_drains_the_default_budget_of_its_origin_alone() {
    let dead = serve(json!([{ "status": 503 }]));
    let healthy = serve(json!([{ "status": 503, "times": 3 }, {}]));
    let new_client = || client(HttpRetry::new(quick().build().unwrap()));
    hammer(&new_client(), &dead.url).await;
    assert!((150..250).contains(&arrivals(&dead)), "{} requests", arrivals(&dead));

    let before = arrivals(&dead);
    hammer(&new_client(), &dead.url).await;
    assert!(arrivals(&dead) - before < 150, "another client had a budget of its own");
    assert_eq!(new_client().get(&healthy.url).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn without_a_budget_every_call_uses_every_attempt() {
    let dead = serve(json!([{ "status": 503 }]));
    assert_eq!(hammer(&client(isolated().without_budget()), &dead.url).await, Reason::Attempts);
    assert_eq!(arrivals(&dead), 400);
}

#[tokio::test]
async fn budget_key_separates_the_paths_of_one_origin() {
    let dead = serve(json!([{ "status": 503 }]));
    let client = client(isolated().budget_key(|url, _| url.into()));
    hammer(&client, &format!("{}/reports", dead.url)).await;
    let other = client.get(format!("{}/users", dead.url)).send().await.unwrap();
    assert_eq!(reason(&other), Reason::Attempts);
}

#[tokio::test]
async fn first_successes_refill_the_budget_of_their_origin() {
    let budget = Budget::default();
    let client =
        client(HttpRetry::new(quick().attempts(2).budget(budget.clone()).build().unwrap()));
    let script = serve(json!([{ "status": 503, "times": 2 }, {}]));
    client.get(&script.url).send().await.unwrap();
    assert!(!budget.is_full());
    for _ in 0..10 {
        client.get(&script.url).send().await.unwrap();
    }
    assert!(budget.is_full());
}

#[tokio::test]
async fn response_refused_a_retry_after_its_sleep_is_whole() {
    for size in [1000, 300_000] {
        let breaker = Breaker::builder().build().unwrap();
        let policy =
            Policy::builder().min_delay(Duration::from_millis(50)).breaker(breaker.clone());
        let retry = HttpRetry::new(policy.build().unwrap()).on_retry(move |_| breaker.force_open());
        let script = serve(json!([{ "status": 503, "size": size, "headers": { "x-id": "7" } }]));
        let url = format!("{}/a?b=c", script.url);

        let response = client(retry).get(&url).send().await.unwrap();
        assert_eq!((reason(&response), response.url().as_str()), (Reason::CircuitOpen, &*url));
        assert_eq!(response.headers()["x-id"], "7");
        assert!(response.remote_addr().is_some());
        assert_eq!(response.content_length(), Some(size));
        assert_eq!(response.bytes().await.unwrap().len() as u64, size);
    }
}

#[tokio::test]
async fn body_cut_while_it_was_read_ahead_still_fails() {
    let breaker = Breaker::builder().build().unwrap();
    let policy = Policy::builder().min_delay(Duration::from_millis(200)).breaker(breaker.clone());
    let retry = HttpRetry::new(policy.build().unwrap()).on_retry(move |_| breaker.force_open());
    let script = serve(json!([{ "status": 503, "size": 2000, "fault": "cut" }]));
    assert!(client(retry).get(&script.url).send().await.unwrap().bytes().await.is_err());
}

#[tokio::test]
async fn short_error_body_frees_its_connection_for_the_retry() {
    let script =
        serve(json!([{ "status": 503, "size": 50_000, "headers": { "retry-after": "1" } }, {}]));
    client(isolated()).get(&script.url).send().await.unwrap();
    assert_eq!(server().record(&script.id).unwrap().connections, 1);
}

#[tokio::test]
async fn post_redirected_to_its_own_url_and_then_throttled_is_sent_once() {
    let script = serve(json!([
        { "status": 303, "headers": { "location": "/form" } },
        { "status": 429, "headers": { "retry-after": "0.01" } },
    ]));
    let request = client(isolated()).post(format!("{}/form", script.url)).body("order");
    assert_eq!(reason(&request.send().await.unwrap()), Reason::NotIdempotent);
    assert_eq!(arrivals(&script), 2);
}

#[tokio::test]
async fn throttled_post_with_no_body_is_repeated_only_where_no_redirect_is_followed() {
    for (retry, status) in [(isolated(), 429), (isolated().without_redirects(), 200)] {
        let script = serve(json!([{ "status": 429, "headers": { "retry-after": "0.01" } }, {}]));
        assert_eq!(client(retry).post(&script.url).send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn fragment_is_not_taken_for_a_redirect() {
    let script = serve(json!([{ "status": 429, "headers": { "retry-after": "0.01" } }, {}]));
    let request = client(isolated()).post(format!("{}/a#part", script.url)).body("order");
    assert_eq!(request.send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn predicate_narrows_the_rules_and_never_widens_them() {
    let script = serve(json!([{ "status": 503 }]));
    let never = client(isolated().when(|event| event.response().unwrap().status() != 503));
    assert_eq!(reason(&never.get(&script.url).send().await.unwrap()), Reason::Permanent);
    let always = client(isolated().when(|_| true));
    assert_eq!(reason(&always.post(&script.url).send().await.unwrap()), Reason::NotIdempotent);
    assert_eq!(arrivals(&script), 2);
}

#[tokio::test]
async fn callers_own_key_is_kept() {
    let script = serve(json!([{}]));
    let request = client(isolated().idempotency_key(true)).post(&script.url);
    request.header("Idempotency-Key", "mine").send().await.unwrap();
    assert_eq!(server().record(&script.id).unwrap().requests[0].headers["idempotency-key"], "mine");
}

#[tokio::test]
async fn last_error_is_reqwests_own_and_the_extensions_say_why() {
    let (client, mut extensions) = (client(isolated()), http::Extensions::new());
    let request = client.get(&server().addresses().dead).build().unwrap();
    let error = client.execute_with_extensions(request, &mut extensions).await.unwrap_err();
    assert!(error.is_connect());
    assert_eq!(extensions.get::<RetryInfo>().unwrap().attempts, 4);
}

#[tokio::test]
async fn deadline_ends_a_hung_request_and_frees_its_slot() {
    let (script, bulkhead) = (serve(json!([{ "fault": "hang" }])), Bulkhead::new(1).unwrap());
    let policy = quick().deadline(Duration::from_millis(100)).bulkhead(bulkhead.clone());
    let result = client(HttpRetry::new(policy.build().unwrap())).get(&script.url).send().await;
    let error = result.unwrap_err();
    assert!(error.is_timeout() && !error.is_connect());
    assert!(
        format!("{:#}", anyhow!(error)).ends_with("gave up after 1 attempt (deadline): timed out")
    );
    assert_eq!(bulkhead.in_flight(), 0);
}

#[tokio::test]
async fn open_breaker_sends_nothing() {
    let script = serve(json!([{ "status": 503 }]));
    let breaker = Breaker::builder().consecutive_failures(2).open_for(Duration::from_secs(200));
    let client = client(HttpRetry::new(quick().breaker(breaker.build().unwrap()).build().unwrap()));
    assert_eq!(reason(&client.get(&script.url).send().await.unwrap()), Reason::CircuitOpen);
    let refusal = client.get(&script.url).send().await.unwrap_err();
    assert_eq!(refusal.to_string(), "refused before the first attempt (circuit_open)");
    assert_eq!(arrivals(&script), 2);
}

#[tokio::test]
async fn dead_origin_does_not_shut_a_healthy_one_out() {
    let breaker = Breaker::builder().consecutive_failures(2).open_for(Duration::from_secs(200));
    let client = client(HttpRetry::new(quick().breaker(breaker.build().unwrap()).build().unwrap()));
    let (dead, healthy) = (serve(json!([{ "status": 503 }])), serve(json!([{}])));
    assert_eq!(reason(&client.get(&dead.url).send().await.unwrap()), Reason::CircuitOpen);
    assert_eq!(client.get(&healthy.url).send().await.unwrap().status(), 200);
    client.get(&dead.url).send().await.unwrap_err();
}
