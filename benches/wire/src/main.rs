//! Measures the HTTP clients over real sockets. `cargo xtask bench wire` runs it.

mod client;
mod downloads;
mod nginx;

use anyhow::{Result, bail, ensure};
use fault_server::FaultServer;
use serde_json::json;

use client::{Flavour, Job};

const STORM_CLIENTS: [&str; 3] = ["fetch", "httpx async", "reqwest"];
const ALL_CLIENTS: [&str; 9] = [
    "fetch",
    "httpx",
    "httpx async",
    "httpx2",
    "httpx2 async",
    "requests",
    "aiohttp",
    "reqwest",
    "tower",
];
const TRANSFER_BYTES: u64 = 200_000_000;

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

fn outage(server: &FaultServer) -> Result<()> {
    let (count, outage_ms) = (1000, 10_000);
    println!(
        "\n1,000 calls spread over a 10 s outage. Target: at most 1.1 requests a call in it.\n"
    );
    println!("| Client | Requests a call, in the outage | In all | Calls saved | Target |");
    println!("|---|---|---|---|---|");
    for client in STORM_CLIENTS {
        let script = server.script(json!({ "outage_ms": outage_ms }))?;
        let job = Job::Calls { count, spread_ms: outage_ms };
        let saved = client::run(client, Flavour::Relance, job, &script.url)?.printed;
        let requests = server.record(&script.id)?.requests;
        let during = requests.iter().filter(|request| request.at_ms < outage_ms as f64).count();
        let [during, all] = [during, requests.len()].map(|sent| sent as f64 / count as f64);
        println!("| {client} | {during:.3} | {all:.3} | {saved} | {} |", verdict(during <= 1.1));
    }
    Ok(())
}

fn rate_limit(server: &FaultServer) -> Result<()> {
    let count = 600;
    println!(
        "\n600 calls at once, to a server that admits 100 a second. Target: 95% get through.\n"
    );
    println!("| Client | Got through | Requests a call | Last request | Target |");
    println!("|---|---|---|---|---|");
    for client in STORM_CLIENTS {
        let script = server.script(json!({ "rate_limit": 100 }))?;
        let job = Job::Calls { count, spread_ms: 0 };
        let through = client::run(client, Flavour::Relance, job, &script.url)?.printed;
        let requests = server.record(&script.id)?.requests;
        let [share, sent] = [through as f64, requests.len() as f64].map(|n| n / count as f64);
        let seconds = requests.last().map_or(0.0, |request| request.at_ms / 1000.0);
        let (percent, met) = (share * 100.0, verdict(share >= 0.95));
        println!("| {client} | {percent:.1}% | {sent:.2} | {seconds:.1} s | {met} |");
    }
    Ok(())
}

/// Peak megabytes of an upload and of a download.
fn peaks(server: &FaultServer, client: &str, flavour: Flavour) -> Result<[f64; 2]> {
    let sink = server.script(json!({}))?;
    let upload = client::run(client, flavour, Job::Upload(TRANSFER_BYTES), &sink.url)?;
    let arrived: u64 = server.record(&sink.id)?.requests.iter().map(|r| r.body_length).sum();

    // Ours must also get past an error whose body is just as large.
    let failures = usize::from(matches!(flavour, Flavour::Relance));
    let failure = json!({ "status": 503, "size": TRANSFER_BYTES, "times": failures });
    let source = server.script(json!({ "steps": [failure, { "size": TRANSFER_BYTES }] }))?;
    let download = client::run(client, flavour, Job::Download, &source.url)?;
    let requests = server.record(&source.id)?.requests.len();
    ensure!(requests == failures + 1, "{client} sent {requests} requests for the download");
    ensure!([arrived, download.printed] == [TRANSFER_BYTES; 2], "{client} lost bytes");
    Ok([upload, download].map(|finished| finished.peak_bytes as f64 / 1e6))
}

fn memory(server: &FaultServer) -> Result<()> {
    println!(
        "\nPeak memory of a streamed 200 MB transfer. Target: under 20 MB over the bare client.\n"
    );
    println!("| Client | Upload, bare | Added | Download, bare | Added | Target |");
    println!("|---|---|---|---|---|---|");
    for client in ALL_CLIENTS {
        let [up, down] = peaks(server, client, Flavour::Bare)?;
        let ours = peaks(server, client, Flavour::Relance)?;
        let (more_up, more_down) = (ours[0] - up, ours[1] - down);
        let met = verdict(more_up.max(more_down) < 20.0);
        println!(
            "| {client} | {up:.0} MB | {more_up:+.1} | {down:.0} MB | {more_down:+.1} | {met} |"
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let server = FaultServer::start()?;
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            // A child's peak starts at this process's size, so measure before the records grow.
            memory(&server)?;
            outage(&server)?;
            rate_limit(&server)
        }
        ["nginx"] => downloads::test(&server),
        ["downloads", megabytes] => downloads::measure(&server, megabytes.parse()?),
        _ => bail!("usage: wire [nginx | downloads MEGABYTES]"),
    }
}
