use core::fmt;
use core::hash::{BuildHasher, Hash};
use core::time::Duration;
use std::boxed::Box;
use std::hash::RandomState;
use std::sync::Arc;

use super::keyed::Keyed;
use super::sync::{Mutex, lock};
use super::watcher::Watcher;
use super::{fresh_seed, monotonic_now};
use crate::SettingError;
use crate::machine::{BreakerSettings, BreakerState, Circuit, Setting, Value};

type Observer = Box<dyn Fn(Circuit) + Send + Sync>;

/// A circuit breaker: after too many failures it refuses attempts for a time, then lets a few
/// probes test the dependency. Clones share it. It keeps one state for plain retries, and one for
/// each origin of an HTTP client, unless a fleet shares it.
///
/// ```
/// use relance::{Breaker, machine::Circuit};
///
/// let breaker = Breaker::builder().consecutive_failures(5).build()?;
/// breaker.force_open();
/// assert_eq!(breaker.state(), Circuit::ForcedOpen);
/// breaker.reset();
/// assert_eq!(breaker.state(), Circuit::Closed);
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone)]
pub struct Breaker(Arc<Inner>);

struct Inner {
    hasher: RandomState,
    states: Mutex<States>,
    on_change: Option<Observer>,
    watcher: Watcher,
}

struct States {
    plain: BreakerState,
    keyed: Keyed<BreakerState>,
}

impl States {
    fn worst(&self, circuit: impl Fn(&BreakerState) -> Circuit) -> Circuit {
        self.keyed.states.values().map(&circuit).fold(circuit(&self.plain), Circuit::worse)
    }
}

impl Breaker {
    /// Starts from the defaults. See [`Breaker`].
    pub fn builder() -> BreakerBuilder {
        BreakerSettings::DEFAULT.into()
    }

    /// The state that an attempt would meet now, at the origin that fares worst. See [`Breaker`].
    pub fn state(&self) -> Circuit {
        self.state_at(monotonic_now())
    }

    /// Like [`state`](Self::state), for calls that run on a clock of their own.
    pub fn state_at(&self, now: Duration) -> Circuit {
        lock(&self.0.states).worst(|state| state.circuit_at(now))
    }

    /// The key of an origin.
    pub fn key(&self, origin: impl Hash) -> u64 {
        self.0.hasher.hash_one(origin)
    }

    /// Refuses every attempt until [`reset`](Self::reset). See [`Breaker`].
    pub fn force_open(&self) {
        self.update_all(BreakerState::force_open);
    }

    /// Closes it and forgets every failure. See [`Breaker`].
    pub fn reset(&self) {
        self.update_all(BreakerState::reset);
    }

    fn update_all(&self, update: fn(&mut BreakerState)) {
        let mut states = lock(&self.0.states);
        let before = states.worst(BreakerState::circuit);
        update(&mut states.plain);
        states.keyed.states.values_mut().for_each(update);
        let after = states.plain.circuit();
        drop(states);
        self.tell(before, after);
    }

    pub(super) fn update<R>(
        &self,
        key: Option<u64>,
        update: impl FnOnce(&mut BreakerState) -> R,
    ) -> R {
        let mut states = lock(&self.0.states);
        let States { plain, keyed } = &mut *states;
        let state = match key.filter(|_| !self.0.watcher.is_set()) {
            Some(key) => keyed.states.entry(key).or_insert_with(|| plain.sibling()),
            None => plain,
        };
        let before = state.circuit();
        let result = update(state);
        let (after, now) = (state.circuit(), state.last_used());
        keyed.sweep(now, |state| state.is_at_rest(now));
        drop(states);
        self.tell(before, after);
        result
    }

    /// For its link to a fleet, which need not be woken.
    pub(crate) fn update_quietly<R>(&self, update: impl FnOnce(&mut BreakerState) -> R) -> R {
        let mut states = lock(&self.0.states);
        let before = states.plain.circuit();
        let result = update(&mut states.plain);
        let after = states.plain.circuit();
        drop(states);
        self.tell_observer(before, after);
        result
    }

    pub(crate) fn watcher(&self) -> &Watcher {
        &self.0.watcher
    }

    pub(crate) fn is_last(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    fn tell(&self, before: Circuit, after: Circuit) {
        self.0.watcher.tell(before != after);
        self.tell_observer(before, after);
    }

    fn tell_observer(&self, before: Circuit, after: Circuit) {
        if let Some(on_change) = self.0.on_change.as_ref().filter(|_| before != after) {
            on_change(after);
        }
    }
}

impl fmt::Debug for Breaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let circuit = lock(&self.0.states).worst(BreakerState::circuit);
        f.debug_struct("Breaker").field("state", &circuit).finish_non_exhaustive()
    }
}

/// Collects a breaker's settings. See [`Breaker`].
#[must_use]
pub struct BreakerBuilder {
    settings: Result<BreakerSettings, SettingError>,
    on_change: Option<Observer>,
}

impl BreakerBuilder {
    fn set(mut self, setting: Setting, value: Value<'_>) -> Self {
        self.settings = self.settings.and_then(|mut it| it.set(setting, value).map(|()| it));
        self
    }

    /// The share of failed attempts that opens it: 0.5, or none if only `consecutive_failures`
    /// is set.
    #[inline]
    pub fn failure_rate(self, failure_rate: f64) -> Self {
        self.set(Setting::FailureRate, Value::Number(failure_rate))
    }

    /// How far back the failure rate looks: 30 s.
    #[inline]
    pub fn window(self, window: Duration) -> Self {
        self.set(Setting::Window, window.into())
    }

    /// The fewest attempts in the window for the rate to count: 10.
    #[inline]
    pub fn min_calls(self, min_calls: u32) -> Self {
        self.set(Setting::MinCalls, min_calls.into())
    }

    /// Opens after this many failures in a row.
    #[inline]
    pub fn consecutive_failures(self, consecutive_failures: u32) -> Self {
        self.set(Setting::ConsecutiveFailures, consecutive_failures.into())
    }

    /// Counts a success that took longer than this as a failure.
    #[inline]
    pub fn slow_call(self, slow_call: Duration) -> Self {
        self.set(Setting::SlowCall, slow_call.into())
    }

    /// How long it first stays open, less up to 20% of jitter: 5 s. A failed probe doubles it.
    #[inline]
    pub fn open_for(self, open_for: Duration) -> Self {
        self.set(Setting::OpenFor, open_for.into())
    }

    /// The longest open time: 5 minutes, or `open_for` if larger.
    #[inline]
    pub fn max_open_for(self, max_open_for: Duration) -> Self {
        self.set(Setting::MaxOpenFor, max_open_for.into())
    }

    /// How many attempts it admits when half open. All must succeed to close it: 1.
    #[inline]
    pub fn probes(self, probes: u32) -> Self {
        self.set(Setting::Probes, probes.into())
    }

    /// When another attempt may replace a probe that has not ended: 60 s. Each expiry doubles it.
    #[inline]
    pub fn probe_timeout(self, probe_timeout: Duration) -> Self {
        self.set(Setting::ProbeTimeout, probe_timeout.into())
    }

    /// Calls `observer` with each new state, outside the breaker's lock.
    pub fn on_change(self, observer: impl Fn(Circuit) + Send + Sync + 'static) -> Self {
        Self { on_change: Some(Box::new(observer)), ..self }
    }

    /// The breaker, or the first bad setting.
    pub fn build(self) -> Result<Breaker, SettingError> {
        let plain = BreakerState::new(self.settings?, fresh_seed())?;
        let states = Mutex::new(States { plain, keyed: Keyed::new() });
        let (hasher, watcher) = (RandomState::new(), Watcher::default());
        let inner = Inner { hasher, states, on_change: self.on_change, watcher };
        Ok(Breaker(Arc::new(inner)))
    }
}

impl From<BreakerSettings> for BreakerBuilder {
    fn from(settings: BreakerSettings) -> Self {
        Self { settings: Ok(settings), on_change: None }
    }
}
