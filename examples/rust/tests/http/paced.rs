//! Batches against a server with a rate limit.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use relance::{Budget, HttpRetry, Policy, PolicyBuilder, RateLimit};
use relance_examples::server;
use serde_json::{Value, json};
use tower::{Layer, ServiceExt};

use crate::{client, hyper_client, serve};

const CALLS: usize = 600;
const PER_SECOND: u32 = 100;

#[derive(Debug)]
struct Batch {
    succeeded: usize,
    requests_a_call: f64,
}

/// Runs the calls through 32 workers, with both adapters at once and a server for each.
async fn batch(policy: impl Fn() -> PolicyBuilder, limit: Value) -> [Batch; 2] {
    let retry = || HttpRetry::new(policy().budget(Budget::default()).build().unwrap());
    let (client, service) = (client(retry()), retry().layer(hyper_client()));
    let through_reqwest = async |url: &str| client.get(url).send().await.unwrap().status();
    let through_tower = async |url: &str| {
        let request = http::Request::get(url).body(String::new()).unwrap();
        service.clone().oneshot(request).await.unwrap().status()
    };
    tokio::join!(run(&limit, through_reqwest), run(&limit, through_tower)).into()
}

async fn run(limit: &Value, get: impl AsyncFn(&str) -> http::StatusCode) -> Batch {
    let script = server().script(json!({ "brief": true, "limits": [limit] })).unwrap();
    let (started, calls) = (Instant::now(), stream::iter(0..CALLS).map(|_| get(&script.url)));
    let statuses: Vec<_> = calls.buffer_unordered(32).collect().await;
    let batch = Batch {
        succeeded: statuses.iter().filter(|status| status.is_success()).count(),
        requests_a_call: server().record(&script.id).unwrap().arrivals as f64 / CALLS as f64,
    };
    println!("{limit}: {batch:?} in {:?}", started.elapsed());
    batch
}

fn bucket() -> Value {
    json!({ "kind": "bucket", "limit": PER_SECOND, "per_ms": 1000, "burst": 20 })
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_configuration_throttled_calls_take_turns() {
    for batch in batch(Policy::builder, bucket()).await {
        assert!(batch.succeeded >= CALLS * 99 / 100 && batch.requests_a_call < 1.5, "{batch:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn limit_that_is_told_nothing_learns_from_429s() {
    for batch in batch(|| Policy::builder().rate_limit(RateLimit::default()), bucket()).await {
        assert!(batch.succeeded == CALLS && batch.requests_a_call < 1.2, "{batch:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn stated_quota_draws_next_to_no_429() {
    let quota = || RateLimit::new(PER_SECOND, Duration::from_secs(1)).unwrap();
    for batch in batch(|| Policy::builder().rate_limit(quota()), bucket()).await {
        assert!(batch.succeeded == CALLS && batch.requests_a_call < 1.03, "{batch:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn quota_headers_of_successes_draw_next_to_no_429() {
    let window = json!({ "kind": "fixed", "limit": PER_SECOND, "per_ms": 1000, "headers": "ietf" });
    for batch in batch(|| Policy::builder().rate_limit(RateLimit::default()), window).await {
        assert!(batch.succeeded == CALLS && batch.requests_a_call < 1.03, "{batch:?}");
    }
}

#[tokio::test]
async fn request_brings_its_own_cost() {
    let tokens = RateLimit::builder().limit(1000, Duration::from_secs(60)).weighted();
    let policy = Policy::builder().rate_limit(tokens.build().unwrap()).build().unwrap();
    let (client, script) = (client(HttpRetry::new(policy)), serve(json!([{}])));
    let post =
        |cost| client.post(&script.url).with_extension(HttpRetry::default().cost(cost)).send();
    assert!(post(1001).await.unwrap_err().to_string().contains("rate_limited"));
    assert_eq!(post(1).await.unwrap().status(), 200);
}

#[tokio::test]
async fn long_pause_of_one_credential_holds_neither_first_attempts_nor_anothers_retries() {
    let throttled = |wait: &str| json!({ "status": 429, "headers": { "retry-after": wait } });
    let script = serve(json!([throttled("50"), {}, throttled("0.01"), {}]));
    let client = client(crate::isolated());
    let get = |token| client.get(&script.url).bearer_auth(token).send();
    let paused = tokio::spawn(get("first"));
    crate::eventually("the first is throttled", || crate::arrivals(&script) == 1).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    for token in ["first", "second"] {
        let answer = tokio::time::timeout(Duration::from_secs(20), get(token)).await;
        assert_eq!(answer.unwrap().unwrap().status(), 200);
    }
    assert!(!paused.is_finished());
}
