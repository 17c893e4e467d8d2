//! The npm package.

pub mod wasm;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::tools;

pub const STEPS: &[Step] =
    &[Step::new(Stage::Manual, "js-prepare", prepare), Step::new(Stage::Lint, "js-lint", lint)];

/// Installs the root `package.json`'s dependencies, unless they match the lock file already.
pub fn install(sh: &Shell) -> Result<()> {
    let stamp = "node_modules/.installed-lock.json";
    let lock = sh.read_file("package-lock.json")?;
    if sh.read_file(stamp).ok().as_ref() != Some(&lock) {
        let npm = tools::find(sh, "npm")?;
        cmd!(sh, "{npm} ci --ignore-scripts --loglevel=error").run()?;
        sh.write_file(stamp, lock)?;
    }
    Ok(())
}

/// Builds the package. npm runs this when it installs from git, after the dependencies.
fn prepare(_: &Shell) -> Result<()> {
    wasm::build("relance-wasm", &tools::root().join("bindings-wasm/js/generated"))
}

fn lint(sh: &Shell) -> Result<()> {
    install(sh)?;
    let npx = tools::find(sh, "npx")?;
    Ok(cmd!(sh, "{npx} biome check --error-on-warnings").run()?)
}
