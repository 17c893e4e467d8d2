//! The verdicts on real drivers' errors, against real servers.

use anyhow::Result;
use xshell::Shell;

use crate::step::{Stage, Step};
use crate::{javascript, services, tools};

pub const STEPS: &[Step] = &[Step::new(Stage::Matrix, "js-drivers", javascript_drivers)];

fn javascript_drivers(sh: &Shell) -> Result<()> {
    javascript::build(sh)?;
    let _servers = services::provide(sh)?;
    sh.change_dir(tools::root().join("tests/drivers/javascript"));
    javascript::install(sh)?;
    javascript::node_test(sh, &[])
}
