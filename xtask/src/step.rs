//! A named piece of work, and the command that it belongs to.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::tools;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Only `cargo xtask run NAME` runs it.
    Manual,
    Demo,
    /// Formatters, linters and type checkers.
    Lint,
    /// Quick tests, with no browser.
    Test,
    /// Other runtimes, browsers and installed packages: `test --all`.
    Matrix,
    Package,
    Bench,
}

pub struct Step {
    pub name: &'static str,
    pub stage: Stage,
    /// Gets a shell of its own, in the repository's root.
    pub run: fn(&Shell) -> Result<()>,
}

impl Step {
    pub const fn new(stage: Stage, name: &'static str, run: fn(&Shell) -> Result<()>) -> Self {
        Self { name, stage, run }
    }
}

/// Runs `steps` in order, up to the first that fails.
pub fn run_all<'a>(steps: impl Iterator<Item = &'a Step>) -> Result<()> {
    let mut timings = Vec::new();
    for step in steps {
        eprintln!("\n=== {}", step.name);
        let started = Instant::now();
        (step.run)(&tools::shell()?).with_context(|| format!("step {} failed", step.name))?;
        timings.push((step.name, started.elapsed().as_secs_f64()));
    }
    ensure!(!timings.is_empty(), "no step has that name; `cargo xtask list` shows them");
    eprintln!();
    for (name, seconds) in timings {
        eprintln!("ok {seconds:6.1} s  {name}");
    }
    Ok(())
}
