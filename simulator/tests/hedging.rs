//! What the manual says of hedges, on a seed that its table does not use.

use relance_simulator::hedging::{Hedger, Tail, rows};

const SEED: std::ops::Range<u64> = 7..8;

fn unhedged_and_hedged(title: &str) -> (Tail, Tail) {
    let row = rows().into_iter().find(|row| row.title == title).unwrap();
    (row.tail(&Hedger::None, SEED), row.tail(&Hedger::Relance(Box::default()), SEED))
}

#[test]
fn stalls_leave_the_tail_for_few_requests() {
    let (unhedged, hedged) = unhedged_and_hedged("2% of requests stall for 1 s");
    assert!(20 * hedged.p999 <= unhedged.p999 && hedged.extra <= 0.05);
}

#[test]
fn copies_that_cannot_help_are_few() {
    for title in ["Healthy", "Everything becomes ten times slower", "A healthy queue at 70% load"] {
        let (unhedged, hedged) = unhedged_and_hedged(title);
        assert!(hedged.extra <= 0.025 && hedged.p999 < 2 * unhedged.p999, "{title}");
    }
}
