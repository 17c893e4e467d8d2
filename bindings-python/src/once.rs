//! Python objects that are made at their first use, in a way that survives `fork()`.
//!
//! PyO3's `PyOnceLock`, and so its `intern!`, holds a lock while it waits for the interpreter.
//! If another thread forks just then, the child waits for that lock for ever.

use std::sync::OnceLock;

/// The value of `cell`. `make` runs under no lock, so two threads may both run it.
pub fn once<T, E>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

/// As PyO3's `intern!`.
macro_rules! intern {
    ($py:expr, $text:expr) => {{
        use pyo3::types::PyString;
        static TEXT: std::sync::OnceLock<pyo3::Py<PyString>> = std::sync::OnceLock::new();
        let make = || Ok::<_, std::convert::Infallible>(PyString::intern($py, $text).unbind());
        let Ok(text) = $crate::once::once(&TEXT, make);
        text.bind($py)
    }};
}

pub(crate) use intern;
