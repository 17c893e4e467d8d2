//! Installs the packages as their users do, outside the checkout.

pub mod browsers;

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, TempDir, cmd};

use crate::javascript::{self, node_test};
use crate::step::{Stage, Step};
use crate::{fault_server, python, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Matrix, "release-workflow", release_workflow),
    Step::new(Stage::Matrix, "consumers-npm", npm_tarball),
    Step::new(Stage::Matrix, "consumers-git", git_installs),
];

fn release_workflow(sh: &Shell) -> Result<()> {
    tools::use_conda(sh, "actionlint", &["actionlint"])?;
    let actionlint = tools::find(sh, "actionlint")?;
    Ok(cmd!(sh, "{actionlint} .github/workflows/release.yml").run()?)
}

/// A copy of `tests/consumers` from which nothing in the checkout can be imported.
fn outside(sh: &Shell) -> Result<TempDir> {
    fault_server::provide(sh)?;
    let folder = sh.create_temp_dir()?;
    copy_tree(sh, &tools::root().join("tests").join("consumers"), folder.path())?;
    Ok(folder)
}

fn copy_tree(sh: &Shell, from: &Path, to: &Path) -> Result<()> {
    sh.create_dir(to)?;
    for entry in sh.read_dir(from)? {
        let copy = to.join(entry.strip_prefix(from)?);
        if entry.is_dir() { copy_tree(sh, &entry, &copy)? } else { sh.copy_file(entry, copy)? }
    }
    Ok(())
}

fn npm_tarball(sh: &Shell) -> Result<()> {
    let tarball = javascript::pack(sh)?;
    browsers::chromium(sh)?;
    browsers::firefox(sh)?;
    let folder = outside(sh)?;
    let _inside = sh.push_dir(folder.path());

    let (npm, npx) = (tools::find(sh, "npm")?, tools::find(sh, "npx")?);
    cmd!(sh, "{npm} install --ignore-scripts --loglevel=error {tarball}").run()?;
    cmd!(sh, "{npx} publint run --strict {tarball}").run()?;
    cmd!(sh, "{npx} attw {tarball}").run()?;

    for major in [20, 24] {
        tools::use_conda(sh, &format!("node-{major}"), &[&format!("nodejs={major}")])?;
        node_test(sh, &["node.test.js", "bundlers.test.js"])?;
    }
    tools::use_conda(sh, "bun-deno", &["bun", "deno"])?;
    node_test(sh, &["pages.test.js", "runtimes.test.js"])
}

/// Installs from a repository of one commit, so that uncommitted work is tested too.
fn git_installs(sh: &Shell) -> Result<()> {
    let folder = outside(sh)?;
    let repository = folder.path().join("relance.git");
    let git = tools::find(sh, "git")?;
    cmd!(sh, "{git} init --quiet --bare {repository}").run()?;
    let snapshot = || cmd!(sh, "{git} --git-dir {repository} --work-tree .");
    snapshot().args(["add", "--all"]).run()?;
    snapshot()
        .args(["-c", "user.name=xtask", "-c", "user.email=", "commit", "--quiet", "-m", "Snapshot"])
        .run()?;

    sh.set_var("REPOSITORY", repository);
    sh.set_var("README", tools::root().join("README.md"));
    sh.set_var("PYTHON", python::system_python(sh)?);
    let _inside = sh.push_dir(folder.path());
    node_test(sh, &["git.test.js"])
}
