use std::time::Duration;

use relance::fleet::Notice;
use relance::machine::{BreakerState, Circuit, Setting};
use relance_fleet::simulation::{Fleet, Spec, Wire};

use crate::ALL;

/// Process 0 has opened it, and a second has passed.
fn opened(spec: Spec) -> Fleet {
    let mut fleet = Fleet::new(8, spec);
    fleet.dependency.is_down = true;
    (0..3).for_each(|_| fleet.call_once(0));
    fleet.run(1.0);
    assert_eq!(fleet.circuits(), [Circuit::Open; 8]);
    fleet.dependency.requests.clear();
    fleet
}

#[track_caller]
fn assert_closes(fleet: &mut Fleet, seconds: f64) {
    fleet.dependency.is_down = false;
    fleet.run(seconds);
    assert!(fleet.circuits().iter().all(|it| *it == Circuit::Closed), "{:?}", fleet.circuits());
}

#[test]
fn the_fleet_sends_one_probe_after_each_open_time_which_doubles() {
    let mut fleet = opened(Spec::breaker());
    fleet.work(ALL, 2);
    // It opens for up to 2, 4, 8 and then 16 seconds.
    fleet.run(16.0);
    assert_eq!(fleet.dependency.requests.len(), 3);
    assert_closes(&mut fleet, 16.0);
}

#[test]
fn several_probes_come_from_one_process() {
    let mut fleet = opened(Spec::breaker().with(Setting::Probes, 3.into()));
    (fleet.dependency.is_down, fleet.dependency.latency) = (false, 5.0);
    fleet.work(ALL, 4);
    fleet.run(5.0);
    let from: Vec<_> = fleet.dependency.requests.iter().map(|it| it.process).collect();
    assert_eq!(from, [from[0]; 3]);
    assert_closes(&mut fleet, 3.0);
}

#[test]
fn an_idle_process_hands_the_probe_to_one_that_has_calls() {
    let mut fleet = opened(Spec::breaker());
    fleet.run(10.0);
    for process in [3, 5] {
        fleet.work(process..process + 1, 1);
    }
    assert_closes(&mut fleet, 2.0);
}

#[test]
fn a_lone_process_probes_with_its_first_call_after_the_open_time() {
    let mut fleet = opened(Spec::breaker());
    (1..8).for_each(|process| fleet.kill(process));
    fleet.run(60.0);
    fleet.dependency.is_down = false;
    fleet.call_once(0);
    assert_closes(&mut fleet, 0.1);
}

#[test]
fn a_prober_that_dies_is_replaced_and_its_child_does_not_probe() {
    let mut fleet = opened(Spec::breaker());
    fleet.dependency.latency = 1000.0;
    fleet.work(ALL, 1);
    fleet.run(3.0);
    let prober = fleet.dependency.requests[0].process;
    let child = fleet.fork(prober);
    fleet.work(child..child + 1, 1);
    fleet.run(10.0);
    assert_eq!(fleet.dependency.requests.len(), 1);
    fleet.kill(prober);
    fleet.dependency.latency = 0.005;
    assert_closes(&mut fleet, 4.5);
}

#[test]
fn forcing_and_resetting_reach_every_process() {
    let mut fleet = Fleet::new(8, Spec::breaker());
    fleet.operate(2, BreakerState::force_open);
    fleet.run(1.0);
    assert_eq!(fleet.circuits(), [Circuit::ForcedOpen; 8]);
    fleet.valkey.run::<()>("FLUSHALL").unwrap();
    fleet.start(Spec::breaker());
    fleet.run(30.0);
    assert_eq!(fleet.circuits(), [Circuit::ForcedOpen; 9]);
    fleet.operate(6, BreakerState::reset);
    assert_closes(&mut fleet, 1.0);
}

#[test]
fn an_open_breaker_outlives_an_emptied_store() {
    let mut fleet = opened(Spec::breaker().with(Setting::OpenFor, Duration::from_secs(20).into()));
    fleet.work(ALL, 1);
    fleet.valkey.run::<()>("FLUSHALL").unwrap();
    fleet.run(10.0);
    assert_eq!(fleet.dependency.requests.len(), 0);
}

#[test]
fn without_the_store_each_breaker_recovers_alone_and_none_reopens_after() {
    let mut fleet = opened(Spec::breaker());
    fleet.wire = Wire::Frozen;
    fleet.work(ALL, 1);
    assert_closes(&mut fleet, 3.0);
    (fleet.wire, fleet.refused) = (Wire::Sound, 0);
    assert_closes(&mut fleet, 3.0);
    assert_eq!(fleet.refused, 0);
}

#[test]
fn a_call_through_a_closed_breaker_never_waits() {
    let mut fleet = Fleet::new(0, Spec::breaker());
    fleet.wire = Wire::Frozen;
    fleet.start(Spec::breaker());
    fleet.work(0..1, 1);
    let times = fleet.run(2.0);
    assert!(fleet.dependency.rate(times.clone()) > 190.0);
    assert_eq!(fleet.dependency.longest_wait(times), 0.0);
}

#[test]
fn different_settings_are_warned_of() {
    let mut fleet = Fleet::new(2, Spec::breaker());
    fleet.run(2.0);
    assert_eq!(fleet.notices, []);
    fleet.start(Spec::breaker().with(Setting::Probes, 2.into()));
    fleet.run(5.0);
    assert_eq!(fleet.count(Notice::Settings), 3);
}
