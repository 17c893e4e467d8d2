//! A guard's link to its fleet, for the thread in `relance/redis.py`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use relance::fleet::{self, Outage, Step, check_name};

use crate::clock;
use crate::guards::{Breaker, RateLimit};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the links of one store share.
#[pyclass(frozen, module = "relance._native")]
pub struct Ledger {
    name: String,
    outage: Arc<Mutex<Outage>>,
}

#[pymethods]
impl Ledger {
    #[new]
    fn new(name: String) -> PyResult<Self> {
        check_name(name.as_bytes()).map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Self { name, outage: Arc::default() })
    }

    fn after_fork(&self) {
        *lock(&self.outage) = Outage::default();
    }
}

#[derive(FromPyObject)]
enum Guard<'py> {
    Breaker(Bound<'py, Breaker>),
    RateLimit(Bound<'py, RateLimit>),
}

#[derive(IntoPyObject)]
enum Answer {
    Wait(f64),
    Log(&'static str),
    /// The client's method, the script or its digest, the key, and the arguments.
    Send(&'static str, &'static str, String, Vec<f64>),
}

#[pyclass(frozen, module = "relance._native")]
pub struct Link {
    link: Mutex<fleet::Link>,
    key: String,
    wake: Arc<Mutex<Py<PyAny>>>,
    outage: Arc<Mutex<Outage>>,
}

#[pymethods]
impl Link {
    /// Calls give `wake` their `running_loop()`. Both must be C functions that never block.
    #[new]
    fn new(
        ledger: &Ledger,
        guard: Guard<'_>,
        wake: Py<PyAny>,
        running_loop: Py<PyAny>,
    ) -> PyResult<Self> {
        let wake = Arc::new(Mutex::new(wake));
        let current = Arc::clone(&wake);
        let on_use = move || {
            Python::try_attach(|py| {
                // A call can be dropped, and leave its line, while an exception is on its way.
                let raised = PyErr::take(py);
                let wake = lock(&current).clone_ref(py);
                drop(running_loop.call0(py).and_then(|it| wake.call1(py, (it,))));
                raised.into_iter().for_each(|error| error.restore(py));
            });
        };
        let link = match guard {
            Guard::Breaker(it) => fleet::Link::breaker(&it.get().0, on_use, clock::read()),
            Guard::RateLimit(it) => fleet::Link::rate_limit(&it.get().0, on_use, clock::read()),
        };
        let link = link.ok_or_else(|| PyValueError::new_err("the guard has a store already"))?;
        let (key, outage) = (link.key(&ledger.name), Arc::clone(&ledger.outage));
        Ok(Self { link: Mutex::new(link), key, wake, outage })
    }

    fn is_abandoned(&self) -> bool {
        lock(&self.link).is_abandoned()
    }

    fn leave(&self) {
        lock(&self.link).leave(&mut lock(&self.outage), clock::read());
    }

    fn poll(&self) -> Answer {
        match lock(&self.link).poll(&mut lock(&self.outage), clock::read()) {
            Step::Wait(wait) => Answer::Wait(clock::seconds(wait)),
            Step::Log(notice) => Answer::Log(notice.message()),
            Step::Send(command) => {
                let (method, script) = command.script();
                Answer::Send(method, script, self.key.clone(), command.arguments.into())
            }
        }
    }

    fn hear(&self, reply: Vec<f64>) {
        lock(&self.link).hear(&reply, clock::read());
    }

    fn take_change(&self) -> Option<&'static str> {
        lock(&self.link).take_change().map(|state| state.as_str())
    }

    fn wake_on_use(&self) {
        lock(&self.link).wake_on_use();
    }

    /// The parent's thread may have left the old queue locked, so there is a new `wake`.
    fn after_fork(&self, wake: Py<PyAny>) {
        *lock(&self.wake) = wake;
        lock(&self.link).after_fork(clock::read());
    }
}
