//! The crate.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::consumers::browsers;
use crate::javascript::{self, wasm};
use crate::step::{Stage, Step};
use crate::{fault_server, tools};

/// Features whose dependency asks for more than the crate's `rust-version`.
const NEED_NEWER_RUST: [&str; 3] = ["redis", "sqlx", "tonic"];

pub const STEPS: &[Step] = &[
    Step::new(Stage::Demo, "rust-demo", demo),
    Step::new(Stage::Test, "rust-test", test),
    Step::new(Stage::Test, "rust-examples", examples),
    Step::new(Stage::Test, "rust-mistakes", mistakes),
    Step::new(Stage::Matrix, "rust-features", features),
    Step::new(Stage::Matrix, "rust-bare-metal", bare_metal),
    Step::new(Stage::Matrix, "rust-msrv", msrv),
    Step::new(Stage::Matrix, "rust-web", web),
    Step::new(Stage::Package, "rust-package", package),
    Step::new(Stage::Bench, "rust-bench", bench),
];

fn demo(sh: &Shell) -> Result<()> {
    run_example(sh, "flaky")
}

fn run_example(sh: &Shell, name: &str) -> Result<()> {
    Ok(cmd!(sh, "cargo run --quiet --package relance-examples --example {name}").run()?)
}

fn test(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo test --quiet --all-features --package relance --package relance-examples")
        .run()?;
    // Alone, so that no other package turns `std` on.
    Ok(cmd!(sh, "cargo test --quiet --package relance-no-std-example").run()?)
}

fn examples(sh: &Shell) -> Result<()> {
    for file in sh.read_dir("examples/rust/examples")? {
        run_example(sh, &file.file_stem().context("an example has a name")?.to_string_lossy())?;
    }
    Ok(())
}

/// Common mistakes get a compiler message that names the fix.
fn mistakes(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo build --quiet --package relance").run()?;
    let (built, output) = (tools::root().join("target").join("debug"), sh.create_temp_dir()?);
    let (output, dependencies) = (output.path(), built.join("deps"));
    for file in sh.read_dir("core/tests/mistakes")? {
        // JSON keeps the messages apart from the quoted source, which has the comments.
        let options =
            ["--edition=2024", "--crate-type=lib", "--error-format=json", "--extern=relance"];
        let rustc = cmd!(
            sh,
            "rustc {options...} -L {built} -L dependency={dependencies} --out-dir {output} {file}"
        );
        let said = rustc.quiet().ignore_status().read_stderr()?;
        let said: Vec<Value> = said.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let notes = said.iter().filter_map(|it| it["children"].as_array()).flatten();
        let said: String =
            said.iter().chain(notes).filter_map(|it| it["message"].as_str()).collect();
        for (_, fix) in sh.read_file(&file)?.lines().filter_map(|line| line.split_once("// fix: "))
        {
            ensure!(said.contains(fix), "{} is not told {fix:?}, but: {said}", file.display());
        }
    }
    Ok(())
}

/// What `cargo metadata` says of the crate.
fn manifest(sh: &Shell) -> Result<Value> {
    let metadata = cmd!(sh, "cargo metadata --no-deps --format-version 1").quiet().read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    packages.find(|package| package["name"] == "relance").cloned().context("no package relance")
}

fn public_features(manifest: &Value) -> Result<impl Iterator<Item = &str>> {
    let names = manifest["features"].as_object().context("no features")?.keys();
    Ok(names.map(String::as_str).filter(|name| !name.starts_with('_') && *name != "default"))
}

fn features(sh: &Shell) -> Result<()> {
    for feature in public_features(&manifest(sh)?)?.chain([""]) {
        let only = ["--no-default-features", "--features", feature];
        cmd!(sh, "cargo clippy --quiet --package relance {only...} -- -D warnings").run()?;
    }
    let rustdoc = cmd!(sh, "cargo doc --quiet --package relance --all-features --no-deps");
    Ok(rustdoc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn bare_metal(_: &Shell) -> Result<()> {
    let (sh, _) = tools::cross_shell(None)?;
    // Only `core` is built, so a use of `alloc` or `std` fails.
    let target = ["-Zbuild-std=core", "--target", "thumbv7em-none-eabihf"];
    let build = cmd!(sh, "cargo build --quiet {target...} --package relance-no-std-example");
    Ok(build.env("RUSTC_BOOTSTRAP", "1").run()?)
}

fn msrv(sh: &Shell) -> Result<()> {
    let manifest = manifest(sh)?;
    let version = manifest["rust_version"].as_str().context("no rust-version")?;
    if tools::find(sh, "micromamba").is_ok() {
        tools::use_conda(sh, "rust-msrv", &[&format!("rust={version}")])?;
    } else {
        let rustup = tools::find(sh, "rustup").context("this needs rustup or micromamba")?;
        cmd!(sh, "{rustup} toolchain install {version} --profile minimal").run()?;
        sh.set_var("RUSTUP_TOOLCHAIN", version);
    }
    let compiler = cmd!(sh, "rustc --version").read()?;
    ensure!(compiler.starts_with(&format!("rustc {version}")), "wanted {version}, got {compiler}");
    sh.set_var("CARGO_TARGET_DIR", tools::root().join("target").join("msrv"));
    let features = public_features(&manifest)?.filter(|name| !NEED_NEWER_RUST.contains(name));
    let features = features.collect::<Vec<_>>().join(",");
    Ok(cmd!(sh, "cargo check --quiet --locked --package relance --features {features}").run()?)
}

fn web(sh: &Shell) -> Result<()> {
    let output = tools::root().join("target").join("web-example");
    wasm::build("relance-web-example", &output)?;
    sh.set_var("WEB_EXAMPLE", output);
    javascript::install(sh)?;
    fault_server::provide(sh)?;
    browsers::chromium(sh)?;
    javascript::node_test(sh, &["examples/rust/web/browser.test.mjs"])
}

fn package(sh: &Shell) -> Result<()> {
    let files = cmd!(sh, "cargo package --package relance --allow-dirty --list").read()?;
    for wanted in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
        ensure!(files.lines().any(|file| file == wanted), "the crate lacks {wanted}");
    }
    Ok(cmd!(sh, "cargo package --quiet --package relance --allow-dirty").run()?)
}

fn bench(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo bench --quiet --package relance-benches").run()?)
}
