//! One simulated process: its guards, their members, and the calls that wait.

use std::collections::BTreeMap;
use std::time::Duration;

use relance::fleet::{Member, Opening, Outage, Quota, Role, Step};
use relance::machine::{
    BreakerSettings, BreakerState, Guards, Line, RateLimitSettings, RateLimitState, Setting,
    Settings, Ticket, Value,
};

/// What a process is started with.
#[derive(Clone, Copy)]
pub struct Spec {
    pub limit: Option<RateLimitSettings>,
    pub breaker: Option<BreakerSettings>,
    pub settings: Settings,
    pub cost: f64,
    /// How far its clock is ahead, in seconds.
    pub skew: f64,
}

impl Spec {
    fn bare() -> Self {
        let mut draft = Settings::DEFAULT.draft();
        draft.set(Setting::Attempts, 1.into()).expect("one attempt");
        let settings = draft.finish().expect("one attempt");
        Self { limit: None, breaker: None, settings, cost: 1.0, skew: 0.0 }
    }

    pub fn learning() -> Self {
        Self { limit: Some(RateLimitSettings::DEFAULT), ..Self::bare() }
    }

    /// `limit` in each `per` seconds.
    pub fn quota(limit: u32, per: u64) -> Self {
        let spec = Self::learning().with(Setting::Limit, limit.into());
        spec.with(Setting::Per, Duration::from_secs(per).into())
    }

    /// It opens after three failures, for two seconds.
    pub fn breaker() -> Self {
        let spec = Self { breaker: Some(BreakerSettings::DEFAULT), ..Self::bare() };
        let spec = spec.with(Setting::ConsecutiveFailures, 3.into());
        spec.with(Setting::OpenFor, Duration::from_secs(2).into())
    }

    /// Gives the setting to whichever part takes it.
    pub fn with(mut self, setting: Setting, value: Value<'_>) -> Self {
        let is_guards = self.limit.as_mut().is_some_and(|it| it.set(setting, value).is_ok())
            || self.breaker.as_mut().is_some_and(|it| it.set(setting, value).is_ok());
        if !is_guards {
            let mut draft = self.settings.draft();
            draft.set(setting, value).expect("a good setting");
            self.settings = draft.finish().expect("good settings");
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    RateLimit,
    Breaker,
}

impl Key {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::RateLimit => Quota::SUFFIX,
            Self::Breaker => Opening::SUFFIX,
        }
    }
}

#[derive(Default)]
pub(super) struct Waiters {
    calls: BTreeMap<Ticket, usize>,
    numbers: u64,
    pub(super) in_hand: usize,
    pub(super) woken: Vec<usize>,
}

impl Line for Waiters {
    fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    fn waiting(&self) -> usize {
        self.calls.len()
    }

    fn front(&self) -> Option<Ticket> {
        self.calls.keys().next().copied()
    }

    fn join(&mut self, ticket: Ticket) {
        self.calls.insert(ticket, self.in_hand);
    }

    fn leave(&mut self, ticket: Ticket) {
        self.calls.remove(&ticket);
    }

    fn wake(&mut self, ticket: Ticket) {
        self.woken.extend(self.calls.get(&ticket));
    }
}

pub(super) struct Process {
    pub(super) spec: Spec,
    limit: Option<(RateLimitState, Member<Quota>)>,
    pub(super) breaker: Option<(BreakerState, Member<Opening>)>,
    outage: Outage,
    pub(super) waiters: Waiters,
    pub(super) is_alive: bool,
    /// Calls a second that arrive at random, and callers that each make one call after another.
    pub(super) arrivals: f64,
    pub(super) workers: usize,
    /// When each member is next polled.
    pub(super) polls: [Duration; 2],
}

fn joined<R: Role>(mut guard: R::Guard, seed: u64, now: Duration) -> (R::Guard, Member<R>) {
    let member = Member::new(&mut guard, seed, now);
    (guard, member)
}

impl Process {
    /// With a `parent`, it starts from a copy of that one's guards.
    pub(super) fn new(spec: Spec, parent: Option<&Self>, seed: u64, now: Duration) -> Self {
        let now = now + Duration::from_secs_f64(spec.skew);
        let limit = spec.limit.map(|settings| {
            let copy = parent.and_then(|parent| parent.limit).map(|(state, _)| state);
            let mut state = copy.unwrap_or(RateLimitState::new(settings).expect("good settings"));
            state.forget_calls();
            joined(state, seed, now)
        });
        let breaker = spec.breaker.map(|settings| {
            let copy = parent.and_then(|parent| parent.breaker).map(|(state, _)| state);
            let state = copy.unwrap_or(BreakerState::new(settings, seed).expect("good settings"));
            joined(state, seed, now)
        });
        let (waiters, polls) = (Waiters::default(), [Duration::MAX; 2]);
        Self {
            spec,
            limit,
            breaker,
            outage: Outage::default(),
            waiters,
            is_alive: true,
            arrivals: 0.0,
            workers: 0,
            polls,
        }
    }

    pub(super) fn clock(&self, now: Duration) -> Duration {
        now + Duration::from_secs_f64(self.spec.skew)
    }

    pub(super) fn poll(&mut self, key: Key, now: Duration) -> Option<Step> {
        let now = self.clock(now);
        match key {
            Key::RateLimit => {
                self.limit.as_mut().map(|(guard, it)| it.poll(guard, &mut self.outage, now))
            }
            Key::Breaker => {
                self.breaker.as_mut().map(|(guard, it)| it.poll(guard, &mut self.outage, now))
            }
        }
    }

    pub(super) fn hear(&mut self, key: Key, reply: &[f64], now: Duration) {
        let now = self.clock(now);
        match key {
            Key::RateLimit => self.limit.as_mut().map(|(guard, it)| it.hear(guard, reply, now)),
            Key::Breaker => self.breaker.as_mut().map(|(guard, it)| it.hear(guard, reply, now)),
        };
    }
}

impl Guards for Process {
    fn has_breaker(&self) -> bool {
        self.breaker.is_some()
    }

    fn breaker<R>(&mut self, update: impl FnOnce(&mut BreakerState) -> R) -> Option<R> {
        self.breaker.as_mut().map(|(state, _)| update(state))
    }

    fn rate_limits(&self) -> usize {
        self.limit.is_some().into()
    }

    fn rate_limit<R>(
        &mut self,
        _: usize,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        self.limit.as_mut().map(|(state, _)| update(state, &mut self.waiters))
    }

    fn cost(&self, _: usize) -> f64 {
        self.spec.cost
    }
}
