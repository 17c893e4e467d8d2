//! One call, stepped by hand against any guards.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::time::Duration;

use relance::PolicyBuilder;
use relance::machine::*;

pub const FAILED: Failure = Failure::new(Kind::Transient);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub struct Caller {
    pub call: Call,
    pub events: Vec<Event>,
    pub counts: [u64; Count::LEN],
    settings: Settings,
    seed: u64,
}

struct Moment<'a>(Duration, u64, &'a mut [u64]);

impl Host for Moment<'_> {
    fn now(&mut self) -> Duration {
        self.0
    }

    fn seed(&mut self) -> u64 {
        self.1
    }

    fn count(&mut self, count: Count, amount: u64) {
        self.2[count.index()] += amount;
    }
}

pub fn settings(policy: PolicyBuilder) -> Settings {
    *policy.build().unwrap().settings()
}

impl Caller {
    pub fn new(settings: Settings, seed: u64) -> Self {
        let call = Call::new(Start::default());
        Self { call, events: Vec::new(), counts: [0; Count::LEN], settings, seed }
    }

    /// A call that has met `failure`, and sleeps its backoff.
    pub fn sleeping(settings: Settings, failure: Failure, seed: u64, now: Duration) -> Self {
        let mut caller = Self::new(settings, seed);
        assert!(matches!(caller.feed(Input::Failed(1, failure), &mut (), now), Action::Sleep(_)));
        caller
    }

    /// A call whose first attempt is in flight, unless a guard has stopped it.
    pub fn first(guards: &mut impl Guards, now: Duration) -> Option<Self> {
        Self::new(Settings::DEFAULT, 1).sent(Input::Start, guards, now)
    }

    /// A call whose retry is in flight, unless a guard has stopped it.
    pub fn retry(guards: &mut impl Guards, now: Duration) -> Option<Self> {
        Self::sleeping(Settings::DEFAULT, FAILED, 1, now).sent(Input::Timer, guards, now)
    }

    fn sent(mut self, input: Input, guards: &mut impl Guards, now: Duration) -> Option<Self> {
        matches!(self.feed(input, guards, now), Action::Send { .. }).then_some(self)
    }

    /// The next action that is no event.
    pub fn feed(&mut self, mut input: Input, guards: &mut impl Guards, now: Duration) -> Action {
        loop {
            let mut host = Moment(now, self.seed, &mut self.counts);
            match self.call.step(input, &self.settings, guards, &mut host) {
                Action::Emit(event, _) => self.events.push(event),
                action => return action,
            }
            input = Input::Next;
        }
    }

    /// Ends the attempt in flight.
    pub fn end(&mut self, outcome: Outcome, guards: &mut impl Guards, now: Duration) {
        let attempt = self.call.info().attempts;
        let input = match outcome {
            Outcome::Success => Input::Succeeded(attempt),
            Outcome::Failure => Input::Failed(attempt, FAILED),
            Outcome::Neutral => Input::Failed(attempt, Failure::new(Kind::Permanent)),
            Outcome::Cancelled => Input::Cancel,
        };
        let _ = self.feed(input, guards, now);
    }
}
