//! The table of hedges.

use std::ops::Range;

use relance_simulator::hedging::{self, Hedger};

pub fn print(seeds: Range<u64>, overload_seeds: Range<u64>) {
    println!("| Server | No hedge | After 16 ms | Finagle | relance |");
    println!("|---|--:|--:|--:|--:|");
    for row in hedging::rows() {
        let cells = Hedger::all().map(|hedger| {
            let tail = row.tail(&hedger, seeds.clone());
            format!("{:.0} ms, +{:.1}%", tail.p999.as_secs_f64() * 1e3, 100.0 * tail.extra)
        });
        println!("| {} | {} |", row.title, cells.join(" | "));
    }
    let cells = Hedger::all().map(|hedger| {
        let (collapsed, runs) = hedging::collapses(&hedger, overload_seeds.clone());
        format!("{collapsed} of {runs}")
    });
    println!("| Overload runs that do not recover | {} |\n", cells.join(" | "));
}
