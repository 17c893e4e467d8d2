//! The HTTP adapters and reqwest's errors, over real sockets.

mod logs;
mod middleware;
mod plain_retry;
mod scenarios;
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

fn bare_client() -> reqwest::Client {
    server();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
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

fn serve(steps: Value) -> Started {
    server().script(json!({ "steps": steps })).unwrap()
}

fn arrivals(script: &Started) -> usize {
    server().record(&script.id).unwrap().requests.len()
}
