//! The quick looks at what an attempt gave or raised.

use std::sync::OnceLock;

use pyo3::exceptions::{PyBaseExceptionGroup, PyException};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::once::{intern, once};

fn class<'a, 'py>(
    py: Python<'py>,
    cell: &'static OnceLock<Py<PyAny>>,
    module: &str,
    name: &str,
) -> PyResult<&'a Bound<'py, PyAny>> {
    Ok(once(cell, || py.import(module)?.getattr(name).map(Bound::unbind))?.bind(py))
}

/// Other awaitables, such as futures, are results like any other.
#[inline]
pub fn is_coroutine(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    static COROUTINE: OnceLock<Py<PyAny>> = OnceLock::new();
    // SAFETY: `value` keeps its type alive, and since Python 3.10 any type's slots can be read.
    let awaitable =
        unsafe { !ffi::PyType_GetSlot(value.get_type_ptr(), ffi::Py_am_await).is_null() };
    Ok(awaitable
        && value.is_instance(class(value.py(), &COROUTINE, "collections.abc", "Coroutine")?)?)
}

/// Whether `error` can neither be a cancellation nor stand in for one.
pub fn stands_alone(error: &Bound<'_, PyAny>) -> PyResult<bool> {
    static CANCELLED: OnceLock<Py<PyAny>> = OnceLock::new();
    let (py, kind) = (error.py(), error.get_type());
    Ok(error.is_instance_of::<PyException>()
        && !error.is_instance_of::<PyBaseExceptionGroup>()
        && !kind.is_subclass(class(py, &CANCELLED, "concurrent.futures", "CancelledError")?)?
        && error.getattr(intern!(py, "__context__"))?.is_none()
        && error.getattr(intern!(py, "__cause__"))?.is_none())
}
