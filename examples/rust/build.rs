//! Turns each `rust` block of the README and the manual into a test, for `tests/snippets.rs`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const PLACEHOLDER: &str = "\"https://api.example.com";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../README.md");
    println!("cargo::rerun-if-changed=../../docs");
    let mut tests = String::new();
    for page in glob::glob("../../README.md")?.chain(glob::glob("../../docs/**/*.md")?) {
        let page = page?;
        // Their blocks need real servers, which `tests/drivers` and `tests/fleet` have.
        if page.ends_with("recipes.md") || page.ends_with("fleet.md") {
            continue;
        }
        let name = page.strip_prefix("../..")?.with_extension("").to_string_lossy().to_lowercase();
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let text = fs::read_to_string(&page)?;
        let mut lines = text.lines().zip(1..);
        while let Some((_, number)) = lines.find(|(line, _)| line.trim().starts_with("```rust")) {
            let block =
                lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
            tests += &test(&format!("{name}_line_{number}"), &block.collect::<Vec<_>>().join("\n"));
        }
    }
    assert!(!tests.is_empty(), "the manual has no `rust` block");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("snippets.rs"), tests)?)
}

fn test(name: &str, block: &str) -> String {
    let mut pieces = block.split(PLACEHOLDER);
    let mut code = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        code += &format!("flaky(\"{}", piece.replacen('"', "\")", 1));
    }
    if !code.contains("fn main(") {
        code = format!("#[tokio::main] async fn main() -> Fallible {{\n{code}\nOk(()) }}");
    }
    format!("#[test] fn {name}() -> impl Termination {{ server();\n{code}\nmain() }}\n")
}
