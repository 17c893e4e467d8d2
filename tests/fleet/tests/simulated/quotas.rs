use std::time::Duration;

use relance::fleet::Notice;
use relance::machine::Setting;
use relance_fleet::simulation::{Fleet, Spec};

use crate::{ALL, assert_keeps_to, assert_within, busy};

#[test]
fn busy_processes_fill_the_quota_and_divide_it_equally() {
    for limit in [20, 100, 1000] {
        let mut fleet = busy(Spec::quota(limit, 1));
        assert_keeps_to(&mut fleet, limit, 10.0);
        let (times, part) = (fleet.run(10.0), f64::from(limit) / 8.0);
        for process in ALL {
            assert_within(
                fleet.dependency.rate_of(process, times.clone()),
                0.9 * part..1.05 * part,
            );
        }
        assert_eq!((fleet.refused, fleet.notices.len()), (0, 0));
    }
}

#[test]
fn a_lone_busy_process_gets_nine_tenths_and_gives_way_without_overshoot() {
    for limit in [20, 100, 1000] {
        let (mut fleet, whole) = (Fleet::new(8, Spec::quota(limit, 1)), f64::from(limit));
        fleet.work(0..1, 8);
        fleet.run(2.0);
        let times = fleet.run(5.0);
        assert_within(fleet.dependency.rate(times), 0.9 * whole..whole);
        fleet.work(ALL, 8);
        let times = fleet.run(3.0);
        assert_within(fleet.dependency.peak(1.0, times) as f64, 0.0..1.05 * whole + 1.5);
        let times = fleet.run(5.0);
        assert_within(fleet.dependency.rate_of(7, times), 0.1 * whole..0.15 * whole);
    }
}

#[test]
fn a_thousand_calls_a_second_take_under_a_tenth_of_a_round_trip_each() {
    let mut fleet = busy(Spec::quota(1000, 1));
    let before = fleet.valkey.scripts().unwrap().0;
    fleet.run(5.0);
    assert_within((fleet.valkey.scripts().unwrap().0 - before) / 5000.0, 0.01..0.1);
}

#[test]
fn a_slow_quota_holds_in_every_window_when_all_start_at_once() {
    let mut fleet = Fleet::new(8, Spec::quota(10, 60));
    fleet.work(ALL, 2);
    let times = fleet.run(180.0);
    assert_eq!(fleet.dependency.peak(60.0, times.clone()), 10);
    assert_eq!(fleet.dependency.during(times).count(), 30);
}

#[test]
fn processes_that_make_one_call_and_end_keep_to_the_quota() {
    let mut fleet = Fleet::new(0, Spec::learning());
    let spec = Spec::quota(1, 5).with(Setting::Deadline, Duration::from_millis(900).into());
    for _ in 0..60 {
        let process = fleet.start(spec);
        fleet.call_once(process);
        fleet.run(1.0);
        fleet.kill(process);
    }
    // Those that cannot wait for their turn book none, or nobody would ever get one.
    assert_within(fleet.dependency.requests.len() as f64, 10.0..13.0);
    assert_eq!(fleet.dependency.peak(4.9, 0.0..60.0), 1);
    assert_eq!(fleet.refused + fleet.dependency.requests.len(), 60);
}

#[test]
fn a_burst_belongs_to_the_whole_fleet() {
    let mut fleet = Fleet::new(8, Spec::quota(60, 60).with(Setting::Burst, 10.into()));
    fleet.run(20.0);
    fleet.work(ALL, 4);
    let times = fleet.run(0.9);
    assert_eq!(fleet.dependency.during(times).count(), 10);
}

#[test]
fn costs_count_against_the_quota() {
    let mut fleet = busy(Spec { cost: 500.0, ..Spec::quota(90_000, 60) });
    let times = fleet.run(30.0);
    assert_within(500.0 * fleet.dependency.rate(times), 1425.0..1501.0);
}

#[test]
fn a_limit_with_no_queue_still_waits_for_its_booking() {
    let mut fleet = Fleet::new(2, Spec::quota(1, 2).with(Setting::Queue, 0.into()));
    for process in [0, 1] {
        fleet.call_once(process);
        fleet.run(0.5);
    }
    assert_eq!(fleet.dependency.requests.len(), 1);
    assert_within(fleet.dependency.requests[0].waited, 0.0..0.01);
}

#[test]
fn a_learnt_rate_is_the_fleets() {
    let mut fleet = Fleet::new(8, Spec::learning());
    fleet.dependency.limit = Some(200);
    fleet.work(ALL, 8);
    fleet.run(10.0);
    let times = fleet.run(40.0);
    assert_within(fleet.dependency.rate(times.clone()), 170.0..205.0);
    assert_within(fleet.dependency.throttled(times), 0.0..0.015);

    fleet.work(ALL, 0);
    fleet.run(2.0);
    let newcomer = fleet.start(Spec::learning());
    fleet.run(0.1);
    fleet.work(newcomer..newcomer + 1, 8);
    fleet.run(1.5);
    let times = fleet.run(1.0);
    assert_within(fleet.dependency.rate(times), 150.0..215.0);
}

#[test]
fn one_stray_429_after_idleness_does_not_sink_a_stated_quota() {
    for limit in [20, 100] {
        let mut fleet = Fleet::new(8, Spec::quota(limit, 1));
        fleet.run(30.0);
        fleet.work(ALL, 4);
        fleet.run(0.2);
        fleet.dependency.pause = Some(0);
        let (times, whole) = (fleet.run(10.0), f64::from(limit));
        assert_within(fleet.dependency.rate(times), 0.8 * whole..whole);
    }
}

#[test]
fn a_quota_far_above_the_servers_is_lowered_to_it() {
    let mut fleet = Fleet::new(8, Spec::quota(1000, 1));
    fleet.dependency.limit = Some(100);
    fleet.work(ALL, 4);
    fleet.run(15.0);
    let times = fleet.run(20.0);
    assert_within(fleet.dependency.rate(times.clone()), 80.0..105.0);
    assert_within(fleet.dependency.throttled(times), 0.0..0.03);
}

#[test]
fn a_servers_pause_stops_every_process() {
    let mut fleet = busy(Spec::quota(100, 1));
    fleet.dependency.pause = Some(5);
    fleet.run(0.7);
    let times = fleet.run(4.2);
    assert_eq!(fleet.dependency.rate(times), 0.0);
    fleet.run(1.0);
    let times = fleet.run(3.0);
    assert_within(fleet.dependency.rate(times), 50.0..100.0);
}

#[test]
fn different_quotas_are_warned_of_and_the_lowest_holds() {
    let mut fleet = busy(Spec::quota(200, 1));
    let modest = fleet.start(Spec::quota(6000, 60));
    fleet.run(2.0);
    assert_keeps_to(&mut fleet, 100, 5.0);
    assert_eq!(fleet.count(Notice::Settings), 9);
    fleet.kill(modest);
    fleet.run(6.0);
    assert_keeps_to(&mut fleet, 200, 5.0);
}
