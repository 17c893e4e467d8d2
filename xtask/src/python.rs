//! The Python package.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::{fault_server, tools};

pub const STEPS: &[Step] = &[
    Step::new(Stage::Manual, "python-develop", |sh| develop(sh).map(drop)),
    Step::new(Stage::Demo, "python-demo", demo),
    Step::new(Stage::Lint, "python-lint", lint),
    Step::new(Stage::Test, "python-test", test),
    Step::new(Stage::Matrix, "python-matrix", matrix),
    Step::new(Stage::Package, "python-package", package),
    Step::new(Stage::Bench, "python-bench", bench),
    Step::new(Stage::Bench, "python-batch", |sh| over_sockets(sh, "batch")),
    Step::new(Stage::Bench, "python-tail", |sh| over_sockets(sh, "tail")),
];

/// A conda-forge interpreter: a name for its folder, and its packages.
type Runtime = (&'static str, &'static [&'static str]);
const OLDEST: Runtime = ("python-3.11", &["python=3.11"]);
const NEWEST: Runtime = ("python-3.14", &["python=3.14", "python_abi=3.14=*_cp314"]);
const FREE_THREADED: Runtime = ("python-3.14t", &["python-freethreading=3.14"]);

/// A program of the virtualenv `venv`.
pub fn program(venv: &Path, name: &str) -> PathBuf {
    venv.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(format!("{name}{EXE_SUFFIX}"))
}

/// The user's own interpreter.
pub fn system_python(sh: &Shell) -> Result<PathBuf> {
    let launcher = tools::find(sh, if cfg!(windows) { "python" } else { "python3" })?;
    let locate = "import sys; assert sys.version_info >= (3, 11); print(sys.executable)";
    let path = cmd!(sh, "{launcher} -c {locate}").read();
    Ok(path.context("Python 3.11 or later is missing: put it first on PATH")?.into())
}

fn conda_python((name, packages): Runtime) -> Result<PathBuf> {
    let sh = tools::shell()?;
    tools::use_conda(&sh, name, packages)?;
    tools::find(&sh, "python")
}

/// uv fills a virtualenv in seconds where pip takes a minute.
fn uv(sh: &Shell) -> Result<PathBuf> {
    let venv = tools::tools_dir().join("uv");
    let uv = program(&venv, "uv");
    if !uv.exists() {
        let (system, python) = (system_python(sh)?, program(&venv, "python"));
        cmd!(sh, "{system} -m venv {venv}").run()?;
        cmd!(sh, "{python} -m pip install --quiet uv").run()?;
    }
    Ok(uv)
}

/// Makes `venv` if need be, with a dependency group of pyproject.toml, and returns its interpreter.
fn virtualenv(sh: &Shell, base: &Path, venv: &Path, group: &str) -> Result<PathBuf> {
    let (uv, python) = (uv(sh)?, program(venv, "python"));
    // uv compiles nothing, so without a cache every process would compile all that it imports.
    sh.set_var("PYTHONDONTWRITEBYTECODE", "");
    if !python.exists() {
        cmd!(sh, "{uv} venv --quiet --clear --python {base} {venv}").run()?;
    }
    cmd!(sh, "{uv} pip install --quiet --python {python} --group {group}").run()?;
    Ok(python)
}

/// The interpreter of a virtualenv that has the development tools and a debug build of the package.
pub fn develop(sh: &Shell) -> Result<PathBuf> {
    static BUILT: AtomicBool = AtomicBool::new(false);
    let venv = tools::tools_dir().join("venv");
    let (uv, python) = (uv(sh)?, program(&venv, "python"));
    tools::prepend_path(sh, [&python, &uv].into_iter().filter_map(|it| Some(it.parent()?.into())))?;
    virtualenv(sh, &system_python(&tools::shell()?)?, &venv, "dev")?;
    if !BUILT.swap(true, Ordering::Relaxed) {
        cmd!(sh, "{python} -m maturin develop --quiet --uv")
            .env("VIRTUAL_ENV", &venv)
            .env_remove("CONDA_PREFIX")
            .run()?;
    }
    Ok(python)
}

/// Builds a wheel for `interpreter` and returns it. Its folder holds nothing older.
fn wheel(sh: &Shell, interpreter: &Path, folder: &str, options: &[&str]) -> Result<PathBuf> {
    let venv = tools::tools_dir().join("venv-build");
    virtualenv(sh, &system_python(sh)?, &venv, "build")?;
    let maturin = program(&venv, "maturin");
    let out = tools::root().join("target").join("wheels").join(folder);
    sh.remove_path(&out)?;
    cmd!(sh, "{maturin} build --quiet --interpreter {interpreter} --out {out} {options...}")
        .run()?;
    let is_wheel = |path: &PathBuf| path.extension().is_some_and(|it| it == "whl");
    sh.read_dir(&out)?.into_iter().find(is_wheel).context("maturin wrote no wheel")
}

fn install(sh: &Shell, python: &Path, wheel: &Path) -> Result<()> {
    let uv = uv(sh)?;
    Ok(cmd!(sh, "{uv} pip install --quiet --reinstall --python {python} {wheel}").run()?)
}

/// The interpreter of a virtualenv that has the release wheel, the HTTP clients and our rivals.
pub fn release(sh: &Shell) -> Result<PathBuf> {
    let system = system_python(sh)?;
    let python = virtualenv(sh, &system, &tools::tools_dir().join("venv-bench"), "bench")?;
    install(sh, &python, &wheel(sh, &system, "bench", &["--release"])?)?;
    Ok(python)
}

fn demo(sh: &Shell) -> Result<()> {
    let python = develop(sh)?;
    fault_server::provide(sh)?;
    Ok(cmd!(sh, "{python} examples/python/demo.py").run()?)
}

fn lint(sh: &Shell) -> Result<()> {
    let python = develop(sh)?;
    cmd!(sh, "{python} -m ruff format --check").run()?;
    cmd!(sh, "{python} -m ruff check").run()?;
    cmd!(sh, "lint-imports --no-cache").run()?;
    cmd!(sh, "{python} -m mypy").run()?;
    cmd!(sh, "{python} -m mypy.stubtest relance._native").run()?;
    Ok(cmd!(sh, "{python} -m pyright --pythonpath {python}").run()?)
}

/// Most of the tests' time is spent waiting on sockets, so more workers than cores pay off.
const PYTEST: [&str; 5] = ["-m", "pytest", "--quiet", "--numprocesses=4", "--dist=worksteal"];

fn test(sh: &Shell) -> Result<()> {
    let python = develop(sh)?;
    fault_server::provide(sh)?;
    Ok(cmd!(sh, "{python} {PYTEST...}").run()?)
}

/// Tests the wheels in virtualenvs outside the checkout. The abi3 one is built from the sdist.
fn matrix(sh: &Shell) -> Result<()> {
    fault_server::provide(sh)?;
    let abi3 = wheel(sh, &system_python(sh)?, "abi3", &["--release", "--sdist"])?;
    let free_threaded = wheel(sh, &conda_python(FREE_THREADED)?, "free-threaded", &[])?;
    let tests = tools::root().join("bindings-python").join("tests");
    for (runtime, wheel) in [(OLDEST, &abi3), (NEWEST, &abi3), (FREE_THREADED, &free_threaded)] {
        let outside = sh.create_temp_dir()?;
        let python = virtualenv(sh, &conda_python(runtime)?, &outside.path().join("venv"), "test")?;
        install(sh, &python, wheel)?;
        let _inside = sh.push_dir(outside.path());
        cmd!(sh, "{python} -VV").run()?;
        cmd!(sh, "{python} {PYTEST...} -m 'not checkout' {tests}").run()?;
    }
    Ok(())
}

fn package(sh: &Shell) -> Result<()> {
    let dist = sh.create_dir("dist")?;
    let abi3 = wheel(sh, &system_python(sh)?, "abi3", &["--release", "--sdist"])?;
    let mut files = sh.read_dir(abi3.parent().context("the wheel has no folder")?)?;
    let free_threaded = match tools::find(sh, "micromamba") {
        Ok(_) => Some(conda_python(FREE_THREADED)?),
        Err(_) => tools::find(sh, "python3.14t").ok(),
    };
    match free_threaded {
        Some(python) => files.push(wheel(sh, &python, "free-threaded", &["--release"])?),
        None => eprintln!("no free-threaded wheel: it needs python3.14t or micromamba on PATH"),
    }
    files.iter().try_for_each(|file| Ok(sh.copy_file(file, &dist)?))
}

fn bench(sh: &Shell) -> Result<()> {
    let python = release(sh)?;
    Ok(cmd!(sh, "{python} benches/python/main.py").run()?)
}

fn over_sockets(sh: &Shell, script: &str) -> Result<()> {
    let python = release(sh)?;
    fault_server::provide(sh)?;
    Ok(cmd!(sh, "{python} benches/python/{script}.py").run()?)
}
