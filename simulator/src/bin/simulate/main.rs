//! Prints the manual's tables, and draws its charts into the folder given as the argument.

mod chart;
mod hedging;
mod jobs;

use std::env;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use relance::machine::BudgetState;
use relance_simulator::comparison::Incident;
use relance_simulator::table::{self, Measure, Row};
use relance_simulator::{Limiter, contention};

/// No threshold of the budget was chosen on these seeds.
const SEEDS: Range<u64> = 1_000..1_200;
/// An overload row has 18 workloads, of 56,000 calls at most.
const OVERLOAD_SEEDS: Range<u64> = 1_000..1_003;
const JOB_SEEDS: Range<u64> = 1_000..1_010;
const HEDGING_SEEDS: Range<u64> = 1_000..1_020;
const CONTENTION_SEEDS: Range<u64> = 1_000..1_100;

fn main() -> Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).context("name a folder for the charts")?);
    let small = Limiter::Relance(BudgetState::new(10.into())?);
    let limiters = [Limiter::None, Limiter::AWS, Limiter::FINAGLE, Limiter::relance(), small];
    for rows in [table::strengths(), table::weaknesses()] {
        println!("| Workload | No budget | AWS SDK | Finagle | relance | `capacity=10` |");
        println!("|---|--:|--:|--:|--:|--:|");
        for row in rows {
            let cells = limiters.each_ref().map(|limiter| cell(&row, limiter));
            println!("| {} | {} |", row.title, cells.join(" | "));
        }
        println!();
    }

    jobs::print(JOB_SEEDS);
    hedging::print(HEDGING_SEEDS, OVERLOAD_SEEDS);

    println!("| Delays | Writes | Brooker's | Time (ms) | Brooker's |");
    println!("|---|--:|--:|--:|--:|");
    for contender in contention::contenders() {
        let (ours, his) = (contender.cost(100, CONTENTION_SEEDS), contender.reference);
        println!(
            "| {} | {:.0} | {:.0} | {:.0} | {:.0} |",
            contender.title, ours.writes, his.writes, ours.millis, his.millis
        );
    }

    for incident in [Incident::Outage, Incident::Overload] {
        chart::draw(incident, SEEDS.start, &folder.join(incident.name()).with_extension("svg"))?;
    }
    Ok(())
}

fn cell(row: &Row, limiter: &Limiter) -> String {
    match row.measure {
        Measure::Amplification => format!("{:.2}", row.figure(limiter, SEEDS)),
        Measure::Success | Measure::Rescued | Measure::LastSecond | Measure::Afterwards => {
            format!("{:.0}%", 100.0 * row.figure(limiter, SEEDS))
        }
        Measure::Collapsed => {
            let runs = row.workloads.len() * OVERLOAD_SEEDS.count();
            format!("{:.0} of {runs}", runs as f64 * row.figure(limiter, OVERLOAD_SEEDS))
        }
    }
}
