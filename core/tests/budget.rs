//! Each rule and threshold of the budget, on a virtual clock.

#[path = "support/caller.rs"]
mod caller;

use std::time::Duration;

use caller::{Caller, FAILED, ms, settings};
use relance::machine::{Action, BudgetState, Event, Failure, Input, LocalGuards, Outcome};
use relance::{Backoff, Policy, PolicyBuilder, Reason};

const TICK: Duration = Duration::from_nanos(1);
const TIMED_OUT: Failure = Failure { timed_out: true, ..FAILED };

fn hinted(failure: Failure, hint: Duration) -> Failure {
    Failure { hint: Some(hint), ..failure }
}

#[derive(Debug, PartialEq)]
enum Answer {
    Sent,
    SentAndBeganSpell,
    Held,
}
use Answer::{Held, Sent, SentAndBeganSpell};

#[derive(Clone)]
struct Rig {
    budget: BudgetState,
    now: Duration,
}

impl Rig {
    fn full() -> Self {
        Self { budget: BudgetState::default(), now: ms(1_000_000) }
    }

    fn at_level(level: u32) -> Self {
        let mut rig = Self::full();
        (level..50).for_each(|_| rig.retry(Outcome::Failure));
        rig
    }

    /// A spell has just begun, and its first probe has failed.
    fn dry() -> Self {
        let mut rig = Self::at_level(0);
        assert_eq!(rig.ask(), SentAndBeganSpell);
        rig
    }

    /// The spell has reached `age`, and a probe has failed if one was due.
    fn dry_for(age: Duration) -> Self {
        let mut rig = Self::dry();
        let end = rig.now + age;
        while rig.now < end {
            rig.now = end.min(rig.now + ms(5_000));
            assert_ne!(rig.ask(), SentAndBeganSpell);
        }
        rig
    }

    fn later(&self, time: Duration) -> Self {
        Self { now: self.now + time, ..*self }
    }

    fn level(&self) -> f64 {
        self.budget.level()
    }

    fn guards(&mut self) -> LocalGuards<'_> {
        LocalGuards { budget: Some(&mut self.budget), ..LocalGuards::default() }
    }

    fn call(&self, policy: PolicyBuilder, failure: Failure, seed: u64) -> Caller {
        Caller::sleeping(settings(policy), failure, seed, self.now)
    }

    fn patient_call(&self, seed: u64) -> Caller {
        self.call(Policy::builder().forever(), FAILED, seed)
    }

    fn feed(&mut self, caller: &mut Caller, input: Input) -> Action {
        let now = self.now;
        caller.feed(input, &mut self.guards(), now)
    }

    /// A first attempt fails just before, so that many asks do not add up to a probe.
    fn admit(&mut self, caller: &mut Caller) -> Action {
        self.first_attempts(1, Outcome::Failure);
        self.feed(caller, Input::Timer)
    }

    fn settle(&mut self, mut caller: Caller, outcome: Outcome) {
        let now = self.now;
        caller.end(outcome, &mut self.guards(), now);
    }

    fn send(&mut self) -> Caller {
        let mut caller = self.patient_call(0);
        assert!(matches!(self.admit(&mut caller), Action::Send { .. }));
        caller
    }

    fn retry(&mut self, outcome: Outcome) {
        let caller = self.send();
        self.settle(caller, outcome);
    }

    fn first_attempts(&mut self, count: u32, outcome: Outcome) {
        for _ in 0..count {
            let caller = Caller::first(&mut (), self.now).unwrap();
            self.settle(caller, outcome);
        }
    }

    /// A retry asks, and fails if it is sent.
    fn ask(&mut self) -> Answer {
        let mut caller = self.patient_call(0);
        let Action::Send { .. } = self.admit(&mut caller) else { return Held };
        let began_spell = caller.events.contains(&Event::DrySpell);
        self.settle(caller, Outcome::Failure);
        if began_spell { SentAndBeganSpell } else { Sent }
    }

    fn wait(&mut self, seed: u64) -> Duration {
        match self.admit(&mut self.patient_call(seed)) {
            Action::Sleep(wait) => wait,
            other => panic!("not told to wait: {other:?}"),
        }
    }

    /// What the level gains by a retry, of a call that had timed out, that ends so after `took`.
    fn earns(&mut self, took: Duration, failure: Option<Failure>) -> f64 {
        let (before, mut caller) = (self.level(), self.call(Policy::builder(), TIMED_OUT, 0));
        assert!(matches!(self.admit(&mut caller), Action::Send { .. }));
        self.now += took;
        let _ =
            self.feed(&mut caller, failure.map_or(Input::Succeeded(2), |it| Input::Failed(2, it)));
        ((self.level() - before) * 100.0).round() / 100.0
    }

    /// A retry has timed out after a second.
    fn strained() -> Self {
        let mut rig = Self::at_level(20);
        rig.earns(ms(1_000), Some(TIMED_OUT));
        rig
    }
}

/// Asserts that calls sleep up to `expected` in all, and no more, before they give up.
#[track_caller]
fn assert_patience(policy: PolicyBuilder, failure: Failure, expected: Duration) {
    let mut rig = Rig::dry();
    let slept = (0..100).map(|seed| {
        let mut caller = rig.call(policy.clone(), failure, seed);
        while let Action::Sleep(_) = rig.admit(&mut caller) {}
        assert_eq!(caller.call.reason(), Some(Reason::Budget));
        caller.call.info().waited
    });
    let longest = slept.max().unwrap();
    assert!(longest > expected - ms(20) && longest <= expected, "{longest:?}");
}

#[test]
fn capacity_is_a_whole_number_from_one_to_a_million() {
    assert_eq!(BudgetState::default().level(), 50.0);
    for capacity in [1, 1_000_000] {
        assert_eq!(BudgetState::new(capacity.into()).unwrap().level(), f64::from(capacity));
    }
    for capacity in [0.0, 2.5, 1_000_001.0, f64::NAN] {
        let error = BudgetState::new(relance::machine::Value::Number(capacity)).unwrap_err();
        assert!(error.to_string().starts_with("capacity must be a whole number"));
    }
}

#[test]
fn a_first_attempt_earns_a_tenth_and_never_costs() {
    let mut rig = Rig::at_level(30);
    for outcome in [Outcome::Failure, Outcome::Cancelled, Outcome::Neutral] {
        rig.first_attempts(100, outcome);
    }
    assert_eq!(rig.level(), 30.0);
    rig.first_attempts(1, Outcome::Success);
    assert_eq!(rig.level(), 30.1);
}

#[test]
fn a_retry_earns_two_or_costs_one_with_or_without_a_deposit() {
    use Outcome::{Cancelled, Failure, Neutral, Success};
    for level in [40, 10] {
        for (outcome, change) in
            [(Success, 2.0), (Failure, -1.0), (Cancelled, -1.0), (Neutral, 0.0)]
        {
            let mut rig = Rig::at_level(level);
            rig.retry(outcome);
            assert_eq!(rig.level(), f64::from(level) + change, "{outcome:?}");
        }
    }
}

#[test]
fn the_level_stays_between_zero_and_the_capacity() {
    let mut rig = Rig::at_level(49);
    rig.retry(Outcome::Success);
    assert_eq!(rig.level(), 50.0);

    let in_flight: Vec<_> = (0..1_000).map(|_| rig.send()).collect();
    in_flight.into_iter().for_each(|caller| rig.settle(caller, Outcome::Failure));
    assert_eq!(rig.level(), 0.0);
}

#[test]
fn deposits_begin_at_exactly_half() {
    let mut rig = Rig::at_level(25);
    let mut above = rig.clone();
    let _held = rig.send();
    assert_eq!(rig.level(), 24.0);

    above.first_attempts(1, Outcome::Success);
    let _held = above.send();
    assert_eq!(above.level(), 25.1);
}

#[test]
fn deposits_bound_the_retries_in_flight() {
    let mut rig = Rig::dry();
    rig.first_attempts(30, Outcome::Success);
    let [first, _second, _third] = [(); 3].map(|()| rig.send());
    assert_eq!(rig.ask(), Held);
    rig.settle(first, Outcome::Neutral);
    assert_eq!(rig.ask(), Sent);
}

#[test]
fn a_deposit_takes_a_whole_token() {
    let mut rig = Rig::dry();
    rig.first_attempts(9, Outcome::Success);
    assert_eq!(rig.ask(), Held);
    rig.first_attempts(1, Outcome::Success);
    assert_eq!(rig.ask(), Sent);
}

#[test]
fn a_probe_leaves_no_deposit_and_earns_like_any_retry() {
    let mut rig = Rig::at_level(0);
    rig.retry(Outcome::Success);
    assert_eq!(rig.level(), 2.0);
}

#[test]
fn probes_double_their_spacing_from_a_quarter_of_a_second_to_thirty() {
    let mut rig = Rig::dry();
    for gap in [250, 250, 500, 1_000, 2_000, 4_000, 8_000, 16_000, 30_000, 30_000] {
        let due = rig.now + ms(gap);
        while rig.now < due - TICK {
            rig.now = (due - TICK).min(rig.now + ms(5_000));
            assert_eq!(rig.ask(), Held, "within {gap} ms");
        }
        rig.now = due;
        assert_eq!([rig.ask(), rig.ask()], [Sent, Held], "after {gap} ms");
    }
}

#[test]
fn waits_are_spread_over_the_age_of_the_spell_within_those_limits() {
    for (age, window) in [(0, 250), (100, 250), (7_000, 7_000), (100_000, 30_000)] {
        let mut rig = Rig::dry_for(ms(age));
        let mut waits: Vec<_> = (0..1_000).map(|seed| rig.wait(seed)).collect();
        waits.sort();
        let share = |index: usize| waits[index].div_duration_f64(ms(window));
        assert!(share(0) < 0.01 && (0.45..0.55).contains(&share(500)), "at {age} ms");
        assert!((0.99..1.0).contains(&share(999)), "at {age} ms");
    }
}

#[test]
fn a_spell_lapses_ten_seconds_after_it_was_last_met() {
    let rig = Rig::dry_for(ms(20_000));
    assert_ne!(rig.later(ms(10_000) - TICK).ask(), SentAndBeganSpell);

    let mut lapsed = rig.later(ms(10_000));
    assert_eq!(lapsed.ask(), SentAndBeganSpell);
    assert_eq!(lapsed.later(ms(250)).ask(), Sent);
}

#[test]
fn a_spell_ends_after_three_calm_seconds_above_half() {
    let relapse = |calm, level: u32| {
        let mut rig = Rig::dry().later(calm);
        rig.first_attempts(10 * level, Outcome::Success);
        (0..level).for_each(|_| rig.retry(Outcome::Failure));
        rig.ask()
    };
    assert_eq!(relapse(ms(3_000), 26), SentAndBeganSpell);
    assert_eq!(relapse(ms(3_000) - TICK, 26), Sent);
    assert_eq!(relapse(ms(3_000), 25), Sent);
}

#[test]
fn the_level_refills_once_nobody_has_asked_for_a_minute() {
    let level_after = |mut rig: Rig| {
        rig.retry(Outcome::Neutral);
        rig.level()
    };
    let mut rig = Rig::at_level(10);
    assert_eq!(level_after(rig.later(ms(60_000) - TICK)), 10.0);
    assert_eq!(level_after(rig.later(ms(60_000))), 50.0);

    rig.now += ms(40_000);
    rig.retry(Outcome::Neutral);
    assert_eq!(level_after(rig.later(ms(40_000))), 10.0);
}

#[test]
fn waiting_uses_no_attempt_and_counts_as_time_waited() {
    let mut rig = Rig::dry();
    let mut caller = rig.patient_call(1);
    let backoff = caller.call.info().waited;
    let Action::Sleep(wait) = rig.admit(&mut caller) else { panic!("not told to wait") };
    assert_eq!((caller.call.info().attempts, caller.call.info().waited), (1, backoff + wait));
}

#[test]
fn patience_is_the_sum_of_the_delays_without_jitter() {
    assert_patience(Policy::builder(), FAILED, ms(3_500));
    assert_patience(Policy::builder().attempts(2), FAILED, ms(500));
    assert_patience(Policy::builder().max_delay(ms(600)), FAILED, ms(1_700));
}

#[test]
fn patience_takes_delays_after_the_sixty_fourth_to_equal_it() {
    let linear = Policy::builder().backoff(Backoff::Linear).delay(ms(1));
    assert_patience(linear.attempts(101), FAILED, ms(64 * 65 / 2 + 36 * 64));
}

#[test]
fn hints_add_to_patience() {
    assert_patience(Policy::builder(), hinted(FAILED, ms(2_000)), ms(5_500));
}

#[test]
fn a_call_whose_patience_is_too_short_for_the_window_asks_once_more_within_half_a_second() {
    let mut rig = Rig::dry_for(ms(100_000));
    let mut caller = rig.call(Policy::builder(), FAILED, 2);
    assert!(matches!(rig.admit(&mut caller), Action::Sleep(wait) if wait <= ms(500)));
    assert!(matches!(rig.admit(&mut caller), Action::Finish(_)));
}

#[test]
fn with_no_first_attempts_to_show_a_recovery_one_ask_in_fifty_is_a_probe() {
    let mut rig = Rig::dry();
    let mut is_sent =
        |_: &u32| matches!(rig.feed(&mut rig.patient_call(0), Input::Timer), Action::Send { .. });
    assert_eq!((1..=150).filter(&mut is_sent).collect::<Vec<_>>(), [50, 100, 150]);
}

#[test]
fn a_wait_never_reaches_the_deadline() {
    let mut rig = Rig::dry();
    let wait = rig.wait(1);
    let mut admit = |deadline| {
        let policy = Policy::builder().forever().delay(TICK).deadline(deadline);
        rig.admit(&mut rig.call(policy, FAILED, 1))
    };
    assert!(matches!(admit(wait + TICK), Action::Sleep(_)));
    assert!(matches!(admit(wait), Action::Finish(_)));
}

#[test]
fn the_largest_policy_has_patience_without_overflow() {
    let longest = Duration::from_secs(24 * 86_400);
    let policy = Policy::builder().attempts(1_000_000_000).delay(longest).max_retry_after(longest);
    let mut rig = Rig::dry();
    let mut caller = rig.call(policy, hinted(FAILED, ms(1)), 1);
    assert!(matches!(rig.admit(&mut caller), Action::Sleep(_)));
}

#[test]
fn after_a_timeout_a_slow_success_costs_and_a_quick_one_earns_little() {
    let mut rig = Rig::strained();
    assert_eq!([rig.earns(ms(101), None), rig.earns(ms(100), None)], [-1.0, 0.25]);
}

#[test]
fn while_retries_are_slow_a_first_attempt_earns_a_fiftieth() {
    let mut rig = Rig::strained();
    rig.first_attempts(50, Outcome::Success);
    assert_eq!(rig.level(), 20.0);
    rig.earns(ms(1), None);
    rig.first_attempts(10, Outcome::Success);
    assert_eq!(rig.level(), 21.25);
}

#[test]
fn a_timeout_above_half_strains_nothing() {
    let mut rig = Rig::at_level(30);
    rig.earns(ms(1_000), Some(TIMED_OUT));
    assert_eq!(rig.earns(ms(900), None), 2.0);
}

#[test]
fn strain_ends_forty_seconds_after_the_last_slow_success() {
    let mut rig = Rig::strained().later(ms(30_000));
    rig.earns(ms(500), None);
    assert_eq!(rig.later(ms(39_998)).earns(ms(1), None), 0.25);
    assert_eq!(rig.later(ms(40_000)).earns(ms(1), None), 2.0);
}

#[test]
fn a_server_that_is_steadily_slow_gets_its_retries_back_but_not_a_queue_that_drains() {
    let last_earned = |step: u64| {
        let mut rig = Rig::strained();
        (0..12).map(|retry| rig.earns(ms(900 - step * retry), None)).collect::<Vec<_>>()[11]
    };
    assert_eq!((last_earned(0), last_earned(40)), (2.0, -1.0));
}
