//! Compiles a crate to WebAssembly and runs wasm-bindgen on it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;
use xshell::cmd;

use crate::tools::{self, WASM_TARGET};

/// Builds `package` with the `wasm` profile and binds its library.
///
/// See [`bind`] for the files that appear in `output`.
pub fn build(package: &str, output: &Path) -> Result<()> {
    let folder = compile(&["--package", package])?;
    bind(&folder.join(package.replace('-', "_")).with_extension("wasm"), output)
}

/// Runs `cargo build` with the `wasm` profile, and returns the folder of its artifacts.
pub fn compile(arguments: &[&str]) -> Result<PathBuf> {
    let (sh, target) = tools::cross_shell(Some(WASM_TARGET))?;
    cmd!(sh, "cargo build --quiet --profile wasm --target {WASM_TARGET} {arguments...}").run()?;
    Ok(target.join(WASM_TARGET).join("wasm"))
}

/// Turns `NAME.wasm` into `NAME.js`, `NAME_bg.wasm` and their types, like `--target web`.
pub fn bind(module: &Path, output: &Path) -> Result<()> {
    Bindgen::new()
        .input_path(module)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(false)
        .generate(output)
}
