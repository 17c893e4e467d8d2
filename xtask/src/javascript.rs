//! The npm package.

pub mod wasm;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::{fault_server, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Manual, "js-prepare", prepare),
    Step::new(Stage::Demo, "js-demo", demo),
    Step::new(Stage::Lint, "js-lint", lint),
    Step::new(Stage::Test, "js-test", test),
    Step::new(Stage::Matrix, "js-runtimes", runtimes),
    Step::new(Stage::Bench, "js-bench", bench),
    Step::new(Stage::Bench, "js-bench-sockets", bench_sockets),
    Step::new(Stage::Package, "js-package", |sh| pack(sh).map(drop)),
];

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

/// Builds the package, so that any file under the root `package.json` can import `relance`.
pub fn build(sh: &Shell) -> Result<()> {
    static BUILT: AtomicBool = AtomicBool::new(false);
    if !BUILT.swap(true, Ordering::Relaxed) {
        install(sh)?;
        prepare(sh)?;
    }
    Ok(())
}

/// Writes the tarball to `dist/`, and returns its path.
pub fn pack(sh: &Shell) -> Result<PathBuf> {
    build(sh)?;
    let dist = sh.create_dir("dist")?;
    let npm = tools::find(sh, "npm")?;
    cmd!(sh, "{npm} pack --ignore-scripts --loglevel=error --pack-destination {dist}").run()?;
    Ok(dist.join(concat!("relance-", env!("CARGO_PKG_VERSION"), ".tgz")))
}

/// Compiles, type-checks and bundles. npm runs this itself when it installs from git.
fn prepare(sh: &Shell) -> Result<()> {
    wasm::build("relance-wasm", &tools::root().join("bindings-wasm/js/generated"))?;
    wasm::build("relance-wasm-store", &tools::root().join("bindings-wasm/js/generated"))?;
    node(sh, &["bindings-wasm/build/index.js"])
}

fn node(sh: &Shell, arguments: &[&str]) -> Result<()> {
    let node = tools::find(sh, "node")?;
    Ok(cmd!(sh, "{node} {arguments...}").run()?)
}

/// Runs test files on the Node that is first on the shell's `PATH`, and says which that is.
pub fn node_test(sh: &Shell, files: &[&str]) -> Result<()> {
    let node = tools::find(sh, "node")?;
    cmd!(sh, "{node} --version").run()?;
    Ok(cmd!(sh, "{node} --test --test-reporter=spec {files...}").run()?)
}

fn demo(sh: &Shell) -> Result<()> {
    build(sh)?;
    fault_server::provide(sh)?;
    node(sh, &["examples/javascript/demo.js"])
}

fn lint(sh: &Shell) -> Result<()> {
    build(sh)?;
    let npx = tools::find(sh, "npx")?;
    cmd!(sh, "{npx} biome check --error-on-warnings").run()?;
    cmd!(sh, "{npx} tsc --project bindings-wasm/tests/types").run()?;
    // The crate is empty on any other target, so the workspace's clippy does not see it.
    let (cross, _) = tools::cross_shell(Some(tools::WASM_TARGET))?;
    let target = tools::WASM_TARGET;
    Ok(cmd!(cross, "cargo clippy --quiet -p relance-wasm* --target {target} -- -D warnings")
        .run()?)
}

fn test(sh: &Shell) -> Result<()> {
    build(sh)?;
    fault_server::provide(sh)?;
    let node = tools::find(sh, "node")?;
    let mut files = sh.read_dir("bindings-wasm/tests")?;
    files.retain(|file| file.to_string_lossy().ends_with(".test.js"));
    Ok(cmd!(sh, "{node} --test --test-reporter=dot {files...}").quiet().run()?)
}

fn runtimes(sh: &Shell) -> Result<()> {
    build(sh)?;
    fault_server::provide(sh)?;
    tools::use_conda(sh, "bun-deno", &["bun", "deno"])?;
    node_test(sh, &["bindings-wasm/tests/runtimes.js"])
}

fn bench(sh: &Shell) -> Result<()> {
    build(sh)?;
    // The rivals' current releases need a current Node.
    tools::use_conda(sh, "node-24", &["nodejs=24"])?;
    node(sh, &["benches/javascript/index.js"])
}

fn bench_sockets(sh: &Shell) -> Result<()> {
    build(sh)?;
    fault_server::provide(sh)?;
    node(sh, &["benches/javascript/sockets.js"])
}
