//! The budget, the breaker and the bulkhead. Their Python wrappers pickle them.
//!
//! No lock is held while Python code runs or the thread is detached, so `fork()` never copies a
//! locked one.

use std::mem;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use relance::BreakerBuilder;
use relance::machine::{BreakerSettings, BudgetState, BulkheadState, Circuit, Naming, Setting};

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

    fn reset(&self) {
        self.0.reset();
    }
}

#[pyclass(frozen, module = "relance._native")]
pub struct Bulkhead(pub relance::Bulkhead);

#[pymethods]
impl Bulkhead {
    #[new]
    fn new(limit: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(checked(Setting::Limit, Naming::Snake, limit, BulkheadState::new)?.into()))
    }

    fn in_flight(&self) -> u32 {
        self.0.in_flight()
    }

    fn reset(&self) {
        self.0.reset();
    }
}

#[pyclass(frozen, module = "relance._native")]
pub struct Breaker {
    pub shared: relance::Breaker,
    on_change: Option<Py<PyAny>>,
    /// The core's observer cannot fail, and a Python hook can: changes wait here for `report`.
    changes: Arc<Mutex<Vec<Circuit>>>,
}

#[pymethods]
impl Breaker {
    #[new]
    fn new(given: &Bound<'_, PyDict>, on_change: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut settings = BreakerSettings::DEFAULT;
        let others = PyTuple::new(given.py(), ["on_change"])?;
        read_all(given, (&Setting::BREAKER, &others), Naming::Snake, |setting, value| {
            value.map_or(Ok(()), |value| settings.set(setting, value))
        })?;
        let changes = Arc::<Mutex<Vec<Circuit>>>::default();
        let mut builder = BreakerBuilder::from(settings);
        if on_change.is_some() {
            let queue = Arc::clone(&changes);
            builder = builder.on_change(move |state| {
                queue.lock().unwrap_or_else(PoisonError::into_inner).push(state);
            });
        }
        let shared = builder.build().map_err(|error| contradiction(error, Naming::Snake))?;
        Ok(Self { shared, on_change, changes })
    }

    fn state(&self) -> &'static str {
        self.shared.state_at(clock::read()).as_str()
    }

    fn force_open(&self, py: Python<'_>) -> PyResult<()> {
        self.shared.force_open();
        self.report(py)
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.shared.reset();
        self.report(py)
    }

    fn __traverse__(&self, visit: pyo3::PyVisit<'_>) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.on_change)
    }
}

impl Breaker {
    pub fn report(&self, py: Python<'_>) -> PyResult<()> {
        let Some(on_change) = &self.on_change else { return Ok(()) };
        let changes = mem::take(&mut *self.changes.lock().unwrap_or_else(PoisonError::into_inner));
        changes.into_iter().try_for_each(|state| on_change.call1(py, (state.as_str(),)).map(drop))
    }
}
