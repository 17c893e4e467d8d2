//! Reads the policy file that the Python and JavaScript examples also read.

use relance::Policy;

fn main() -> anyhow::Result<()> {
    let document = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../policy.json"))?;
    let policy: Policy = serde_json::from_slice(&document)?;
    println!("delays for seed 1: {:?}", policy.schedule(1).collect::<Vec<_>>());
    Ok(())
}
