//! The fault server, and the measurements that cross languages.

use std::env::consts::EXE_SUFFIX;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::{javascript, python, tools};

pub const STEPS: &[Step] =
    &[Step::new(Stage::Test, "fault-server", test), Step::new(Stage::Bench, "wire", wire)];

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

fn wire(sh: &Shell) -> Result<()> {
    javascript::build(sh)?;
    sh.set_var("NODE", tools::find(sh, "node")?);
    sh.set_var("PYTHON", python::release(sh)?);
    // These count requests and bytes, which optimising the Rust client would not change.
    cmd!(sh, "cargo build --quiet --package wire").run()?;
    Ok(cmd!(sh, "cargo run --quiet --package wire --bin wire").run()?)
}
