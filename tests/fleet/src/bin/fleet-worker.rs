//! A member of the fleet in `src/crew.rs`, which gives the orders.

use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, mem};

use anyhow::{Context, Result};
use relance::{Breaker, HttpRetry, Policy, RateLimit, redis::Store};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use serde_json::{Value, json};
use tokio::task::JoinSet;

/// Calls, those that failed, and the longest.
static COUNTS: Mutex<(u64, u64, Duration)> = Mutex::new((0, 0, Duration::ZERO));
static LOGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Collector;

impl Write for Collector {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        LOGS.lock().unwrap().extend(text.find("store \"").map(|start| text[start..].to_owned()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn work(client: ClientWithMiddleware, url: String, rest: Duration) {
    loop {
        let started = Instant::now();
        let is_ok = match client.get(&url).send().await {
            Ok(response) => response.status().is_success() & response.bytes().await.is_ok(),
            Err(_) => false,
        };
        {
            let (calls, failed, longest) = &mut *COUNTS.lock().unwrap();
            (*calls, *failed) = (*calls + 1, *failed + u64::from(!is_ok));
            *longest = started.elapsed().max(*longest);
        }
        tokio::time::sleep(if is_ok { rest } else { Duration::from_millis(20) }).await;
    }
}

#[tokio::main(worker_threads = 1)]
async fn main() -> Result<()> {
    tracing_subscriber::fmt().with_writer(|| Collector).with_ansi(false).init();
    #[allow(deprecated, reason = "the usual provider is slow to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let plan: Value = serde_json::from_str(&env::args().nth(1).context("no plan")?)?;
    let redis = redis::Client::open(plan["store"].as_str().context("no store")?)?;
    let store = Store::new(redis.get_connection_manager().await?, "payments")?;

    let open_for = Duration::from_millis(plan["open_ms"].as_u64().context("no open time")?);
    let breaker = Breaker::builder().consecutive_failures(3).open_for(open_for);
    let breaker = breaker.build_shared(&store)?;
    let mut limit = RateLimit::builder();
    if let Some(quota) = plan["limit"].as_u64() {
        limit = limit.limit(quota.try_into()?, Duration::from_secs(1));
    }
    let policy = Policy::builder().attempts(1).breaker(breaker.clone());
    let retry = HttpRetry::new(policy.rate_limit(limit.build_shared(&store)?).build()?);
    let client = ClientBuilder::new(reqwest::Client::new()).with(retry).build();

    let mut callers = JoinSet::new();
    for line in io::stdin().lines() {
        let order: Value = serde_json::from_str(&line?)?;
        let mut counts = COUNTS.lock().unwrap();
        let (calls, failed, longest) =
            if order.is_null() { *counts } else { mem::take(&mut *counts) };
        let (state, logs) = (breaker.state().as_str(), LOGS.lock().unwrap().clone());
        let longest = longest.as_secs_f64() * 1e3;
        println!(
            "{}",
            json!({ "calls": calls, "failed": failed, "longest_ms": longest, "state": state, "logs": logs })
        );
        if let (Some(url), Some(count)) = (order["url"].as_str(), order["callers"].as_u64()) {
            callers = JoinSet::new();
            let rest = Duration::from_millis(order["rest_ms"].as_u64().unwrap_or(0));
            (0..count).for_each(|_| drop(callers.spawn(work(client.clone(), url.into(), rest))));
        }
    }
    drop(callers);
    Ok(())
}
