//! The slowest calls through reqwest, and the requests that it takes, with and without a hedge.

use std::time::{Duration, Instant};

use anyhow::Result;
use fault_server::FaultServer;
use futures_util::{StreamExt, TryStreamExt, stream};
use relance::{Hedge, HttpRetry, Policy, PolicyBuilder};
use serde_json::json;

const CALLS: usize = 20_000;
const WORKERS: usize = 20;

/// The 99.9th percentile of a call's time.
async fn tail(url: &str, policy: PolicyBuilder) -> Result<Duration> {
    let retry = HttpRetry::new(policy.build()?);
    let client = reqwest_middleware::ClientBuilder::new(reqwest::Client::new()).with(retry).build();
    let call = async |_| {
        let started = Instant::now();
        client.get(url).send().await?.error_for_status()?.bytes().await?;
        anyhow::Ok(started.elapsed())
    };
    let mut times: Vec<_> =
        stream::iter(0..CALLS).map(call).buffer_unordered(WORKERS).try_collect().await?;
    times.sort_unstable();
    Ok(times[CALLS * 999 / 1000])
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let server = FaultServer::start()?;
    let step = |times, delay_ms| json!({ "times": times, "delay_ms": delay_ms });
    println!("| Server | p99.9, ms | With a hedge | More requests |\n|---|--:|--:|--:|");
    for (title, steps) in [
        ("2% stall for 1 s", vec![step(49, 5), step(49, 8), step(2, 1000)]),
        ("Healthy", vec![step(49, 5), step(49, 8)]),
    ] {
        let script = || server.script(json!({ "seed": 1, "brief": true, "steps": steps }));
        let (plain, hedged) = (script()?, script()?);
        let without = tail(&plain.url, Policy::builder()).await?.as_millis();
        let with = tail(&hedged.url, Policy::builder().hedge(Hedge::default())).await?.as_millis();
        let extra = server.record(&hedged.id)?.arrivals as f64 / CALLS as f64 - 1.0;
        println!("| {title} | {without} | {with} | {:.1}% |", 100.0 * extra);
    }
    Ok(())
}
