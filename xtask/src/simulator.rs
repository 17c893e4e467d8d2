//! The simulator, and the runs that its figures for rate limits are checked against.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::{javascript, python, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Test, "simulator-test", test),
    Step::new(Stage::Manual, "simulate", simulate),
    Step::new(Stage::Bench, "pace", pace),
];

fn test(sh: &Shell) -> Result<()> {
    // The feature keeps the binary compiling.
    Ok(cmd!(sh, "cargo test --quiet --package relance-simulator --features charts").run()?)
}

fn simulate(sh: &Shell) -> Result<()> {
    let charts = sh.create_dir("docs/charts")?;
    cmd!(sh, "cargo run --quiet --release --package relance-simulator --features charts {charts}")
        .run()?;
    Ok(())
}

fn pace(sh: &Shell) -> Result<()> {
    javascript::build(sh)?;
    let python = python::release(sh)?;
    cmd!(sh, "{python} benches/pace/botocore_adaptive.py").run()?;
    sh.set_var("NODE", tools::find(sh, "node")?);
    sh.set_var("PYTHON", python);
    Ok(cmd!(sh, "cargo run --quiet --package pace 3000").run()?)
}
