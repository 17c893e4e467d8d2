//! What all calls of one policy share, and the whole cost of a first attempt that succeeds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, ffi};
use relance::Reason;
use relance::http::FIRST_ERROR_STATUS;
use relance::machine::{
    Attempts, Decision, Failure, Kind, Naming, Outcome, Permit, Setting, Settings, SharedGuards,
    Value, fresh_seed, schedule,
};

use crate::clock;
use crate::guards::{Breaker, Budget, Bulkhead};
use crate::run::{Run, own_delay};
use crate::settings::{checked, contradiction, read_all};

#[derive(Default)]
pub struct Stats {
    pub calls: AtomicU64,
    pub retries: AtomicU64,
    pub give_ups: [AtomicU64; Reason::ALL.len()],
}

/// Whether `value` is a coroutine. Other awaitables, such as futures, are results like any other.
#[pyfunction]
#[inline]
pub fn is_coroutine(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    static COROUTINE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    // SAFETY: `value` keeps its type alive, and since Python 3.10 any type's slots can be read.
    let awaitable =
        unsafe { !ffi::PyType_GetSlot(value.get_type_ptr(), ffi::Py_am_await).is_null() };
    Ok(awaitable
        && value.is_instance(COROUTINE.import(value.py(), "collections.abc", "Coroutine")?)?)
}

type Guards = (Option<Py<Budget>>, Option<Py<Breaker>>, Option<Py<Bulkhead>>);

#[pyclass(frozen, module = "relance._native")]
pub struct Engine {
    pub settings: Settings,
    pub stats: Arc<Stats>,
    pub budget: Option<Py<Budget>>,
    pub breaker: Option<Py<Breaker>>,
    bulkhead: Option<Py<Bulkhead>>,
}

impl Engine {
    #[inline]
    pub fn guards(&self, budget_key: Option<u64>) -> SharedGuards<'_> {
        SharedGuards {
            budget: self.budget.as_ref().map(|budget| &budget.get().0),
            budget_key,
            breaker: self.breaker.as_ref().map(|breaker| &breaker.get().shared),
            bulkhead: self.bulkhead.as_ref().map(|bulkhead| &bulkhead.get().0),
            ..Default::default()
        }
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
        polls: bool,
        guards: Guards,
    ) -> PyResult<Self> {
        let mut draft = Settings::DEFAULT.draft();
        let mut store = |setting, value: Option<Value<'_>>| {
            draft.unset(setting);
            value.map_or(Ok(()), |value| draft.set(setting, value))
        };
        let none = PyTuple::empty(document.py());
        read_all(document, (&Setting::POLICY, &none), Naming::Document, &mut store)?;
        read_all(given, (&Setting::POLICY, others), Naming::Snake, &mut store)?;
        let naming = if given.is_empty() { Naming::Document } else { Naming::Snake };
        let settings = draft.finish().map_err(|error| contradiction(error, naming))?.polling(polls);
        let (budget, breaker, bulkhead) = guards;
        Ok(Self { settings, stats: Arc::default(), budget, breaker, bulkhead })
    }

    /// The same policy, counted in the same stats, with another budget.
    fn with_budget(&self, py: Python<'_>, budget: Py<Budget>) -> Self {
        Self {
            settings: self.settings,
            stats: Arc::clone(&self.stats),
            budget: Some(budget),
            breaker: self.breaker.as_ref().map(|it| it.clone_ref(py)),
            bulkhead: self.bulkhead.as_ref().map(|it| it.clone_ref(py)),
        }
    }

    /// Whether a first attempt may start without a [`Run`].
    fn is_unguarded(&self) -> bool {
        !self.settings.has_time_limit() && self.breaker.is_none() && self.bulkhead.is_none()
    }

    /// Ends a call whose unguarded first attempt gave `result`, unless that is a coroutine.
    #[pyo3(signature = (result, /))]
    fn finish(&self, result: &Bound<'_, PyAny>) -> PyResult<bool> {
        if is_coroutine(result)? {
            return Ok(false);
        }
        self.stats.calls.fetch_add(1, Relaxed);
        Permit::UNGUARDED.settle(&mut self.guards(None), Outcome::Success, clock::read);
        Ok(true)
    }

    /// Like `finish` for a response, unless it failed or some origin's budget wants the credit.
    #[pyo3(signature = (status, /))]
    fn finish_http(&self, status: u16) -> bool {
        let done = status < FIRST_ERROR_STATUS && !self.wants_key();
        if done {
            self.stats.calls.fetch_add(1, Relaxed);
        }
        done
    }

    /// Whether a success could raise the level of some key.
    fn wants_key(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| !budget.get().0.is_full())
    }

    /// `begun` says that an unguarded first attempt is already under way.
    #[pyo3(signature = (begun, /))]
    fn run(this: Py<Self>, begun: bool) -> Run {
        Run::new(this, begun)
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
        let seed = settings.seed().unwrap_or_else(fresh_seed);
        let Some(backoff) = backoff else {
            return Ok(schedule(settings, seed).map(clock::seconds).collect());
        };
        // Without its deadline the core's schedule has the most delays that one may have.
        draft.unset(Setting::Deadline);
        let longest = schedule(draft.finish().unwrap_or(settings), seed).count();
        let longest = if settings.attempts().is_none() { longest.max(100) } else { longest };
        let mut attempts = Attempts::new(Duration::ZERO, seed);
        let mut delays = Vec::new();
        while delays.len() < longest {
            let backoff = Some(own_delay(backoff, attempts.made())?);
            let failure = Failure { backoff, ..Failure::new(Kind::Transient) };
            let now = attempts.waited();
            let Decision::Wait(delay) = attempts.decide(&settings, &mut (), failure, now) else {
                break;
            };
            delays.push(clock::seconds(delay));
            drop(attempts.admit(&settings, &mut (), now + delay));
        }
        Ok(delays)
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

    fn stats(&self) -> (u64, u64, Vec<(&'static str, u64)>) {
        let Stats { calls, retries, give_ups } = &*self.stats;
        let give_ups = Reason::ALL.map(|it| (it.as_str(), give_ups[it as usize].load(Relaxed)));
        (calls.load(Relaxed), retries.load(Relaxed), give_ups.into())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.breaker)
    }
}
