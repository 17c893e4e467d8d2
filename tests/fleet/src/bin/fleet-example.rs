//! Runs the three workers of `examples/fleet` on one list of invoices.

use std::env;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use fault_server::FaultServer;
use relance_fleet::Valkey;
use serde_json::json;

const INVOICES: usize = 200;

fn main() -> Result<()> {
    let (valkey, server) = (Valkey::start()?, FaultServer::start()?);
    let limit = json!({ "kind": "bucket", "limit": 50, "per_ms": 1000, "burst": 20 });
    let api = server.script(json!({ "limits": [limit] }))?;
    let invoices: Vec<_> = (0..INVOICES).map(|number| number.to_string()).collect();
    valkey.run::<()>(&format!("RPUSH invoices {}", invoices.join(" ")))?;

    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/fleet");
    let rust = env::current_exe()?.with_file_name("fleet-example-worker");
    let mut commands =
        [env::var("PYTHON")?.into(), env::var("NODE")?.into(), rust].map(Command::new);
    commands[0].arg("worker.py");
    commands[1].arg("worker.js");
    let started = Instant::now();
    let workers = commands.map(|mut command| {
        command.current_dir(folder).env("REDIS_URL", &valkey.url).env("API_URL", &api.url).spawn()
    });
    for worker in workers {
        ensure!(worker?.wait()?.success(), "a worker failed");
    }
    let (record, took) = (server.record(&api.id)?, started.elapsed());
    println!(
        "After {took:.1?}, {} invoices arrived, and {} requests got a 429",
        record.admitted, record.refused
    );
    Ok(())
}
