//! The fault server, and the measurements that cross languages.

use std::env::consts::EXE_SUFFIX;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::tools;

pub const STEPS: &[Step] = &[Step::new(Stage::Test, "fault-server", test)];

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
