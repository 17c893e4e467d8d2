//! Builds, tests, measures and packages the three packages. Each step installs what it needs.

mod consumers;
mod drivers;
mod fault_server;
mod fleet;
mod javascript;
mod lint_rules;
mod playground;
mod python;
mod rust;
mod services;
mod simulator;
mod step;
mod tools;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use step::{Stage, Step, run_all};

const AREAS: &[&[Step]] = &[
    workspace::STEPS,
    rust::STEPS,
    python::STEPS,
    javascript::STEPS,
    fault_server::STEPS,
    drivers::STEPS,
    fleet::STEPS,
    simulator::STEPS,
    lint_rules::STEPS,
    playground::STEPS,
    consumers::STEPS,
];

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Show a Rust, a Python and a Node program riding out a flaky server
    Demo,
    /// Run the linters, the type checkers and the tests
    Test {
        /// Also test the installed packages in every supported runtime, bundler and browser
        #[arg(long)]
        all: bool,
    },
    /// Write the wheel, the sdist and the npm tarball to dist/, and check the crate
    Package,
    /// Measure the packages beside their rivals
    Bench {
        /// Run only the benchmarks whose name starts with this
        prefix: Option<String>,
    },
    /// Print the simulator's tables and redraw the manual's charts
    Simulate,
    /// Serve the playground page
    Playground,
    /// Run a server for a test, until standard input ends
    #[command(hide = true)]
    Serve { kind: services::Kind },
    /// Run single steps
    Run {
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// List the steps that `run` takes
    List,
}

fn steps() -> impl Iterator<Item = &'static Step> {
    AREAS.iter().copied().flatten()
}

fn staged(stages: &[Stage]) -> impl Iterator<Item = &'static Step> {
    stages.iter().flat_map(|stage| steps().filter(move |step| step.stage == *stage))
}

fn run_named(name: &str) -> Result<()> {
    run_all(steps().filter(|step| step.name == name))
}

fn main() -> ExitCode {
    // A backtrace of xtask would bury the output of the step that failed.
    let result = run(Command::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo => run_all(staged(&[Stage::Demo])),
        Command::Test { all: false } => run_all(staged(&[Stage::Lint, Stage::Test])),
        Command::Test { all: true } => {
            run_all(staged(&[Stage::Lint, Stage::Test, Stage::Demo, Stage::Matrix]))
        }
        Command::Package => run_all(staged(&[Stage::Package])),
        Command::Bench { prefix } => {
            let prefix = prefix.unwrap_or_default();
            run_all(staged(&[Stage::Bench]).filter(|step| step.name.starts_with(&prefix)))
        }
        Command::Simulate => run_named("simulate"),
        Command::Playground => run_named("playground"),
        Command::Serve { kind } => services::serve(kind),
        Command::Run { names } => names.iter().try_for_each(|name| run_named(name)),
        Command::List => {
            steps().for_each(|step| println!("{}", step.name));
            Ok(())
        }
    }
}
