//! Finds the programs that the steps need, or installs them under `target/tools`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";

/// The compiler that micromamba installs when the active one cannot cross-compile.
const CROSS_RUST: [&str; 3] =
    ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0", "rust-src=1.96.0"];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the repository's root")
}

pub fn tools_dir() -> PathBuf {
    root().join("target").join("tools")
}

/// A shell in the repository's root.
pub fn shell() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(root());
    Ok(sh)
}

/// Looks `program` up on the shell's `PATH`. On Windows this also finds `npm.cmd`.
pub fn find(sh: &Shell, program: &str) -> Result<PathBuf> {
    which::which_in(program, sh.var_os("PATH"), sh.current_dir())
        .with_context(|| format!("{program} is missing: install it and put it on PATH"))
}

pub fn prepend_path(sh: &Shell, folders: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let current = sh.var_os("PATH").unwrap_or_default();
    sh.set_var("PATH", env::join_paths(folders.into_iter().chain(env::split_paths(&current)))?);
    Ok(())
}

/// Installs conda-forge `packages` once, and puts their programs first on the shell's `PATH`.
pub fn use_conda(sh: &Shell, name: &str, packages: &[&str]) -> Result<()> {
    let prefix = tools_dir().join(name);
    let stamp = prefix.join("packages.txt");
    let wanted = packages.join(" ");
    if sh.read_file(&stamp).ok().as_ref() != Some(&wanted) {
        let micromamba = find(sh, "micromamba").with_context(|| format!("installing {wanted}"))?;
        sh.remove_path(&prefix)?;
        cmd!(sh, "{micromamba} create -y -q -p {prefix} -c conda-forge {packages...}").run()?;
        sh.write_file(stamp, wanted)?;
    }
    prepend_path(sh, [prefix.join("bin"), prefix.join("Library").join("bin"), prefix])
}

/// A shell whose `cargo` can build for `target`, and the folder that it builds into.
///
/// With `None` for `target`, it has the standard library's source, for `-Zbuild-std`.
pub fn cross_shell(target: Option<&str>) -> Result<(Shell, PathBuf)> {
    let sh = shell()?;
    let sysroot = PathBuf::from(cmd!(sh, "rustc --print sysroot").read()?);
    if !sysroot.join("lib").join("rustlib").join(target.unwrap_or("src")).exists() {
        if find(&sh, "micromamba").is_ok() {
            use_conda(&sh, "rust", &CROSS_RUST)?;
        } else {
            let rustup =
                find(&sh, "rustup").context("cross-compiling needs rustup or micromamba")?;
            match target {
                Some(target) => cmd!(sh, "{rustup} target add {target}").run()?,
                None => cmd!(sh, "{rustup} component add rust-src").run()?,
            }
        }
    }
    // Two compilers that share a folder would rebuild each other's work.
    let output = root().join("target").join("cross");
    sh.set_var("CARGO_TARGET_DIR", &output);
    Ok((sh, output))
}
