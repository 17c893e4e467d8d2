//! Installs the packages as their users do, outside the checkout.

pub mod browsers;

use anyhow::Result;
use xshell::Shell;

use crate::step::{Stage, Step};

pub const STEPS: &[Step] = &[Step::new(Stage::Manual, "browsers", both_browsers)];

fn both_browsers(sh: &Shell) -> Result<()> {
    browsers::chromium(sh)?;
    browsers::firefox(sh)
}
