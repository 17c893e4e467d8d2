//! The playground page.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::consumers::browsers;
use crate::javascript::{self, wasm};
use crate::step::{Stage, Step};
use crate::{python, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Manual, "playground", serve),
    Step::new(Stage::Matrix, "playground-test", test),
];

/// Moves `sh` into the playground's folder, and builds what the page imports.
fn prepare(sh: &Shell) -> Result<()> {
    sh.change_dir("examples/playground");
    javascript::install(sh)?;
    wasm::build("relance-playground", &sh.current_dir().join("generated"))
}

fn serve(sh: &Shell) -> Result<()> {
    prepare(sh)?;
    let node = tools::find(sh, "node")?;
    Ok(cmd!(sh, "{node} site.js").quiet().run()?)
}

fn test(sh: &Shell) -> Result<()> {
    // The tests run the code that the page shows.
    javascript::build(sh)?;
    sh.set_var("PYTHON", python::develop(sh)?);
    browsers::chromium(sh)?;
    prepare(sh)?;
    let npx = tools::find(sh, "npx")?;
    cmd!(sh, "{npx} tsc").run()?;
    // Each file bundles the page into the same folder, so they take turns.
    for name in ["page", "fields", "results", "snippets"] {
        javascript::node_test(sh, &[&format!("tests/{name}.test.js")])?;
    }
    Ok(())
}
