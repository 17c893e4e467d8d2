//! Tasks share one client, with every guard, against 503s with small, large, late and stalled bodies, and cancel some
//! of their calls.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use relance::{Breaker, Budget, Bulkhead, Hedge, HttpRetry, RateLimit};
use relance_examples::server;
use serde_json::json;
use tokio::runtime::Handle;
use tokio::time::timeout;
use tower::{BoxError, Layer, ServiceExt};

use crate::{client_builder, eventually, quick};

const TASKS: u64 = 16;
const CALLS: usize = 40;
const SECOND: Duration = Duration::from_secs(1);

/// `connect` makes a function that sends a request, and reads the body of a success.
async fn soak<Sender, Sent>(seed: u64, is_http2: bool, connect: impl FnOnce(HttpRetry) -> Sender)
where
    Sender: Fn(http::Method, String) -> Sent + Clone + Send + 'static,
    Sent: Future<Output = Result<u16, BoxError>> + Send,
{
    let script = server().script(json!({ "soak": seed })).unwrap();
    let (bulkhead, limit) =
        (Bulkhead::with_queue(8, 100).unwrap(), RateLimit::new(2000, SECOND).unwrap());
    let breaker = Breaker::builder().consecutive_failures(500).build().unwrap();
    let policy =
        quick().budget(Budget::new(1000).unwrap()).breaker(breaker).bulkhead(bulkhead.clone());
    let policy = policy.rate_limit(limit.clone()).hedge(Hedge::default()).build().unwrap();
    let send = connect(HttpRetry::new(policy.clone()));

    let task = |number| {
        let (send, url) = (send.clone(), script.url.clone());
        tokio::spawn(async move {
            let mut random = SmallRng::seed_from_u64(seed * TASKS + number);
            for _ in 0..CALLS {
                let patience =
                    if random.random_ratio(1, 4) { random.random_range(0..20) } else { 60_000 };
                let flaky = send(http::Method::GET, url.clone());
                match timeout(Duration::from_millis(patience), flaky).await {
                    Ok(status) => assert!(matches!(status.unwrap(), 200 | 503)),
                    Err(_) => assert!(patience < 60_000, "a call hung"),
                }
                let healthy = send(http::Method::POST, format!("{url}/healthy"));
                assert_eq!(timeout(20 * SECOND, healthy).await.unwrap().unwrap(), 200);
            }
        })
    };
    for task in (0..TASKS).map(task).collect::<Vec<_>>() {
        task.await.unwrap();
    }

    let record = || server().record(&script.id).unwrap();
    assert!(policy.stats().retries > 50, "{:?}", policy.stats());
    assert_eq!(record().http2_arrivals, if is_http2 { record().arrivals } else { 0 });
    assert_eq!((bulkhead.in_flight(), bulkhead.waiting(), limit.waiting()), (0, 0, 0));
    eventually("no request is open", || record().open_requests == 0).await;
    drop(send);
    eventually("no socket is open", || record().open_sockets == 0).await;
    eventually("no task is left", || Handle::current().metrics().num_alive_tasks() == 0).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn reqwest_harms_no_neighbour_and_leaves_nothing() {
    for (seed, is_http2) in [(1, false), (2, true)] {
        let bare =
            if is_http2 { client_builder().http2_prior_knowledge() } else { client_builder() };
        soak(seed, is_http2, |retry| {
            let client = reqwest_middleware::ClientBuilder::new(bare.build().unwrap());
            let client = client.with(retry).build();
            move |method, url| {
                let request = client.request(method, url);
                async move {
                    let response = request.send().await?;
                    let status = response.status();
                    if status.is_success() {
                        response.bytes().await?;
                    }
                    Ok(status.into())
                }
            }
        })
        .await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn tower_harms_no_neighbour_and_leaves_nothing() {
    for (seed, is_http2) in [(3, false), (4, true)] {
        soak(seed, is_http2, |retry| {
            let hyper = Client::builder(TokioExecutor::new()).http2_only(is_http2).build_http();
            let service = retry.layer(hyper);
            move |method, url| {
                let request = http::Request::builder().method(method).uri(url);
                let sent = service.clone().oneshot(request.body(Full::<Bytes>::default()).unwrap());
                async move {
                    let response = sent.await?;
                    let status = response.status();
                    if status.is_success() {
                        response.collect().await?;
                    }
                    Ok(status.into())
                }
            }
        })
        .await;
    }
}
