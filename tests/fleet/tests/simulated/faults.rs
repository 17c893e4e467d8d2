use relance::fleet::{Notice, SCRIPT};
use relance_fleet::simulation::{Fleet, Spec, Wire};

use crate::{ALL, assert_keeps_to, assert_within, busy};

const KEY: &str = "relance:payments:rate_limit";

#[test]
fn the_quota_holds_while_the_store_is_lost_and_after() {
    for (wire, limit) in [(Wire::Frozen, 100), (Wire::Broken, 100), (Wire::Frozen, 20)] {
        let mut fleet = busy(Spec::quota(limit, 1));
        fleet.wire = wire;
        fleet.run(1.0);
        assert_keeps_to(&mut fleet, limit, 10.0);
        fleet.wire = Wire::Sound;
        assert_keeps_to(&mut fleet, limit, 10.0);
        let told = (fleet.count(Notice::Lost), fleet.count(Notice::Back), fleet.notices.len());
        assert_eq!((told, fleet.refused), ((8, 8, 16), 0));
    }
}

#[test]
fn idle_processes_that_wake_while_the_store_is_lost_go_on_within_the_quota() {
    let mut fleet = Fleet::new(8, Spec::quota(100, 1));
    fleet.work(0..1, 4);
    fleet.run(3.0);
    fleet.wire = Wire::Frozen;
    fleet.work(ALL, 4);
    let times = fleet.run(10.0);
    assert_within(fleet.dependency.rate(times.clone()), 95.0..100.0);
    assert!(ALL.into_iter().all(|process| fleet.dependency.rate_of(process, times.clone()) > 0.0));
}

#[test]
fn no_call_waits_a_tenth_of_a_second_for_a_frozen_store() {
    for limit in [10, 1000] {
        let mut fleet = Fleet::new(8, Spec::quota(limit, 1));
        fleet.run(1.0);
        fleet.wire = Wire::Frozen;
        let newcomer = fleet.start(Spec::quota(limit, 1));
        for _ in 0..5 {
            (0..=newcomer).for_each(|process| fleet.call_once(process));
            fleet.run(2.0);
        }
        assert_eq!(fleet.dependency.requests.len(), 45);
        assert_within(fleet.dependency.longest_wait(0.0..20.0), 0.0..0.1);
    }
}

#[test]
fn a_light_load_keeps_shares_that_carry_it_whenever_the_store_freezes() {
    for (limit, tenths) in [20, 100].into_iter().flat_map(|it| [(it, 1), (it, 4), (it, 8)]) {
        let mut fleet = Fleet::new(8, Spec::quota(limit, 1));
        for tenth in 0..150 {
            if tenth == 50 + tenths {
                fleet.wire = Wire::Frozen;
            }
            if tenth % 10 == 0 {
                ALL.for_each(|process| fleet.call_once(process));
            }
            fleet.run(0.1);
        }
        assert_eq!(fleet.dependency.requests.len(), 120);
        assert_within(fleet.dependency.longest_wait(6.4..16.0), 0.0..0.1);
    }
}

#[test]
fn a_process_that_never_reached_the_store_takes_a_tenth() {
    let mut fleet = Fleet::new(0, Spec::learning());
    fleet.wire = Wire::Broken;
    fleet.start(Spec::quota(100, 1));
    fleet.work(0..1, 4);
    let times = fleet.run(10.0);
    assert_within(fleet.dependency.rate(times), 9.5..10.5);
}

#[test]
fn junk_is_replaced_and_not_obeyed() {
    let mut fleet = busy(Spec::quota(100, 1));
    for junk in [
        "FLUSHALL".to_owned(),
        "SET KEY nonsense".into(),
        format!("HSET KEY fleet {}", "7".repeat(120)),
        "HSET KEY format banana".into(),
        "HSET KEY ~1 99999999999999999".into(),
        "HDEL KEY fleet".into(),
        "HSET KEY 12345 99999999999999999".into(),
    ] {
        fleet.valkey.run::<redis::Value>(&junk.replace("KEY", KEY)).unwrap();
        assert_keeps_to(&mut fleet, 100, 3.0);
        assert_eq!(fleet.valkey.run::<usize>(&format!("HLEN {KEY}")).unwrap(), 10, "{junk}");
    }
    assert_eq!(fleet.notices, []);
}

#[test]
fn keys_expire() {
    let fleet = busy(Spec::quota(100, 1));
    assert_within(fleet.valkey.run(&format!("PTTL {KEY}")).unwrap(), 1.0..11_000.0);
}

#[test]
fn clocks_that_are_apart_change_nothing() {
    let counts = [0.0, 2.0].map(|skew| {
        let mut fleet = Fleet::new(4, Spec::quota(20, 1));
        for _ in 0..4 {
            fleet.start(Spec { skew, ..Spec::quota(20, 1) });
        }
        fleet.work(ALL, 4);
        fleet.run(3.0);
        let times = fleet.run(20.0);
        [0, 7].map(|process| fleet.dependency.rate_of(process, times.clone()))
    });
    counts.into_iter().flatten().for_each(|rate| assert_within(rate, 2.3..2.6));
}

#[test]
fn a_jump_of_the_stores_clock_wedges_nothing() {
    for jump in [-3600.0, -2.0, 2.0, 3600.0] {
        let mut fleet = busy(Spec::quota(100, 1));
        fleet.store_skew = jump;
        assert_keeps_to(&mut fleet, 100, 8.0);
    }
}

#[test]
fn a_script_that_is_sent_twice_charges_once() {
    for limit in [20, 100] {
        let mut fleet = Fleet::new(8, Spec::quota(limit, 1));
        fleet.wire = Wire::Echoing;
        fleet.work(ALL, 4);
        fleet.run(3.0);
        assert_keeps_to(&mut fleet, limit, 10.0);
    }
}

#[test]
fn a_dead_processs_share_returns_to_the_fleet() {
    let mut fleet = busy(Spec::quota(100, 1));
    (1..8).for_each(|process| fleet.kill(process));
    fleet.run(5.0);
    assert_keeps_to(&mut fleet, 100, 5.0);
}

#[test]
fn forked_children_do_not_each_keep_the_parents_share() {
    let mut fleet = Fleet::new(1, Spec::quota(100, 1));
    fleet.work(0..1, 4);
    fleet.run(2.0);
    for _ in 0..3 {
        fleet.fork(0);
    }
    fleet.work(0..4, 4);
    let times = fleet.run(3.0);
    assert_within(fleet.dependency.peak(1.0, times) as f64, 0.0..106.0);
    let times = fleet.run(3.0);
    assert_within(fleet.dependency.rate_of(3, times), 22.0..26.0);
}

#[test]
fn two_formats_are_warned_of_and_divide_the_quota() {
    let mut fleet = busy(Spec::quota(100, 1));
    let newer = SCRIPT.replace("FORMAT, KEY, ID = '1'", "FORMAT, KEY, ID = '2'");
    assert_ne!(newer, SCRIPT);
    for _ in 0..4 {
        let process = fleet.start_with(Spec::quota(100, 1), &newer);
        fleet.work(process..process + 1, 4);
    }
    fleet.run(3.0);
    let times = fleet.run(5.0);
    assert_within(fleet.dependency.rate(times.clone()), 85.0..100.0);
    assert_within(fleet.dependency.rate_of(11, times), 5.0..9.0);
    assert_eq!((fleet.count(Notice::Guest), fleet.count(Notice::Guests)), (4, 8));
}
