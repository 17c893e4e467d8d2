//! A call that waits holds nothing that another needs.

use std::time::Duration;

use relance::{Breaker, HttpRetry, Reason};
use relance_examples::server;
use reqwest_middleware::ClientBuilder;
use serde_json::json;
use tokio::time::timeout;

use crate::{client, client_builder, eventually, isolated, quick, reason, serve};

#[tokio::test]
async fn backoffs_leave_a_shared_http2_connection_free() {
    let headers = json!({ "retry-after": "50" });
    for step in [
        json!({ "status": 503, "headers": headers, "size": 300_000 }),
        json!({ "status": 503, "headers": headers, "size": 3_000_000 }),
        json!({ "status": 503, "headers": headers, "size": 2000, "fault": "stall" }),
    ] {
        let (script, bare) = (serve(json!([step])), client_builder().http2_prior_knowledge());
        let client = ClientBuilder::new(bare.build().unwrap()).with(isolated()).build();
        let healthy = || client.get(format!("{}/healthy", script.url)).send();
        healthy().await.unwrap().bytes().await.unwrap();
        let waiting: Vec<_> =
            (0..30).map(|_| tokio::spawn(client.get(&script.url).send())).collect();

        let record = || server().record(&script.id).unwrap();
        eventually("no stream is open", || (record().arrivals, record().open_requests) == (31, 0))
            .await;
        let answer =
            timeout(Duration::from_secs(15), async { healthy().await.unwrap().bytes().await });
        answer.await.unwrap().unwrap();
        assert!(record().connections == 1 && !waiting.iter().any(|call| call.is_finished()));
    }
}

#[tokio::test]
async fn body_that_was_closed_for_a_backoff_says_so_if_it_is_returned_after_all() {
    for step in [
        json!({ "status": 503, "size": 3_000_000 }),
        json!({ "status": 503, "size": 9, "fault": "stall" }),
    ] {
        let breaker = Breaker::builder().build().unwrap();
        let retry = HttpRetry::new(quick().breaker(breaker.clone()).build().unwrap());
        let client = client(retry.on_retry(move |_| breaker.force_open()));
        let response = client.get(serve(json!([step])).url).send().await.unwrap();
        assert_eq!((reason(&response), response.content_length()), (Reason::CircuitOpen, None));
        let error = anyhow::Error::from(response.bytes().await.unwrap_err());
        assert!(format!("{error:#}").contains("too long or too slow"), "{error:#}");
    }
}

#[tokio::test]
async fn body_of_a_response_that_is_returned_with_no_backoff_is_whole() {
    let script = serve(json!([{ "status": 503, "size": 3_000_000 }]));
    for (retry, attempts) in [(isolated(), 4), (isolated().when(|_| false), 1)] {
        let response = client(retry).get(&script.url).send().await.unwrap();
        assert_eq!(response.extensions().get::<relance::RetryInfo>().unwrap().attempts, attempts);
        assert_eq!(response.bytes().await.unwrap().len(), 3_000_000);
    }
}
