//! `Policy::retry` around the adapters repeats no effect.

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use relance::{Policy, Reason};
use serde_json::json;
use tower::{BoxError, Layer, ServiceExt};

use crate::{arrivals, client, hyper_client, isolated, quick, serve};

fn impatient() -> Policy {
    quick().attempt_timeout(Duration::from_millis(500)).build().unwrap()
}

#[tokio::test]
async fn post_that_is_cut_or_timed_out_is_sent_once() {
    let bodies = ["cut", "stall"].map(|fault| json!({ "fault": fault, "size": 2000 }));
    for step in bodies.into_iter().chain([json!({ "fault": "hang" })]) {
        let (script, client, policy) = (serve(json!([step])), client(isolated()), impatient());
        let post = || async { anyhow::Ok(client.post(&script.url).send().await?.bytes().await?) };
        let service = isolated().layer(hyper_client());
        let through_tower = || async {
            let request = http::Request::post(&script.url).body(String::new())?;
            Ok::<_, BoxError>(service.clone().oneshot(request).await?.collect().await?)
        };
        let (first, second) = tokio::join!(policy.retry(post), policy.retry(through_tower));
        let reasons = [first.unwrap_err().reason(), second.unwrap_err().reason()];
        assert_eq!((reasons, arrivals(&script)), ([Reason::NotIdempotent; 2], 2), "{step}");
    }
}

#[tokio::test]
async fn post_that_its_caller_drops_in_flight_is_sent_once() {
    let (script, client) = (serve(json!([{ "fault": "hang" }])), client(isolated()));
    let post = || async {
        let arrived = async {
            while arrivals(&script) == 0 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            _ = client.post(&script.url).send() => Ok(()),
            () = arrived => Err("gave up waiting"),
        }
    };
    let gave_up = quick().build().unwrap().retry(post).await.unwrap_err();
    assert_eq!((gave_up.reason(), arrivals(&script)), (Reason::NotIdempotent, 1));
}

#[tokio::test]
async fn get_that_outlasts_the_outer_attempt_is_repeated() {
    let (script, client) = (serve(json!([{ "fault": "hang" }, {}])), client(isolated()));
    assert_eq!(impatient().retry(|| client.get(&script.url).send()).await.unwrap().status(), 200);
}

#[tokio::test]
async fn unrelated_inner_failure_does_not_hide_a_post() {
    let (orders, missing) = (serve(json!([{ "status": 503 }])), serve(json!([{ "status": 404 }])));
    let (client, policy) = (client(isolated()), quick().build().unwrap());
    let order = || async {
        let ordered = client.post(&orders.url).send().await?;
        client.get(&missing.url).send().await?;
        anyhow::ensure!(ordered.status().is_success(), "not ordered");
        Ok(())
    };
    assert_eq!(policy.retry(order).await.unwrap_err().reason(), Reason::NotIdempotent);
    assert_eq!(arrivals(&orders), 1);
}

#[tokio::test]
async fn post_stops_every_policy_around_it_unless_one_says_that_it_is_safe() {
    let (client, policy) = (client(isolated()), impatient());
    for (is_safe, sent) in [(false, 1), (true, 16)] {
        let script = serve(json!([{ "fault": "reset" }]));
        let post = || client.post(&script.url).send();
        // The middle call's own give-up is handled, so only the effect can stop the outer one.
        let middle = || async {
            let call = policy.retry(post);
            drop(if is_safe { call.idempotent().await } else { call.await });
            Err::<(), _>("not sent")
        };
        quick().build().unwrap().retry(middle).await.unwrap_err();
        assert_eq!(arrivals(&script), sent);
    }
}

#[tokio::test]
async fn upload_whose_body_the_outer_attempt_makes_anew_is_repeated() {
    let (script, client) = (serve(json!([{ "status": 503 }, {}])), client(isolated()));
    let upload = || async {
        let stream = reqwest::Body::wrap(String::from("content"));
        anyhow::Ok(client.put(&script.url).body(stream).send().await?.error_for_status()?)
    };
    quick().build().unwrap().retry(upload).await.unwrap();
    assert_eq!(arrivals(&script), 2);
}

#[test]
fn deadline_of_a_blocking_call_ends_the_request_inside_it() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (script, client) = (serve(json!([{ "fault": "hang" }])), client(isolated()));
    let (policy, started) = (quick().deadline(Duration::from_millis(300)), Instant::now());
    let get = || runtime.block_on(async { client.get(&script.url).send().await });
    assert_eq!(policy.build().unwrap().retry(get).call().unwrap_err().reason(), Reason::Deadline);
    assert!(started.elapsed() < Duration::from_secs(10));
}
