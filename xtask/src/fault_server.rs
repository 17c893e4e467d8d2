//! The fault server, and the measurements that cross languages.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::{javascript, python, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Test, "fault-server", test),
    Step::new(Stage::Matrix, "nginx", nginx),
    Step::new(Stage::Bench, "wire", wire),
    Step::new(Stage::Bench, "downloads", downloads),
    Step::new(Stage::Bench, "rust-tail", tail),
];

/// Builds the fault server, and sets `FAULT_SERVER` on `sh` to the path of its binary.
pub fn provide(sh: &Shell) -> Result<()> {
    // `sh` may be set up for another compiler or another folder.
    let host = tools::shell()?;
    let target = tools::root().join("target");
    cmd!(host, "cargo build --quiet --package fault-server --target-dir {target}").run()?;
    sh.set_var("FAULT_SERVER", target.join("debug").join(format!("fault-server{EXE_SUFFIX}")));
    Ok(())
}

fn test(sh: &Shell) -> Result<()> {
    provide(sh)?;
    Ok(cmd!(sh, "cargo test --quiet --package fault-server").run()?)
}

/// Runs `benches/wire`, which starts clients in all three languages.
fn run_wire(sh: &Shell, python: &Path, profile: &str, arguments: &[&str]) -> Result<()> {
    javascript::build(sh)?;
    sh.set_var("NODE", tools::find(sh, "node")?);
    sh.set_var("PYTHON", python);
    let build = ["--quiet", "--package", "wire", "--profile", profile];
    cmd!(sh, "cargo build {build...}").run()?;
    Ok(cmd!(sh, "cargo run {build...} --bin wire -- {arguments...}").run()?)
}

fn wire(sh: &Shell) -> Result<()> {
    // These count requests and bytes, which optimising the Rust client would not change.
    run_wire(sh, &python::release(sh)?, "dev", &[])
}

fn tail(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo run --quiet --release --package wire --bin wire-tail").run()?)
}

fn nginx(sh: &Shell) -> Result<()> {
    let python = python::develop(sh)?;
    tools::use_conda(sh, "nginx", &["nginx"])?;
    run_wire(sh, &python, "dev", &["nginx"])
}

fn downloads(sh: &Shell) -> Result<()> {
    let python = python::release(sh)?;
    tools::use_conda(sh, "nginx", &["nginx"])?;
    run_wire(sh, &python, "release", &["downloads", "1000"])
}
