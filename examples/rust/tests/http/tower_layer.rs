use std::convert::Infallible;
use std::sync::mpsc;

use bytes::Bytes;
use http::Request;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Empty};
use hyper::body::Body;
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

#[tokio::test]
async fn body_that_was_read_ahead_tells_a_proxy_its_length_and_its_end() {
    let script = serve(json!([{ "status": 503, "size": 1000 }]));
    // The budget refuses a retry only after a backoff, during which the body is read.
    let policy = quick().delay(std::time::Duration::from_millis(100)).jitter(relance::Jitter::None);
    let policy = policy.budget(relance::Budget::new(1).unwrap()).attempts(3).build().unwrap();
    let service = HttpRetry::new(policy).layer(hyper_client());
    for _ in 0..4 {
        let mut body = service.clone().oneshot(get(&script.url)).await.unwrap().into_body();
        let mut left = 1000;
        while left > 0 {
            assert_eq!((body.size_hint().exact(), body.is_end_stream()), (Some(left), false));
            left -= body.frame().await.unwrap().unwrap().into_data().unwrap().len() as u64;
        }
        assert_eq!((body.size_hint().exact(), body.is_end_stream()), (Some(0), true));
    }
}

#[tokio::test]
async fn hooks_see_the_error_and_the_budget_key_sees_the_url() {
    let (seen, told) = mpsc::channel();
    let urls = seen.clone();
    let retry = isolated()
        .budget_key(move |url, _| urls.send(url.to_owned()).map(|()| String::new()).unwrap())
        .on_give_up(move |event| seen.send(event.error.unwrap().to_string()).unwrap());
    let url = format!("{}/path", server().addresses().dead);
    let error = retry.layer(hyper_client()).oneshot(get(&url)).await.unwrap_err();
    assert_eq!(told.try_iter().collect::<Vec<_>>(), [url, error.to_string()]);
}

#[tokio::test]
async fn axum_body_is_resent_if_it_is_in_memory_and_sent_whole_if_not() {
    use axum_core::body::Body as Axum;
    let parts = || futures_util::stream::iter(["te", "xt"].map(Ok::<_, Infallible>));
    for (body, sent) in [(Axum::from("text"), 2), (Axum::from_stream(parts()), 1)] {
        let script = serve(json!([{ "status": 503 }, {}]));
        let request = Request::put(&script.url).body(body).unwrap();
        isolated().layer(hyper_client()).oneshot(request).await.unwrap();
        let requests = server().record(&script.id).unwrap().requests;
        assert_eq!(Vec::from_iter(requests.iter().map(|it| &*it.body)), vec!["text"; sent]);
    }
}

#[tokio::test]
async fn axum_body_of_a_known_length_that_comes_in_parts_loses_none() {
    struct Letters(&'static [u8]);
    impl Body for Letters {
        type Data = Bytes;
        type Error = Infallible;

        fn poll_frame(
            mut self: std::pin::Pin<&mut Self>,
            _: &mut std::task::Context<'_>,
        ) -> std::task::Poll<Option<Result<hyper::body::Frame<Bytes>, Infallible>>> {
            let letter = self.0.split_off(..1).map(Bytes::from_static);
            letter.map(hyper::body::Frame::data).map(Ok).into()
        }

        fn size_hint(&self) -> hyper::body::SizeHint {
            hyper::body::SizeHint::with_exact(self.0.len() as u64)
        }
    }
    let script = serve(json!([{ "status": 503 }]));
    let request = Request::put(&script.url).body(axum_core::body::Body::new(Letters(b"text")));
    isolated().layer(hyper_client()).oneshot(request.unwrap()).await.unwrap();
    let requests = server().record(&script.id).unwrap().requests;
    assert_eq!((requests.len(), &*requests[0].body), (1, "text"));
}

#[tokio::test]
async fn request_overrides_an_option_and_the_fallback_answers_an_outage() {
    let script = serve(json!([{ "status": 503 }]));
    let service = isolated().fallback(|_| http::Response::new("cached")).layer(hyper_client());
    let request = Request::post(&script.url).extension(HttpRetry::default().idempotent(true));
    let response = service.oneshot(request.body(String::new()).unwrap()).await.unwrap();
    assert_eq!(response.collect().await.unwrap().to_bytes(), "cached");
    assert_eq!(arrivals(&script), 4);
}
