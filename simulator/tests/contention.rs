use relance_simulator::contention::contenders;

#[test]
fn brookers_figures_hold_within_5_percent_on_writes_and_10_on_time() {
    for contender in contenders() {
        let (ours, his) = (contender.cost(100, 0..100), contender.reference);
        assert!((ours.writes / his.writes - 1.0).abs() < 0.05, "{}: {ours:?}", contender.title);
        assert!((ours.millis / his.millis - 1.0).abs() < 0.10, "{}: {ours:?}", contender.title);
    }
}
