//! The verdicts on real drivers' errors, against real servers.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::{fault_server, javascript, python, services, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Matrix, "rust-drivers", rust_drivers),
    Step::new(Stage::Matrix, "python-drivers", python_drivers),
    Step::new(Stage::Matrix, "js-drivers", javascript_drivers),
    Step::new(Stage::Bench, "openai-job", openai_job),
];

fn rust_drivers(sh: &Shell) -> Result<()> {
    let _servers = services::provide(sh)?;
    sh.set_var("CARGO_TARGET_DIR", tools::root().join("target").join("drivers"));
    sh.change_dir("tests/drivers/rust");
    cmd!(sh, "cargo fmt --check").run()?;
    cmd!(sh, "cargo clippy --quiet --tests -- -D warnings").run()?;
    Ok(cmd!(sh, "cargo test --quiet").run()?)
}

fn python_drivers(sh: &Shell) -> Result<()> {
    let python = python::develop(sh)?;
    let _servers = services::provide(sh)?;
    Ok(cmd!(sh, "{python} -m pytest --quiet --numprocesses=2 tests/drivers/python").run()?)
}

/// Enters the package of the JavaScript drivers, installs them, and returns Node.
fn enter_javascript(sh: &Shell) -> Result<PathBuf> {
    javascript::build(sh)?;
    fault_server::provide(sh)?;
    sh.change_dir("tests/drivers/javascript");
    javascript::install(sh)?;
    tools::find(sh, "node")
}

fn openai_job(sh: &Shell) -> Result<()> {
    let node = enter_javascript(sh)?;
    Ok(cmd!(sh, "{node} openai-job.js").run()?)
}

fn javascript_drivers(sh: &Shell) -> Result<()> {
    let node = enter_javascript(sh)?;
    let _servers = services::provide(sh)?;
    cmd!(sh, "{node} node_modules/prisma/build/index.js generate --no-hints")
        .env("CHECKPOINT_DISABLE", "1")
        // Generating runs no engine, yet would download one unless told that some file is it.
        .env("PRISMA_SCHEMA_ENGINE_BINARY", &node)
        .run()?;
    let mut files = sh.read_dir(".")?;
    files.retain(|file| file.to_string_lossy().ends_with(".test.js"));
    Ok(cmd!(sh, "{node} --test --test-reporter=dot --test-concurrency=3 {files...}")
        .quiet()
        .run()?)
}
