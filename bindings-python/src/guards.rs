//! What calls share. The Python wrappers pickle them.
//!
//! No lock is held while Python code runs or the thread is detached, so `fork()` never copies a
//! locked one.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use relance::BreakerBuilder;
use relance::machine::{
    BreakerSettings, BudgetState, BulkheadState, HedgeState, Naming, RateLimitSettings,
    RateLimitState, Setting,
};

use crate::clock;
use crate::settings::{checked, contradiction, read_all};

#[pyclass(frozen, module = "relance._native")]
pub struct Budget(pub relance::Budget);

#[pymethods]
impl Budget {
    #[new]
    fn new(capacity: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let state = match capacity {
            Some(given) => checked(Setting::Capacity, Naming::Snake, given, BudgetState::new)?,
            None => BudgetState::default(),
        };
        Ok(Self(state.into()))
    }

    fn level(&self) -> f64 {
        self.0.level()
    }

    fn after_fork(&self) {
        self.0.after_fork();
        self.0.reset();
    }

    fn reset(&self) {
        self.0.reset();
    }
}

#[pyclass(frozen, module = "relance._native")]
pub struct Bulkhead(pub relance::Bulkhead);

#[pymethods]
impl Bulkhead {
    #[new]
    fn new(limit: &Bound<'_, PyAny>, queue: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let mut state = checked(Setting::Limit, Naming::Snake, limit, BulkheadState::new)?;
        if let Some(queue) = queue {
            state = checked(Setting::Queue, Naming::Snake, queue, |it| state.with_queue(it))?;
        }
        Ok(Self(state.into()))
    }

    fn waiting(&self) -> usize {
        self.0.waiting()
    }

    fn in_flight(&self) -> u32 {
        self.0.in_flight()
    }

    fn after_fork(&self) {
        self.0.reset();
    }
}

#[pyclass(frozen, module = "relance._native")]
pub struct Breaker(pub relance::Breaker);

#[pymethods]
impl Breaker {
    #[new]
    fn new(given: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut settings = BreakerSettings::DEFAULT;
        let others = PyTuple::new(given.py(), ["on_change", "store"])?;
        read_all(given, (&Setting::BREAKER, &others), Naming::Snake, |setting, value| {
            value.map_or(Ok(()), |value| settings.set(setting, value))
        })?;
        let built = BreakerBuilder::from(settings).build();
        built.map(Self).map_err(|error| contradiction(error, Naming::Snake))
    }

    fn state(&self) -> &'static str {
        self.0.state_at(clock::read()).as_str()
    }

    fn force_open(&self) {
        self.0.force_open();
    }

    fn reset(&self) {
        self.0.reset();
    }
}

#[pyclass(frozen, module = "relance._native")]
pub struct RateLimit(pub relance::RateLimit);

#[pymethods]
impl RateLimit {
    #[new]
    fn new(given: &Bound<'_, PyDict>, is_weighted: bool) -> PyResult<Self> {
        let mut settings = RateLimitSettings::DEFAULT;
        settings.is_weighted = is_weighted;
        let none = PyTuple::empty(given.py());
        read_all(given, (&Setting::RATE_LIMIT, &none), Naming::Snake, |setting, value| {
            value.map_or(Ok(()), |value| settings.set(setting, value))
        })?;
        let state = RateLimitState::new(settings);
        state.map(|it| Self(it.into())).map_err(|error| contradiction(error, Naming::Snake))
    }

    fn rate(&self) -> Option<f64> {
        self.0.rate()
    }

    fn waiting(&self) -> usize {
        self.0.waiting()
    }

    fn reset(&self) {
        self.0.reset();
    }

    fn after_fork(&self) {
        self.0.after_fork();
    }
}

#[pyclass(frozen, module = "relance._native")]
pub struct Hedge(pub relance::Hedge);

#[pymethods]
impl Hedge {
    #[new]
    fn new(after: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let fixed = |it| checked(Setting::After, Naming::Snake, it, |it| HedgeState::new(Some(it)));
        Ok(Self(after.map(fixed).transpose()?.unwrap_or_default().into()))
    }
}
