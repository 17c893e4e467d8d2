//! What all calls of one policy share, and the whole cost of a first attempt that succeeds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use relance::Reason;
use relance::http::FIRST_ERROR_STATUS;
use relance::machine::{
    Call, Count, Guards, Input, Naming, On, Setting, Settings, SharedGuards, Start, Value,
    fresh_seed, schedule_with,
};

use super::outcomes::is_coroutine;
use super::place::Place;
use crate::clock;
use crate::guards::{Breaker, Budget, Bulkhead, Hedge, RateLimit};
use crate::settings::{checked, contradiction, own_delay, read_all};
use relance::machine::RateLimitState;

/// The most attempts of any call, or 0.
pub static MOST_ATTEMPTS: AtomicU32 = AtomicU32::new(0);

/// Returns the cap that it replaces.
#[pyfunction]
pub fn cap_attempts(most: u32) -> u32 {
    MOST_ATTEMPTS.swap(most, Relaxed)
}

/// The fields of Python's `Stats`.
type Stats = (u64, Vec<(&'static str, u64)>, u64, u64, u64, u64, f64);

/// The attributes of a `Plan` that the core needs to know.
#[derive(FromPyObject)]
pub struct Traits {
    #[pyo3(attribute("until"), from_py_with = is_given)]
    pub polls: bool,
    #[pyo3(attribute("classify"), from_py_with = is_given)]
    pub classifies: bool,
    #[pyo3(attribute("cancel"), from_py_with = is_given)]
    pub is_cancellable: bool,
    #[pyo3(attribute("on"), from_py_with = is_given)]
    has_predicate: bool,
    #[pyo3(attribute("backoff"), from_py_with = is_given)]
    has_backoff: bool,
    pub idempotent: bool,
    pub classes: Option<Py<PyTuple>>,
    only_transient: bool,
    has_hooks: bool,
    budget: Option<Py<Budget>>,
    breaker: Option<Py<Breaker>>,
    bulkhead: Option<Py<Bulkhead>>,
    hedge: Option<Py<Hedge>>,
    #[pyo3(attribute("rate_limit"), from_py_with = rate_limits)]
    rate_limits: Vec<relance::RateLimit>,
}

fn rate_limits(listed: &Bound<'_, PyAny>) -> PyResult<Vec<relance::RateLimit>> {
    let listed: Option<Vec<Py<RateLimit>>> = listed.extract()?;
    Ok(listed.iter().flatten().map(|it| it.get().0.clone()).collect())
}

fn is_given(option: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(!option.is_none())
}

#[pyclass(frozen, module = "relance._native")]
pub struct Engine {
    pub settings: Settings,
    pub traits: Traits,
    counts: Arc<[AtomicU64; Count::LEN]>,
}

impl Engine {
    #[inline]
    pub fn guards(&self) -> SharedGuards<'_> {
        SharedGuards {
            budget: self.traits.budget.as_ref().map(|it| &it.get().0),
            breaker: self.traits.breaker.as_ref().map(|it| &it.get().0),
            bulkhead: self.traits.bulkhead.as_ref().map(|it| &it.get().0),
            rate_limits: &self.traits.rate_limits,
            ..SharedGuards::default()
        }
    }

    #[inline]
    pub fn hedge(&self) -> Option<&relance::Hedge> {
        self.traits.hedge.as_ref().map(|it| &it.get().0)
    }

    pub fn start(&self) -> Start {
        let Traits { idempotent, has_backoff, has_hooks, .. } = self.traits;
        let on = match (self.traits.has_predicate, self.traits.only_transient) {
            (true, _) => On::Predicate,
            (_, true) => On::Transient,
            _ => On::Default,
        };
        Start { on, idempotent, has_backoff, has_hooks, ..Start::default() }
    }

    /// Tells the budget of a first attempt that succeeded.
    #[cold]
    fn credit(&self) {
        let (guards, platform) = (&mut self.guards(), &mut Place::default().platform(self));
        _ = Call::new(self.start()).step(Input::Succeeded(1), &self.settings, guards, platform);
    }

    #[inline]
    pub fn count(&self, count: Count, amount: u64) {
        self.counts[count.index()].fetch_add(amount, Relaxed);
    }
}

#[pymethods]
impl Engine {
    /// `given` overrides `document`. `others` are the names of the options that are no settings.
    #[new]
    fn new(
        document: &Bound<'_, PyDict>,
        given: &Bound<'_, PyDict>,
        others: &Bound<'_, PyAny>,
        traits: Traits,
        counted_with: Option<&Bound<'_, Self>>,
    ) -> PyResult<Self> {
        let limits = RateLimitState::count(traits.rate_limits.len());
        limits.map_err(|error| contradiction(error, Naming::Snake))?;
        let mut draft = Settings::DEFAULT.draft();
        let mut store = |setting, value: Option<Value<'_>>| {
            draft.unset(setting);
            value.map_or(Ok(()), |value| draft.set(setting, value))
        };
        let none = PyTuple::empty(document.py());
        read_all(document, (&Setting::POLICY, &none), Naming::Document, &mut store)?;
        read_all(given, (&Setting::POLICY, others), Naming::Snake, &mut store)?;
        let naming = if given.is_empty() { Naming::Document } else { Naming::Snake };
        let settings = draft.finish().map_err(|error| contradiction(error, naming))?;
        let counts = counted_with.map(|it| Arc::clone(&it.get().counts));
        let counts = counts.unwrap_or_default();
        Ok(Self { settings: settings.polling(traits.polls), counts, traits })
    }

    /// Whether a first attempt may start without a `Call`.
    fn is_unguarded(&self) -> bool {
        let Traits { breaker, bulkhead, hedge, rate_limits, polls, .. } = &self.traits;
        let is_alone = breaker.is_none() && bulkhead.is_none() && hedge.is_none();
        is_alone && rate_limits.is_empty() && !polls && !self.settings.has_time_limit()
    }

    /// Ends a call whose unguarded first attempt succeeded.
    fn finish(&self) {
        self.count(Count::Calls, 1);
        if self.guards().budget_is_low() {
            self.credit();
        }
    }

    /// Like `finish`, unless `result` is a coroutine, and so the attempt has yet to run.
    #[pyo3(signature = (result, /))]
    fn finish_with(&self, result: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok((!is_coroutine(result)?).then(|| self.finish()).is_some())
    }

    /// Like `finish` for a response, unless it failed or some origin's budget wants the credit.
    #[pyo3(signature = (status, /))]
    fn finish_http(&self, status: u16) -> bool {
        let is_full = self.guards().budget.is_none_or(relance::Budget::is_full);
        (status < FIRST_ERROR_STATUS && is_full).then(|| self.count(Count::Calls, 1)).is_some()
    }

    fn schedule(
        &self,
        seed: Option<&Bound<'_, PyAny>>,
        backoff: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Vec<f64>> {
        let mut draft = self.settings.draft();
        if let Some(seed) = seed {
            checked(Setting::Seed, Naming::Snake, seed, |it| draft.set(Setting::Seed, it))?;
        }
        let settings = draft.finish().map_err(|error| contradiction(error, Naming::Snake))?;
        let mut raised = Ok(());
        let ask = |attempt| {
            let delay = backoff.map(|backoff| own_delay(&backoff.call1((attempt,))?));
            delay.transpose().map_err(|error| raised = Err(error)).ok()
        };
        let delays = schedule_with(settings, settings.seed().unwrap_or_else(fresh_seed), ask);
        let delays = delays.map(clock::seconds).collect();
        raised.map(|()| delays)
    }

    fn document<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let document = PyDict::new(py);
        for setting in Setting::POLICY {
            let name = setting.name(Naming::Document);
            match self.settings.stored(setting) {
                Some(Value::Number(number)) if number as u64 as f64 == number => {
                    document.set_item(name, number as u64)?;
                }
                Some(Value::Number(number)) => document.set_item(name, number)?,
                Some(Value::Text(text)) => document.set_item(name, text)?,
                Some(Value::Other) | None => {}
            }
        }
        Ok(document)
    }

    fn stats(&self) -> Stats {
        let read = |count: Count| self.counts[count.index()].load(Relaxed);
        let give_ups = Reason::ALL.map(|it| (it.as_str(), read(Count::GiveUps(it))));
        let [calls, retries, hedges, won, held, queued] = [
            Count::Calls,
            Count::Retries,
            Count::Hedges,
            Count::HedgesWon,
            Count::HedgesHeld,
            Count::Queued,
        ]
        .map(read);
        (calls, give_ups.into(), retries, hedges, won, held, queued as f64 / 1e9)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.traits.classes)
    }
}
