//! Checks on the whole Cargo workspace.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::tools;

pub const STEPS: &[Step] = &[
    Step::new(Stage::Lint, "rustfmt", rustfmt),
    Step::new(Stage::Lint, "clippy", clippy),
    Step::new(Stage::Test, "loom", loom),
    Step::new(Stage::Matrix, "fuzz-lint", lint_fuzz_target),
];

fn rustfmt(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo fmt --all --check").run()?)
}

fn clippy(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings")
        .run()?)
}

fn loom(sh: &Shell) -> Result<()> {
    // The flag changes every crate's fingerprint, so this build gets a folder of its own.
    sh.set_var("CARGO_TARGET_DIR", tools::root().join("target").join("loom"));
    sh.set_var("RUSTFLAGS", "--cfg relance_loom");
    Ok(cmd!(sh, "cargo test --locked --package relance --test loom").run()?)
}

/// The fuzz target is a workspace of its own, and needs a C++ compiler.
fn lint_fuzz_target(sh: &Shell) -> Result<()> {
    sh.change_dir("core/fuzz");
    cmd!(sh, "cargo fmt --check").run()?;
    Ok(cmd!(sh, "cargo clippy --quiet -- -D warnings").run()?)
}
