//! The breaker, the bulkhead and the table of budgets, on a virtual clock.

#[path = "support/caller.rs"]
mod caller;

use std::collections::HashSet;
use std::time::Duration;

use caller::{Caller, ms};
use relance::Reason;
use relance::machine::Outcome::{Cancelled, Failure as Failed, Neutral, Success};
use relance::machine::*;

struct Rig {
    breaker: BreakerState,
    bulkhead: BulkheadState,
    budget: BudgetState,
    now: Duration,
}

impl Rig {
    /// Durations are in milliseconds.
    fn new(values: &[(Setting, f64)]) -> Self {
        let mut settings = BreakerSettings::DEFAULT;
        for &(setting, value) in values {
            settings.set(setting, Value::Number(value)).unwrap();
        }
        Self {
            breaker: BreakerState::new(settings, 1).unwrap(),
            bulkhead: BulkheadState::new(4.into()).unwrap(),
            budget: BudgetState::default(),
            now: ms(0),
        }
    }

    fn half_open(probes: f64) -> Self {
        let mut rig = Self::new(&[(Setting::ConsecutiveFailures, 1.0), (Setting::Probes, probes)]);
        rig.run(1, Failed);
        rig.now = rig.open_for();
        rig
    }

    fn guards(&mut self) -> LocalGuards<'_> {
        LocalGuards {
            budget: Some(&mut self.budget),
            breaker: Some(&mut self.breaker),
            bulkhead: Some(&mut self.bulkhead),
            ..Default::default()
        }
    }

    /// A refusal is its reason and its hint.
    fn start(&mut self) -> Result<Box<Caller>, (Reason, Option<Duration>)> {
        let (mut caller, now) = (Box::new(Caller::new(Settings::DEFAULT, 1)), self.now);
        match caller.feed(Input::Start, &mut self.guards(), now) {
            Action::Finish(Ending::GaveUp(reason)) => Err((reason, caller.call.info().retry_after)),
            _ => Ok(caller),
        }
    }

    fn refusal(&mut self) -> (Reason, Option<Duration>) {
        self.start().err().expect("the attempt is refused")
    }

    fn end(&mut self, mut caller: Box<Caller>, outcome: Outcome) {
        let now = self.now;
        caller.end(outcome, &mut self.guards(), now);
    }

    fn run(&mut self, count: u32, outcome: Outcome) -> Circuit {
        for _ in 0..count {
            let caller = self.start().unwrap();
            self.end(caller, outcome);
        }
        self.breaker.circuit_at(self.now)
    }

    fn open_for(&mut self) -> Duration {
        self.refusal().1.unwrap()
    }
}

#[test]
fn a_failure_rate_opens_it_only_over_the_minimum_of_calls() {
    let mut rig = Rig::new(&[]);
    assert_eq!(rig.run(9, Failed), Circuit::Closed);
    assert_eq!(rig.run(1, Failed), Circuit::Open);

    let mut rig = Rig::new(&[]);
    rig.run(20, Success);
    assert_eq!(rig.run(19, Failed), Circuit::Closed);
    assert_eq!(rig.run(1, Failed), Circuit::Open);
}

#[test]
fn the_window_slides() {
    for (gap, expected) in [(29_999, Circuit::Open), (30_000, Circuit::Closed)] {
        let mut rig = Rig::new(&[]);
        rig.now = ms(1_000_000);
        rig.run(5, Failed);
        rig.now += ms(15_000);
        rig.run(4, Failed);
        rig.now += ms(gap - 15_000);
        assert_eq!(rig.run(1, Failed), expected);
    }
    let mut rig = Rig::new(&[]);
    rig.run(1000, Success);
    rig.now += ms(3_600_000);
    assert_eq!(rig.run(10, Failed), Circuit::Open);
}

#[test]
fn consecutive_failures_alone_replace_the_rate() {
    let mut rig = Rig::new(&[(Setting::ConsecutiveFailures, 20.0)]);
    rig.run(19, Failed);
    rig.run(1, Success);
    assert_eq!(rig.run(19, Failed), Circuit::Closed);
    assert_eq!(rig.run(1, Failed), Circuit::Open);

    let mut both = Rig::new(&[(Setting::ConsecutiveFailures, 20.0), (Setting::FailureRate, 1.0)]);
    assert_eq!(both.run(10, Failed), Circuit::Open);
}

#[test]
fn permanent_errors_and_cancellation_count_for_neither_side() {
    let mut rig = Rig::new(&[(Setting::ConsecutiveFailures, 2.0)]);
    rig.run(1, Failed);
    assert_eq!((rig.run(50, Neutral), rig.run(50, Cancelled)), (Circuit::Closed, Circuit::Closed));
    assert_eq!(rig.run(1, Failed), Circuit::Open);

    let mut rig = Rig::half_open(1.0);
    assert_eq!(rig.run(3, Cancelled), Circuit::HalfOpen);
    assert_eq!(rig.run(1, Success), Circuit::Closed);
}

#[test]
fn a_slow_success_counts_as_a_failure() {
    for (took, expected) in [(100, Circuit::Closed), (101, Circuit::Open)] {
        let mut rig = Rig::new(&[(Setting::ConsecutiveFailures, 1.0), (Setting::SlowCall, 100.0)]);
        rig.now = ms(5000);
        let caller = rig.start().unwrap();
        rig.now += ms(took);
        rig.end(caller, Success);
        assert_eq!(rig.breaker.circuit(), expected);
    }
}

#[test]
fn the_open_time_doubles_with_jitter_up_to_its_cap_and_starts_over_once_closed() {
    let mut rig = Rig::new(&[(Setting::ConsecutiveFailures, 1.0)]);
    let mut drawn = HashSet::new();
    for seconds in [5, 10, 20, 40, 80, 160, 300, 300, 300] {
        rig.run(1, Failed);
        let open_for = rig.open_for();
        assert!((ms(seconds * 800)..=ms(seconds * 1000)).contains(&open_for), "{open_for:?}");
        assert!(drawn.insert(open_for));
        rig.now += open_for - ms(1);
        assert_eq!((rig.open_for(), rig.breaker.circuit_at(rig.now)), (ms(1), Circuit::Open));
        rig.now += ms(1);
        assert_eq!(rig.breaker.circuit_at(rig.now), Circuit::HalfOpen);
    }
    rig.run(1, Success);
    rig.run(1, Failed);
    assert!(rig.open_for() <= ms(5000));
}

#[test]
fn half_open_admits_exactly_its_probes_and_closes_when_all_pass() {
    let mut rig = Rig::half_open(3.0);
    let probes = [(); 3].map(|()| rig.start().unwrap());
    for probe in probes {
        assert_eq!(rig.refusal().0, Reason::CircuitOpen);
        rig.end(probe, Success);
    }
    assert_eq!(rig.breaker.circuit(), Circuit::Closed);
}

#[test]
fn a_hung_probe_expires_and_its_late_result_is_ignored() {
    let mut rig = Rig::half_open(2.0);
    rig.run(1, Success);
    let hung = rig.start().unwrap();
    rig.now += ms(59_999);
    assert!(rig.start().is_err());
    rig.now += ms(1);
    let slow = rig.start().unwrap();
    rig.end(hung, Success);
    rig.now += ms(119_999);
    assert!(rig.start().is_err());
    rig.end(slow, Success);
    assert_eq!(rig.breaker.circuit(), Circuit::Closed);
}

#[test]
fn a_late_success_from_before_it_opened_is_ignored() {
    let mut rig = Rig::new(&[(Setting::ConsecutiveFailures, 1.0)]);
    let late = rig.start().unwrap();
    rig.run(1, Failed);
    rig.now += ms(5000);
    let _probe = rig.start().unwrap();
    rig.end(late, Success);
    assert_eq!(rig.breaker.circuit(), Circuit::HalfOpen);
}

#[test]
fn forced_open_lasts_until_a_reset() {
    let mut rig = Rig::new(&[]);
    rig.run(9, Failed);
    rig.breaker.force_open();
    rig.now += ms(20_000);
    assert_eq!(rig.refusal(), (Reason::CircuitOpen, None));
    rig.breaker.reset();
    assert_eq!(rig.run(9, Failed), Circuit::Closed);
}

#[test]
fn a_full_bulkhead_refuses_at_once_and_returns_the_probe() {
    let mut rig = Rig::new(&[(Setting::ConsecutiveFailures, 1.0)]);
    let [first, second, _, _] = [(); 4].map(|()| rig.start().unwrap());
    assert_eq!(rig.refusal().0, Reason::BulkheadFull);
    rig.end(first, Failed);
    assert_eq!(rig.bulkhead.in_flight(), 3);

    let mut bulkhead_only = LocalGuards { bulkhead: Some(&mut rig.bulkhead), ..Default::default() };
    let _held = Caller::first(&mut bulkhead_only, ms(0)).unwrap();
    rig.now += ms(5000);
    assert_eq!(rig.refusal().0, Reason::BulkheadFull);
    rig.end(second, Success);
    assert_eq!(rig.run(1, Success), Circuit::Closed);
}

#[test]
fn a_slot_from_before_a_reset_frees_nothing() {
    let mut rig = Rig::new(&[]);
    let stale = rig.start().unwrap();
    rig.bulkhead.reset();
    assert_eq!(rig.bulkhead.in_flight(), 0);
    let _held = rig.start().unwrap();
    rig.end(stale, Success);
    assert_eq!(rig.bulkhead.in_flight(), 1);
}

#[test]
fn a_window_a_minimum_and_a_probe_timeout_of_the_users_apply() {
    let own = [(Setting::Window, 100.0), (Setting::MinCalls, 2.0), (Setting::ProbeTimeout, 7.0)];
    let mut rig = Rig::new(&own);
    rig.run(1, Failed);
    rig.now += ms(100);
    assert_eq!((rig.run(1, Failed), rig.run(1, Failed)), (Circuit::Closed, Circuit::Open));
    rig.now += ms(5000);
    let _hung = rig.start().unwrap();
    rig.now += ms(7);
    assert!(rig.start().is_ok());
}

#[test]
fn each_failure_leaves_the_window_in_its_own_time() {
    for (last, expected) in [(44_999, Circuit::Open), (45_000, Circuit::Closed)] {
        let mut rig = Rig::new(&[]);
        rig.now = ms(1_000_000);
        rig.run(1, Success);
        rig.now += ms(15_000);
        rig.run(8, Failed);
        rig.now = ms(1_000_000 + last);
        assert_eq!(rig.run(2, Failed), expected);
    }
}

#[test]
fn a_cancelled_probe_frees_exactly_its_own_place() {
    let mut rig = Rig::half_open(1.0);
    rig.run(1, Cancelled);
    let _probe = rig.start().unwrap();
    assert!(rig.start().is_err());
}
