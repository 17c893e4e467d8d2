//! The call machine, on a virtual clock.

mod decisions;
mod hedging;
mod nesting;
mod protocol;

use std::time::Duration;

use relance::machine::*;
use relance::{Jitter, Policy, PolicyBuilder};

const TRANSIENT: Failure = Failure::new(Kind::Transient);
const POST: Request = Request { has_effect: true, ..Request::GET };

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn hinted(hint: Duration) -> Failure {
    Failure { hint: Some(hint), ..TRANSIENT }
}

fn sending(request: Request) -> Start {
    Start { request: Some(request), ..Start::default() }
}

fn breaker(failures: u32) -> Option<BreakerState> {
    let mut settings = BreakerSettings::DEFAULT;
    settings.set(Setting::ConsecutiveFailures, failures.into()).unwrap();
    BreakerState::new(settings, 1).ok()
}

#[derive(Default)]
struct Platform {
    now: Duration,
    seed: u64,
    asked: u32,
    counts: [u64; Count::LEN],
    hedge: Option<HedgeState>,
}

impl Host for Platform {
    fn now(&mut self) -> Duration {
        self.asked += 1;
        self.now
    }

    fn seed(&mut self) -> u64 {
        self.seed
    }

    fn count(&mut self, count: Count, amount: u64) {
        self.counts[count.index()] += amount;
    }

    fn hedge<R>(&mut self, update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        self.hedge.as_mut().map(update)
    }
}

/// One call at a time, and what outlasts it.
struct Rig {
    call: Call,
    settings: Settings,
    host: Platform,
    budget: Option<BudgetState>,
    breaker: Option<BreakerState>,
    bulkhead: Option<BulkheadState>,
    events: Vec<(Event, Level)>,
}

impl Rig {
    /// Delays have no jitter: 500, 1,000 and 2,000 ms, unless `policy` says otherwise.
    fn new(policy: PolicyBuilder) -> Self {
        Self::with(*policy.jitter(Jitter::None).build().unwrap().settings())
    }

    fn with(settings: Settings) -> Self {
        let (call, host) = (Call::new(Start::default()), Platform::default());
        Self { call, settings, host, budget: None, breaker: None, bulkhead: None, events: vec![] }
    }

    fn plain() -> Self {
        Self::new(Policy::builder())
    }

    fn step(&mut self, input: Input) -> Action {
        let mut guards = LocalGuards {
            budget: self.budget.as_mut(),
            breaker: self.breaker.as_mut(),
            bulkhead: self.bulkhead.as_mut(),
            ..Default::default()
        };
        self.call.step(input, &self.settings, &mut guards, &mut self.host)
    }

    /// The next action that is no event.
    fn feed(&mut self, mut input: Input) -> Action {
        loop {
            match self.step(input) {
                Action::Emit(event, level) => self.events.push((event, level)),
                action => return action,
            }
            input = Input::Next;
        }
    }

    fn start(&mut self, start: Start) -> Action {
        self.call = Call::new(start);
        self.feed(Input::Start)
    }

    fn begin(mut self, start: Start) -> Self {
        assert!(matches!(self.start(start), Action::Send { attempt: 1, .. }));
        self
    }

    /// Fails the latest attempt.
    fn fail(&mut self, failure: Failure) -> Action {
        self.feed(Input::Failed(self.call.info().attempts, failure))
    }

    fn after(&mut self, time: Duration, input: Input) -> Action {
        self.host.now += time;
        self.feed(input)
    }

    fn count(&self, count: Count) -> u64 {
        self.host.counts[count.index()]
    }

    fn in_flight(&self) -> u32 {
        self.bulkhead.as_ref().unwrap().in_flight()
    }
}

fn gave_up(reason: Reason) -> Action {
    Action::Finish(Ending::GaveUp(reason))
}

fn send(attempt: u32, timeout: Option<Duration>) -> Action {
    Action::Send { attempt, timeout, hedge_after: None }
}
