//! Processes in all three languages that share their guards through a real Valkey.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, TempDir, cmd};

use crate::step::{Stage, Step};
use crate::{javascript, python, services, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Manual, "fleet-example", example),
    Step::new(Stage::Matrix, "fleet-test", test),
    Step::new(Stage::Bench, "fleet", bench),
];

const PACKAGES: [&str; 4] = ["--package", "relance-fleet", "--package", "relance-fleet-example"];

/// Sets `PYTHON` and `NODE`, and provides the servers. Keep the result while they are needed.
fn prepare(sh: &Shell, python: &Path) -> Result<TempDir> {
    javascript::build(sh)?;
    sh.set_var("PYTHON", python);
    sh.set_var("NODE", tools::find(sh, "node")?);
    cmd!(sh, "cargo build --quiet {PACKAGES...}").run()?;
    services::provide(sh)
}

fn example(sh: &Shell) -> Result<()> {
    let _servers = prepare(sh, &python::develop(sh)?)?;
    Ok(cmd!(sh, "cargo run --quiet --package relance-fleet --bin fleet-example").run()?)
}

fn test(sh: &Shell) -> Result<()> {
    let python = python::develop(sh)?;
    let _servers = prepare(sh, &python)?;
    cmd!(sh, "cargo test --quiet {PACKAGES...}").run()?;
    cmd!(sh, "{python} -m pytest --quiet --numprocesses=3 tests/fleet/hosts").run()?;
    javascript::node_test(sh, &["--expose-gc", "tests/fleet/hosts/store.test.js"])
}

/// It counts requests, which needs no optimised build.
fn bench(sh: &Shell) -> Result<()> {
    let _servers = prepare(sh, &python::develop(sh)?)?;
    Ok(cmd!(sh, "cargo run --quiet --package relance-fleet --bin fleet-bench").run()?)
}
