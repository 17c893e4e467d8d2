//! An attempt's time limit, which the calls inside it inherit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use pyo3::prelude::*;

use crate::clock;

#[pyclass(frozen, module = "relance._native")]
pub struct Limit {
    pub end: Duration,
    /// Whoever set it cancels what it awaits, so an async call inside needs no timer for it.
    pub cancels: bool,
    /// A task may outlive the attempt that started it.
    is_open: AtomicBool,
}

impl Limit {
    pub fn until(ends_at: Duration, cancels: bool) -> Self {
        Self { end: ends_at, cancels, is_open: AtomicBool::new(true) }
    }

    pub fn ends_at(&self) -> Option<Duration> {
        self.is_open.load(Relaxed).then_some(self.end)
    }
}

#[pymethods]
impl Limit {
    fn left(&self) -> f64 {
        clock::seconds(self.end.saturating_sub(clock::read()))
    }

    fn close(&self) {
        self.is_open.store(false, Relaxed);
    }
}
