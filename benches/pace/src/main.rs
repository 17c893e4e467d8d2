//! Jobs against the fault server's rate limits, over loopback. `cargo xtask bench pace` runs it.
//! The one argument is the number of calls in a job.

use std::cell::Cell;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use fault_server::FaultServer;
use futures_util::future::join_all;
use relance::{HttpRetry, Policy, RateLimit};
use serde_json::json;

const LIMIT: u32 = 50;
const POOL: usize = 64;
const LANGUAGES: [&str; 3] = ["Python", "JavaScript", "Rust"];

struct Job {
    title: &'static str,
    /// `default`, `learnt`, or the quota to state.
    setup: String,
    workers: usize,
    headers: Option<&'static str>,
}

#[tokio::main(flavor = "current_thread")]
async fn in_rust(url: &str, calls: usize, job: &Job) -> Result<usize> {
    let policy = match job.setup.as_str() {
        "default" => Policy::builder(),
        "learnt" => Policy::builder().rate_limit(RateLimit::default()),
        limit => {
            Policy::builder().rate_limit(RateLimit::new(limit.parse()?, Duration::from_secs(1))?)
        }
    };
    let builder = reqwest_middleware::ClientBuilder::new(reqwest::Client::new());
    let client = builder.with(HttpRetry::new(policy.build()?)).build();
    let (started, succeeded) = (Cell::new(0), Cell::new(0));
    let work = async |_| {
        while started.replace(started.get() + 1) < calls {
            let is_ok = client.get(url).send().await.is_ok_and(|it| it.status().is_success());
            succeeded.set(succeeded.get() + usize::from(is_ok));
        }
    };
    join_all((0..job.workers).map(work)).await;
    Ok(succeeded.get())
}

fn successes(language: &str, url: &str, calls: usize, job: &Job) -> Result<usize> {
    let (program, script) = match language {
        "Python" => ("PYTHON", "client.py"),
        "JavaScript" => ("NODE", "client.js"),
        _ => return in_rust(url, calls, job),
    };
    let output = Command::new(env::var_os(program).with_context(|| format!("set {program}"))?)
        .args([script, url, &calls.to_string(), &job.workers.to_string(), &job.setup])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn cell(
    server: &FaultServer,
    (kind, language): (&str, &str),
    calls: usize,
    job: &Job,
) -> Result<String> {
    let limit = json!({
        "kind": kind, "limit": LIMIT, "per_ms": 1000, "retry_after": true, "headers": job.headers
    });
    let script = server.script(json!({ "limits": [limit], "steps": [{ "delay_ms": 200 }] }))?;
    let success = 100.0 * successes(language, &script.url, calls, job)? as f64 / calls as f64;
    let requests = server.record(&script.id)?.requests;
    let ideal_ms = 1e3 * calls as f64 / f64::from(LIMIT);
    let time = requests.last().map_or(0.0, |last| last.at_ms) / ideal_ms;
    Ok(format!("{success:.1}%, {:.3}, {time:.2}", requests.len() as f64 / calls as f64))
}

fn main() -> Result<()> {
    let calls = env::args().nth(1).context("give the number of calls")?.parse()?;
    let job =
        |title, setup: &str, workers, headers| Job { title, setup: setup.into(), workers, headers };
    let jobs = [
        job("The default, 64 workers", "default", POOL, None),
        job("`RateLimit()`, all at once", "learnt", calls, None),
        job("`RateLimit()`, IETF headers", "learnt", POOL, Some("ietf")),
        job("A stated quota", &LIMIT.to_string(), POOL, None),
    ];
    let server = &FaultServer::start()?;
    println!("| Limit | Client | {} |\n|---|---|--:|--:|--:|", LANGUAGES.join(" | "));
    for kind in ["bucket", "fixed", "sliding"] {
        // The jobs mostly wait, so twelve of them run side by side.
        thread::scope(|scope| {
            let start =
                |job| LANGUAGES.map(|it| scope.spawn(move || cell(server, (kind, it), calls, job)));
            for (job, row) in jobs.iter().zip(jobs.each_ref().map(start)) {
                let cells = row.into_iter().map(|cell| cell.join().expect("a job panicked"));
                let cells = cells.collect::<Result<Vec<_>>>()?;
                println!("| {kind} | {} | {} |", job.title, cells.join(" | "));
            }
            anyhow::Ok(())
        })?;
    }
    Ok(())
}
