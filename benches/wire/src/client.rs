//! Runs a client in a process of its own, with default settings.

use std::env;
use std::io::read_to_string;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub enum Flavour {
    Bare,
    Relance,
}

#[derive(Clone, Copy)]
pub enum Job<'a> {
    /// Starts `count` GETs evenly over `spread_ms`. Prints how many succeeded.
    Calls { count: u64, spread_ms: u64 },
    /// PUTs a stream of this many bytes. Prints the status.
    Upload(u64),
    /// Streams a response. Prints its length.
    Download,
    /// Saves a response to this file, and flushes it to the disk. Prints the milliseconds taken.
    Save(&'a Path),
}

pub struct Finished {
    pub printed: u64,
    pub peak_bytes: u64,
}

fn command(client: &str) -> Result<Command> {
    let (program, script) = match client {
        "reqwest" | "tower" => {
            let name = format!("wire-client{}", env::consts::EXE_SUFFIX);
            return Ok(Command::new(env::current_exe()?.with_file_name(name)));
        }
        "fetch" => ("NODE", "client.js"),
        _ => ("PYTHON", "client.py"),
    };
    let mut command = Command::new(env::var_os(program).with_context(|| format!("set {program}"))?);
    command.arg(script).current_dir(env!("CARGO_MANIFEST_DIR"));
    Ok(command)
}

pub fn run(client: &str, flavour: Flavour, job: Job, url: &str) -> Result<Finished> {
    let flavour = match flavour {
        Flavour::Bare => "bare",
        Flavour::Relance => "relance",
    };
    let mut command = command(client)?;
    let (job, amount, spread_ms) = match job {
        Job::Calls { count, spread_ms } => ("calls", count, spread_ms),
        Job::Upload(bytes) => ("upload", bytes, 0),
        Job::Download => ("download", 0, 0),
        Job::Save(path) => {
            command.env("SAVE_AS", path);
            ("save", 0, 0)
        }
    };
    let mut child = command
        .args([client, flavour, job, url, &amount.to_string(), &spread_ms.to_string()])
        .stdout(Stdio::piped())
        .spawn()?;
    let printed = read_to_string(child.stdout.take().context("stdout is piped")?)?;
    let ended = child.wait4()?;
    ensure!(ended.status.success(), "{job} through {flavour} {client} failed");
    Ok(Finished { printed: printed.trim().parse()?, peak_bytes: ended.rusage.maxrss })
}
