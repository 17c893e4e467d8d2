//! The protocol on a virtual clock, with the real script on a real server.

mod breakers;
mod faults;
mod quotas;

use std::ops::Range;

use relance_fleet::simulation::{Fleet, Spec};

const ALL: Range<usize> = 0..8;

/// Eight processes that all want more than the quota, and have divided it.
fn busy(spec: Spec) -> Fleet {
    let mut fleet = Fleet::new(ALL.len(), spec);
    fleet.work(ALL, 4);
    fleet.run(3.0);
    fleet
}

#[track_caller]
fn assert_within(value: f64, range: Range<f64>) {
    assert!(range.contains(&value), "{value} is not in {range:?}");
}

/// The fleet sends within 5% of `limit` a second, and no second has over 5% more, or one call.
#[track_caller]
fn assert_keeps_to(fleet: &mut Fleet, limit: u32, seconds: f64) {
    let (times, limit) = (fleet.run(seconds), f64::from(limit));
    assert_within(fleet.dependency.rate(times.clone()), 0.95 * limit..1.01 * limit);
    assert_within(fleet.dependency.peak(1.0, times) as f64, 0.0..1.05 * limit + 1.5);
}
