//! The simulator.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Test, "simulator-test", test),
    Step::new(Stage::Manual, "simulate", simulate),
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
