//! Downloads from nginx, through a relay that cuts the connection.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, ensure};
use fault_server::{FaultServer, Record};
use serde_json::json;
use tempfile::TempDir;

use crate::client::{self, Finished, Flavour, Job};
use crate::nginx::Nginx;
use crate::{ALL_CLIENTS, verdict};

const CUTS: u64 = 20;
const ROUNDS: usize = 3;

fn clients() -> impl Iterator<Item = &'static str> {
    ALL_CLIENTS.into_iter().filter(|client| *client != "tower")
}

/// Saves nginx's file, and compares the copy with it. Only our clients have their connections cut.
fn save(
    server: &FaultServer,
    nginx: &Nginx,
    client: &str,
    flavour: Flavour,
) -> Result<(Finished, Record)> {
    // A fifth of a part over, so that the headers and what a cut loses do not add a connection.
    let part = fs::metadata(&nginx.file)?.len() * 10 / (CUTS * 10 + 2);
    let cut_after = matches!(flavour, Flavour::Relance).then_some(part);
    let relay =
        server.script(json!({ "relay": { "port": nginx.port, "cut_after": cut_after } }))?;
    let folder = TempDir::new()?;
    let copy = folder.path().join("copy");
    let finished = client::run(client, flavour, Job::Save(&copy), &format!("{}/file", relay.url))?;
    ensure!(are_equal(&nginx.file, &copy)?, "{client} saved wrong bytes");
    Ok((finished, server.record(&relay.id)?))
}

/// In pieces, since a child's peak memory starts at this process's size.
fn are_equal(one: &Path, other: &Path) -> Result<bool> {
    let open = |path| File::open(path).map(|file| BufReader::with_capacity(1 << 20, file));
    let (mut one, mut other) = (open(one)?, open(other)?);
    loop {
        let (ours, theirs) = (one.fill_buf()?, other.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(ours == theirs);
        }
        one.consume(length);
        other.consume(length);
    }
}

pub fn test(server: &FaultServer) -> Result<()> {
    let nginx = Nginx::serve(50)?;
    for client in clients() {
        let (_, record) = save(server, &nginx, client, Flavour::Relance)?;
        ensure!(record.connections as u64 > CUTS, "{client} was not cut {CUTS} times");
        println!("{client} saved the right file over {} connections", record.connections);
    }
    Ok(())
}

pub fn measure(server: &FaultServer, megabytes: u64) -> Result<()> {
    let nginx = Nginx::serve(megabytes)?;
    println!(
        "\n{megabytes} MB from nginx, cut {CUTS} times, beside the bare client uncut; best of {ROUNDS}. \
         Targets: 1.01 times the bytes, 1.1 times the time, under 20 MB more memory.\n"
    );
    println!(
        "| Client | Connections | Bytes moved | Bare | Time over bare | Added memory | Targets |"
    );
    println!("|---|---|---|---|---|---|---|");
    for client in clients() {
        let (mut bare, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            bare.push(save(server, &nginx, client, Flavour::Bare)?);
            ours.push(save(server, &nginx, client, Flavour::Relance)?);
        }
        let [(bare, _), (ours, record)] = [bare, ours].map(|rounds| {
            rounds
                .into_iter()
                .min_by_key(|(finished, _)| finished.printed)
                .expect("there are rounds")
        });
        let moved = record.relayed_bytes as f64 / (megabytes as f64 * 1e6);
        let time = ours.printed as f64 / bare.printed as f64;
        let memory = (ours.peak_bytes as f64 - bare.peak_bytes as f64) / 1e6;
        let met = verdict(moved <= 1.01 && time <= 1.1 && memory < 20.0);
        let (connections, ms) = (record.connections, bare.printed);
        println!(
            "| {client} | {connections} | {moved:.4} | {ms} ms | {time:.2} | {memory:+.1} MB | {met} |"
        );
    }
    Ok(())
}
