use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use relance::{Hedge, HttpRetry};
use relance_examples::server;
use serde_json::json;
use tower::{Layer, ServiceExt};

use crate::{arrivals, client, eventually, hyper_client, quick, serve};

fn hedged() -> HttpRetry {
    HttpRetry::new(quick().hedge(Hedge::after(Duration::from_millis(20)).unwrap()).build().unwrap())
}

#[tokio::test]
async fn winners_body_is_readable_and_the_loser_is_closed() {
    let steps = json!([{ "fault": "hang" }, { "size": 500_000 }]);
    let (first, second) = (serve(steps.clone()), serve(steps));
    let (client, service) = (client(hedged()), hedged().layer(hyper_client()));

    let response = client.put(&first.url).body("text").send().await.unwrap();
    assert_eq!(response.bytes().await.unwrap().len(), 500_000);
    let request = http::Request::put(&second.url).body(String::from("text")).unwrap();
    let response = service.clone().oneshot(request).await.unwrap();
    assert_eq!(response.collect().await.unwrap().to_bytes().len(), 500_000);

    for script in [first, second] {
        let record = || server().record(&script.id).unwrap();
        eventually("the loser is closed", || record().open_requests == 0).await;
        assert!(record().requests.iter().map(|request| &request.body).eq(["text", "text"]));
    }
}

#[tokio::test]
async fn copy_that_fails_fast_is_closed_and_the_original_wins() {
    let stalled = json!({ "status": 503, "size": 2000, "fault": "stall" });
    let script = serve(json!([{ "delay_ms": 1000, "body": "original" }, stalled]));
    let response = client(hedged()).get(&script.url).send().await.unwrap();
    assert_eq!((&*response.text().await.unwrap(), arrivals(&script)), ("original", 2));
    eventually("the copy is closed", || server().record(&script.id).unwrap().open_requests == 0)
        .await;
}

#[tokio::test]
async fn post_keyed_request_and_stream_are_never_copied() {
    let (script, client) = (serve(json!([{ "delay_ms": 150 }])), client(hedged()));
    let requests = [
        client.post(&script.url),
        client.put(&script.url).header("idempotency-key", "7"),
        client.put(&script.url).body(reqwest::Body::wrap(String::from("once"))),
    ];
    futures_util::future::try_join_all(requests.map(|request| request.send())).await.unwrap();
    assert_eq!(arrivals(&script), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn learnt_hedge_cuts_the_tail_for_few_more_requests() {
    const CALLS: usize = 1500;
    let steps = json!([{ "times": 98, "delay_ms": 10 }, { "times": 2, "delay_ms": 1000 }]);
    let script = server().script(json!({ "seed": 1, "brief": true, "steps": steps })).unwrap();
    let client = client(HttpRetry::new(quick().hedge(Hedge::default()).build().unwrap()));
    let time = async |_| {
        let started = Instant::now();
        client.get(&script.url).send().await.unwrap().bytes().await.unwrap();
        started.elapsed()
    };
    let times: Vec<_> = stream::iter(0..CALLS).map(time).buffer_unordered(8).collect().await;
    // Of about 30 stalls, some come before it has learnt, and a busy machine spends its allowance.
    let stalls = times.iter().filter(|time| time.as_millis() >= 1000).count();
    let requests = server().record(&script.id).unwrap().arrivals;
    println!("{stalls} calls stalled, in {requests} requests");
    assert!(stalls < 18 && requests <= CALLS * 111 / 100);
}
