//! The runners of `tests/http-scenarios.json`.

use std::convert::Infallible;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use fault_server::{BodyKind, Call, Outcome};
use futures_util::{StreamExt, stream};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use relance::{Budget, HttpRetry, Policy};
use relance_examples::server;
use reqwest::{Certificate, Proxy, redirect};
use tower::{Layer, ServiceExt};

/// The status and the length of the body.
type Reply = Result<(u16, usize), Box<dyn Error + Send + Sync>>;

#[tokio::test(flavor = "multi_thread")]
async fn reqwest_passes_every_scenario() {
    run_all("reqwest", async |call, retry, judge| {
        let client =
            reqwest_middleware::ClientBuilder::new(reqwest_client(call)).with(retry).build();
        judge.of(async || through_reqwest(&client, call).await).await
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn tower_passes_every_scenario() {
    run_all("tower", async |call, retry, judge| {
        if call.body == Some(BodyKind::Stream) {
            let service = retry.layer(crate::hyper_client());
            judge.of(async || through_tower(service.clone(), call, one_shot(call)).await).await
        } else {
            let service = retry.layer(crate::hyper_client());
            let body = call.body.map(|_| Full::from(call.content.clone())).unwrap_or_default();
            judge.of(async || through_tower(service.clone(), call, body.clone()).await).await
        }
    })
    .await;
}

async fn run_all(client: &str, run: impl AsyncFn(&Call, HttpRetry, Judge) -> Vec<String>) {
    let names = server().scenarios(client).unwrap();
    assert!(names.len() > 50, "only {} scenarios", names.len());
    let scenario = async |name| {
        let prepared = server().prepare(name).unwrap();
        let judge = Judge { id: prepared.id, calls: prepared.call.calls, seen: Arc::default() };
        let problems = run(&prepared.call, options(&prepared.call, &judge), judge).await;
        problems.iter().map(|problem| format!("{name}: {problem}\n")).collect::<String>()
    };
    let problems: String = stream::iter(names).map(scenario).buffer_unordered(16).collect().await;
    assert!(problems.is_empty(), "{problems}");
}

struct Judge {
    id: String,
    calls: usize,
    seen: Arc<Mutex<Outcome>>,
}

impl Judge {
    async fn of(self, call: impl AsyncFn() -> Reply) -> Vec<String> {
        let mut outcome = Outcome::default();
        for _ in 0..self.calls {
            let reply = call().await;
            outcome = std::mem::take(&mut *self.seen.lock().unwrap());
            outcome.attempts += 1;
            match reply {
                Ok((status, length)) => {
                    (outcome.status, outcome.body_length) = (Some(status), Some(length as u64));
                }
                Err(error) => outcome.error = Some(format!("{error:?}")),
            }
        }
        server().verdict(&self.id, outcome).await.unwrap()
    }
}

fn options(call: &Call, judge: &Judge) -> HttpRetry {
    let policy: Policy = serde_json::from_value(call.policy.clone()).unwrap();
    let (retries, give_ups) = (judge.seen.clone(), judge.seen.clone());
    let mut retry = HttpRetry::new(policy.to_builder().budget(Budget::default()).build().unwrap())
        .idempotent(call.idempotent)
        .idempotency_key(call.idempotency_key)
        .on_retry(move |_| retries.lock().unwrap().attempts += 1)
        .on_give_up(move |event| {
            give_ups.lock().unwrap().reason = event.reason.map(|reason| reason.to_string());
        });
    if let Some(answer) = call.predicate {
        retry = retry.when(move |_| answer);
    }
    if let Some(statuses) = &call.statuses {
        retry = retry.statuses(statuses.iter().copied()).unwrap();
    }
    if call.follow_redirects { retry } else { retry.without_redirects() }
}

fn one_shot(call: &Call) -> BoxBody<Bytes, Infallible> {
    BoxBody::new(StreamBody::new(stream::iter([Ok(Frame::data(call.content.clone().into()))])))
}

fn reqwest_client(call: &Call) -> reqwest::Client {
    let authority = |path| Certificate::from_pem(&std::fs::read(path).unwrap()).unwrap();
    let mut client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only(call.ca_file.iter().map(authority))
        .pool_max_idle_per_host(call.pool_size.unwrap_or(usize::MAX));
    if !call.follow_redirects {
        client = client.redirect(redirect::Policy::none());
    }
    if let Some(proxy) = &call.proxy {
        client = client.proxy(Proxy::all(proxy).unwrap());
    }
    if let Some(timeout) = call.timeout_ms {
        client = client.timeout(Duration::from_millis(timeout));
    }
    client.build().unwrap()
}

async fn through_reqwest(client: &reqwest_middleware::ClientWithMiddleware, call: &Call) -> Reply {
    let mut request = client.request(call.method.parse()?, &call.url);
    for (name, value) in &call.headers {
        request = request.header(name, value);
    }
    if let Some((user, password)) = &call.auth {
        request = request.basic_auth(user, Some(password));
    }
    let request = match call.body {
        None => request,
        Some(BodyKind::Bytes) => request.body(call.content.clone()),
        Some(BodyKind::Form) => request.form(&[("field", &call.content)]),
        Some(BodyKind::Stream) => request.body(reqwest::Body::wrap(one_shot(call))),
        Some(other) => panic!("reqwest does not claim to replay {other:?}"),
    };
    let response = request.send().await?;
    Ok((response.status().into(), response.bytes().await?.len()))
}

async fn through_tower<S, B>(service: S, call: &Call, body: B) -> Reply
where
    S: tower::Service<
            http::Request<B>,
            Response = http::Response<relance::ResponseBody<hyper::body::Incoming>>,
            Error = tower::BoxError,
        >,
{
    let mut request = http::Request::builder().method(call.method.as_str()).uri(&call.url);
    for (name, value) in &call.headers {
        request = request.header(name, value);
    }
    let response = service.oneshot(request.body(body)?).await?;
    Ok((response.status().into(), response.collect().await?.to_bytes().len()))
}
