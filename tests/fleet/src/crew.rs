//! A fleet of real processes, in all three languages and on every client, with its servers.
//!
//! A worker gets its plan as an argument. Each line of input is `null`, or an order that replaces its
//! callers and clears its counts. It answers either with a [`Tally`].

use std::env;
use std::ops::Range;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fault_server::{FaultServer, Started};
use serde_json::{Value, json};

use crate::{Talker, Valkey};

/// Each worker's client.
pub const CLIENTS: [&str; 8] = [
    "redis-rs",
    "node-redis",
    "redis",
    "redis.asyncio",
    "ioredis",
    "valkey",
    "valkey.asyncio",
    "redis-rs",
];
pub const ALL: Range<usize> = 0..CLIENTS.len();
const PATIENCE: Duration = Duration::from_secs(30);

/// What a worker has seen since its last order. `logs` go back to its start.
#[derive(Debug, serde::Deserialize)]
pub struct Tally {
    pub calls: u64,
    pub failed: u64,
    pub longest_ms: f64,
    pub state: String,
    pub logs: Vec<String>,
}

/// What the API got in a stretch of time.
#[derive(Debug)]
pub struct Traffic {
    /// Requests a second.
    pub rate: f64,
    /// The share of them that got a 429.
    pub throttled: f64,
}

pub struct Crew {
    workers: Vec<Talker>,
    pub valkey: Valkey,
    pub server: FaultServer,
}

impl Crew {
    /// With a quota of `limit` a second, or one that they learn. `rust` is the Rust worker.
    pub fn start(rust: &str, limit: Option<u32>, open_for: Duration) -> Result<Self> {
        let (valkey, server) = (Valkey::start()?, FaultServer::start()?);
        let script = |name: &str| format!("{}/workers/{name}", env!("CARGO_MANIFEST_DIR"));
        let start = |client: &str| {
            let (program, script) = match client {
                "redis-rs" => (rust.into(), None),
                "node-redis" | "ioredis" => (env::var("NODE")?, Some(script("worker.js"))),
                _ => (env::var("PYTHON")?, Some(script("worker.py"))),
            };
            let (store, open_ms) = (&valkey.url, open_for.as_millis());
            let plan =
                json!({ "client": client, "store": store, "limit": limit, "open_ms": open_ms });
            Talker::start(Command::new(program).args(script).arg(plan.to_string()))
        };
        let workers = CLIENTS.map(start).into_iter().collect::<Result<_>>()?;
        let mut crew = Self { workers, valkey, server };
        crew.tallies()?;
        // Beside the members' records, the key has two fields.
        let all_in = |crew: &mut Self| crew.valkey.run::<usize>("HLEN relance:payments:breaker");
        crew.until("all have joined", |crew| Ok(all_in(crew)? == CLIENTS.len() + 2))?;
        Ok(crew)
    }

    /// An API that admits `limit` requests in any second, and says nothing of that.
    pub fn api(&self, limit: u32) -> Result<Started> {
        let limits = [json!({ "kind": "sliding", "limit": limit, "per_ms": 1000 })];
        self.server.script(json!({ "brief": true, "limits": limits }))
    }

    /// Gives each of `workers` this many callers of `api`, who rest after each call.
    pub fn order(
        &mut self,
        workers: Range<usize>,
        api: &Started,
        callers: u32,
        rest_ms: u32,
    ) -> Result<()> {
        let order = json!({ "url": api.url, "callers": callers, "rest_ms": rest_ms });
        self.ask(workers, &order).map(drop)
    }

    pub fn tallies(&mut self) -> Result<Vec<Tally>> {
        self.ask(ALL, &Value::Null)
    }

    fn ask(&mut self, workers: Range<usize>, line: &Value) -> Result<Vec<Tally>> {
        let workers = self.workers.get_mut(workers).context("no such worker")?;
        workers.iter_mut().try_for_each(|worker| worker.say(line))?;
        workers.iter_mut().map(|worker| Ok(serde_json::from_value(worker.hear()?)?)).collect()
    }

    pub fn watch(&self, api: &Started, seconds: f64) -> Result<Traffic> {
        let (before, started) = (self.server.record(&api.id)?, Instant::now());
        sleep(Duration::from_secs_f64(seconds));
        let after = self.server.record(&api.id)?;
        let arrivals = (after.arrivals - before.arrivals) as f64;
        let throttled = (after.refused - before.refused) as f64 / arrivals;
        Ok(Traffic { rate: arrivals / started.elapsed().as_secs_f64(), throttled })
    }

    /// Gives how long it took until `claim` held.
    pub fn until(
        &mut self,
        claim: &str,
        mut holds: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Duration> {
        let started = Instant::now();
        while !holds(self)? {
            ensure!(started.elapsed() < PATIENCE, "never true: {claim}: {:#?}", self.tallies()?);
            sleep(Duration::from_millis(20));
        }
        Ok(started.elapsed())
    }

    /// Gives how long it took until at least `count` breakers were in `state`.
    pub fn until_state(&mut self, state: &str, count: usize) -> Result<Duration> {
        self.until(state, |crew| {
            Ok(crew.tallies()?.iter().filter(|tally| tally.state == state).count() >= count)
        })
    }
}
