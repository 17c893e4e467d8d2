//! Tests the ast-grep rules in `lint/`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::step::{Stage, Step};
use crate::tools;

pub const STEPS: &[Step] = &[Step::new(Stage::Test, "lint-rules", test)];

const AST_GREP_VERSION: &str = "0.51.3";
const CONFIG: &str = "lint/sgconfig.yml";

fn test(sh: &Shell) -> Result<()> {
    let ast_grep = install(sh)?;
    cmd!(sh, "{ast_grep} test -c {CONFIG} --skip-snapshot-tests").run()?;
    every_file_type_is_scanned(sh, &ast_grep)
}

fn install(sh: &Shell) -> Result<PathBuf> {
    let prefix = tools::tools_dir().join(format!("ast-grep-{AST_GREP_VERSION}"));
    let programs = prefix.join("node_modules").join(".bin");
    if !programs.exists() {
        let npm = tools::find(sh, "npm")?;
        let package = format!("@ast-grep/cli@{AST_GREP_VERSION}");
        sh.create_dir(&prefix)?;
        cmd!(sh, "{npm} install --prefix {prefix} --no-audit --no-fund --loglevel=error {package}")
            .run()?;
    }
    tools::prepend_path(sh, [programs])?;
    tools::find(sh, "ast-grep")
}

/// The samples have no file names, so they do not test which parser a file gets.
fn every_file_type_is_scanned(sh: &Shell, ast_grep: &Path) -> Result<()> {
    let script = "function load() { try { get(); } catch { load(); } }\n";
    let sources = [
        ("js jsx mjs cjs tsx", format!("const page = <p>It's {{late}}</p>;\n{script}")),
        ("ts mts cts", format!("const size = <number>value;\n{script}")),
        ("py", "def load():\n  try: get()\n  except OSError: load()\n".to_owned()),
    ];
    let folder = sh.create_temp_dir()?;
    for (extensions, source) in sources {
        for extension in extensions.split(' ') {
            let file = folder.path().join("sample").with_extension(extension);
            sh.write_file(&file, &source)?;
            let report =
                cmd!(sh, "{ast_grep} scan -c {CONFIG} --report-style=short {file}").read()?;
            ensure!(
                report.lines().count() == 1 && report.contains(&format!("sample.{extension}:")),
                "expected one finding, with its place, in a .{extension} file, got: {report}"
            );
        }
    }
    Ok(())
}
