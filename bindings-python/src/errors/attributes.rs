//! Looks into objects that we do not control.

use std::sync::OnceLock;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::once::once;

pub type Object<'py> = Bound<'py, PyAny>;

static GETATTR: OnceLock<Py<PyAny>> = OnceLock::new();

/// The attribute, unless it is missing or `None`, or raises as httpx's unset `request` does.
pub fn peek<'py>(
    object: &Object<'py>,
    name: &Bound<'py, PyString>,
) -> PyResult<Option<Object<'py>>> {
    let py = object.py();
    let getattr = once(&GETATTR, || py.import("builtins")?.getattr("getattr").map(Bound::unbind))?;
    // With a default, `getattr` builds no AttributeError. The stable ABI has no such call until 3.13.
    let found = getattr.bind(py).call1((object, name, py.None()));
    Ok(quietly(py, found)?.filter(|found| !found.is_none()))
}

/// The first of `names` that `object` has.
pub fn peek_any<'py>(
    object: &Object<'py>,
    names: [&Bound<'py, PyString>; 2],
) -> PyResult<Option<Object<'py>>> {
    names.into_iter().find_map(|name| peek(object, name).transpose()).transpose()
}

/// Reading an error must never replace it. Only an interruption, such as Ctrl-C, gets through.
pub fn quietly<T>(py: Python<'_>, read: PyResult<T>) -> PyResult<Option<T>> {
    match read {
        Err(error) if error.is_instance_of::<PyException>(py) => Ok(None),
        read => read.map(Some),
    }
}
