use std::time::Duration;

use relance::machine::Settings;
use relance::{Policy, PolicyBuilder};
use relance_simulator::comparison::{Incident, SECONDS, Strategy, Timeline};
use relance_simulator::{Limiter, simulate};

fn play(strategy: Strategy, incident: Incident, policy: PolicyBuilder) -> Timeline {
    strategy.play(incident, *policy.build().unwrap().settings(), 1)
}

#[test]
fn a_seed_fixes_the_run() {
    let workload = Incident::Blip.workload();
    let run = |seed| simulate(&workload, Settings::DEFAULT, &Limiter::relance(), seed);
    assert!(run(1) == run(1));
    assert!(run(1) != run(2));
}

#[test]
fn naive_retries_spend_every_attempt_at_once() {
    let policy = Policy::builder().attempts(6).min_delay(Duration::from_millis(400));
    let naive = play(Strategy::Naive, Incident::Outage, policy);
    assert_eq!((naive.load.len(), naive.success.len()), (SECONDS as usize, SECONDS as usize));
    assert_eq!(naive.slowest, 6 * Incident::Outage.workload().latency);
    assert_eq!([5, 20, 40].map(|second| naive.success[second]), [100.0, 0.0, 100.0]);
}

#[test]
fn time_limits_end_simulated_attempts() {
    let hasty = Policy::builder().attempt_timeout(Duration::from_millis(10));
    assert_eq!(play(Strategy::Backoff, Incident::Blip, hasty).success_percent, 0.0);

    let deadline = Duration::from_secs(2);
    let bounded = Policy::builder().forever().deadline(deadline);
    assert!(play(Strategy::Budget, Incident::Outage, bounded).slowest <= deadline);
}

#[test]
fn a_storm_too_large_to_simulate_is_cut_short() {
    let endless = Policy::builder().forever().attempt_timeout(Duration::from_nanos(1));
    let storm = play(Strategy::Naive, Incident::Blip, endless);
    assert!(storm.cut_at.is_some() && storm.load.is_empty());
}

#[test]
fn under_a_rate_limit_only_taking_turns_loses_no_call_and_wastes_few_requests() {
    let [backoff, paced] = [Strategy::Backoff, Strategy::Paced]
        .map(|it| play(it, Incident::RateLimit, Policy::builder()));
    assert!(backoff.success_percent < 85.0 && backoff.requests_per_call > 1.5);
    assert!(paced.success_percent == 100.0 && paced.requests_per_call < 1.05);
}
