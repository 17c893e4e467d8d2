//! The figures of `docs/fleet.md`: eight real processes, and then a thousand simulated ones.

use std::env;
use std::time::Duration;

use anyhow::Result;
use relance_fleet::crew::{ALL, CLIENTS, Crew};
use relance_fleet::simulation::{Fleet, Spec};
use serde_json::json;

type Part = fn() -> Result<()>;

const OPEN_FOR: Duration = Duration::from_secs(2);

fn crew(limit: Option<u32>) -> Result<Crew> {
    let worker = env::current_exe()?.with_file_name("fleet-worker");
    Crew::start(&worker.to_string_lossy(), limit, OPEN_FOR)
}

fn row(
    crew: &Crew,
    name: &str,
    api: &fault_server::Started,
    quota: u32,
    seconds: f64,
) -> Result<()> {
    let before = crew.valkey.scripts()?.0;
    let traffic = crew.watch(api, seconds)?;
    let trips = (crew.valkey.scripts()?.0 - before) / (traffic.rate * seconds);
    let (used, throttled) = (100.0 * traffic.rate / f64::from(quota), 100.0 * traffic.throttled);
    println!("| {name} | {used:.1}% | {throttled:.2}% | {trips:.3} |");
    Ok(())
}

fn quotas() -> Result<()> {
    println!("| 8 processes | Of the quota | 429s | Round trips a call |\n|---|---|---|---|");
    for (limit, quota) in [(Some(1000), 1000), (Some(100), 100), (Some(20), 20), (None, 200)] {
        let mut crew = crew(limit)?;
        let api = crew.api(quota)?;
        let name = format!("{quota} a second{}", if limit.is_some() { "" } else { ", learnt" });
        crew.order(ALL, &api, 4, 0)?;
        crew.watch(&api, if limit.is_some() { 3.0 } else { 10.0 })?;
        row(&crew, &name, &api, quota, if limit.is_some() { 10.0 } else { 20.0 })?;
        if quota == 100 {
            for (worker, language) in ["Rust", "Node", "Python"].into_iter().enumerate() {
                crew.order(ALL, &api, 0, 0)?;
                crew.order(worker..worker + 1, &api, 4, 0)?;
                crew.watch(&api, 2.0)?;
                row(&crew, &format!("{name}, only {language} busy"), &api, quota, 5.0)?;
            }
        }
    }
    Ok(())
}

fn frozen() -> Result<()> {
    println!("\n| The store frozen for 10 s | Of the quota | 429s | Failed calls | Longest call |");
    println!("|---|---|---|---|---|");
    for (name, quota, callers, rest_ms) in [
        ("100 a second, all busy", 100, 4, 0),
        ("100 a second, light load", 100, 1, 200),
        ("20 a second, light load", 20, 1, 1000),
    ] {
        let mut crew = crew(Some(quota))?;
        let api = crew.api(quota)?;
        crew.order(ALL, &api, callers, rest_ms)?;
        crew.watch(&api, 3.0)?;
        crew.order(ALL, &api, callers, rest_ms)?;
        crew.valkey.order("freeze")?;
        let traffic = crew.watch(&api, 10.0)?;
        let tallies = crew.tallies()?;
        crew.valkey.order("thaw")?;
        let (used, throttled) =
            (100.0 * traffic.rate / f64::from(quota), 100.0 * traffic.throttled);
        let failed: u64 = tallies.iter().map(|tally| tally.failed).sum();
        let longest = tallies.iter().map(|tally| tally.longest_ms).fold(0.0, f64::max);
        println!("| {name} | {used:.1}% | {throttled:.2}% | {failed} | {longest:.0} ms |");
    }
    Ok(())
}

fn breaker() -> Result<()> {
    let mut crew = crew(Some(1000))?;
    let (healthy, mut slowest, mut probes) = (crew.api(2000)?, Duration::ZERO, 0);
    for worker in ALL {
        let down = json!({ "steps": [{ "status": 503 }] });
        let (first, second) = (crew.server.script(down.clone())?, crew.server.script(down)?);
        crew.order(ALL, &healthy, 0, 0)?;
        crew.order(worker..worker + 1, &first, 1, 0)?;
        crew.until_state("open", 1)?;
        slowest = slowest.max(crew.until_state("open", CLIENTS.len())?);
        // The first open time ends within this, and the second, twice as long, does not.
        crew.order(ALL, &second, 2, 0)?;
        crew.watch(&second, 3.0)?;
        probes = probes.max(crew.server.record(&second.id)?.arrivals);
        crew.order(ALL, &healthy, 1, 20)?;
        crew.until_state("closed", CLIENTS.len())?;
    }
    println!("\nOpened by each process in turn, the breaker was open in all within {slowest:.0?}.");
    println!("With all 8 calling, the most probes after one open time were {probes}.");
    Ok(())
}

fn thousand() -> Result<()> {
    const COUNT: usize = 1000;
    println!(
        "\n| 1,000 processes | Of the quota | Least and most of an equal part | Scripts a second | Of a core | Key |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, quota, busy) in [
        ("100 a second, all busy", 100, COUNT),
        ("1,000 a second, all busy", 1000, COUNT),
        ("10,000 a second, all busy", 10_000, COUNT),
        ("1,000 a second, 10 busy", 1000, 10),
    ] {
        let mut fleet = Fleet::new(COUNT, Spec::quota(quota, 1));
        fleet.work(0..busy, 2);
        fleet.run(11.0);
        let (before, seconds) = (fleet.valkey.scripts()?, if quota == 100 { 100.0 } else { 20.0 });
        let times = fleet.run(seconds);
        let after = fleet.valkey.scripts()?;
        let mut counts = vec![0.0; busy];
        fleet.dependency.during(times).for_each(|request| counts[request.process] += 1.0);
        let sent: f64 = counts.iter().sum();
        let part =
            |pick| 100.0 * counts.iter().copied().reduce(pick).unwrap_or(0.0) * busy as f64 / sent;
        let bytes: u32 = fleet.valkey.run("MEMORY USAGE relance:payments:rate_limit SAMPLES 0")?;
        println!(
            "| {name} | {:.1}% | {:.0}% to {:.0}% | {:.0} | {:.0}% | {} KB |",
            100.0 * sent / seconds / f64::from(quota),
            part(f64::min as fn(f64, f64) -> f64),
            part(f64::max),
            (after.0 - before.0) / seconds,
            100.0 * (after.1 - before.1) / seconds,
            bytes / 1000,
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let only = env::args().nth(1);
    let parts: [(_, Part); 4] =
        [("quotas", quotas), ("frozen", frozen), ("breaker", breaker), ("thousand", thousand)];
    let is_wanted = |name: &str| only.as_ref().is_none_or(|only| only == name);
    parts.into_iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, run)| run())
}
