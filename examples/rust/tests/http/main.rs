//! The HTTP adapters and reqwest's errors, over real sockets.

mod hedged;
mod logs;
mod middleware;
mod neighbours;
mod nested;
mod options;
mod paced;
mod plain_retry;
mod scenarios;
mod soak;
mod tower_layer;

use std::time::Duration;

use bytes::Bytes;
use fault_server::Started;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use relance::{Budget, HttpRetry, Policy, PolicyBuilder};
use relance_examples::server;
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use serde_json::{Value, json};

fn quick() -> PolicyBuilder {
    Policy::builder().delay(Duration::from_millis(1))
}

/// A freed port can be given to the next test, which must not inherit its budget.
fn isolated() -> HttpRetry {
    HttpRetry::new(quick().budget(Budget::default()).build().unwrap())
}

fn client_builder() -> reqwest::ClientBuilder {
    server();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

fn bare_client() -> reqwest::Client {
    client_builder().build().unwrap()
}

fn client(retry: HttpRetry) -> ClientWithMiddleware {
    ClientBuilder::new(bare_client()).with(retry).build()
}

fn hyper_client<B>() -> Client<HttpConnector, B>
where
    B: hyper::body::Body<Data = Bytes> + Send,
{
    Client::builder(TokioExecutor::new()).build_http()
}

fn reason(response: &reqwest::Response) -> relance::Reason {
    response.extensions().get::<relance::RetryInfo>().unwrap().reason
}

fn serve(steps: Value) -> Started {
    server().script(json!({ "steps": steps })).unwrap()
}

fn arrivals(script: &Started) -> usize {
    server().record(&script.id).unwrap().requests.len()
}

async fn eventually(claim: &str, holds: impl Fn() -> bool) {
    for _ in 0..2000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came true that {claim}");
}
