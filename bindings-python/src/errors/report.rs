//! The core's `Facts`, as the readers in `relance._errors` fill them in.

use std::fmt::Debug;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use relance::http::Statuses;
use relance::machine::{Class, Facts, Operation, Request, Vendor};

use super::attributes::{Object, quietly};
use super::chain::{read_exchange, wall_clock};
use super::headers::Headers;
use super::libraries::Libraries;
use crate::clock;

/// The variant of one of the core's enums that has this name.
pub fn named<T: Copy + Debug>(all: &[T], name: &str) -> PyResult<T> {
    let found = all.iter().find(|variant| format!("{variant:?}") == name);
    found.copied().ok_or_else(|| PyValueError::new_err(format!("the core has no {name:?}")))
}

#[pyclass(name = "Facts", module = "relance._native")]
pub struct Report(Facts);

impl Report {
    /// Lets `reader` add to `facts`. If it raises, what it has added so far stands.
    pub(super) fn lend<'py>(
        py: Python<'py>,
        facts: &mut Facts,
        reader: impl FnOnce(&Bound<'py, Self>) -> PyResult<Object<'py>>,
    ) -> PyResult<()> {
        let report = Bound::new(py, Self(*facts))?;
        quietly(py, reader(&report))?;
        *facts = report.borrow().0;
        Ok(())
    }
}

#[pymethods]
impl Report {
    fn link(&mut self, meaning: &str) -> PyResult<()> {
        named(&Class::ALL, meaning).map(|class| self.0.link(class))
    }

    fn connecting(&mut self) {
        self.0.connecting();
    }

    /// A code in words or as a number. Anything else is passed over.
    fn code(&mut self, vendor: &str, code: &Object<'_>) -> PyResult<()> {
        let vendor = named(&Vendor::ALL, vendor)?;
        if let Ok(text) = code.extract::<&str>() {
            self.0.code(vendor, text);
        } else if let Ok(number) = code.extract() {
            self.0.number(vendor, number);
        }
        Ok(())
    }

    fn response(&mut self, status: u16, headers: &Object<'_>) -> PyResult<()> {
        let headers = Headers::read(headers)?;
        self.0.response(status, |name| headers.get(name), &Statuses::DEFAULT, wall_clock());
        Ok(())
    }

    fn hint(&mut self, seconds: f64) {
        self.0.hint(clock::duration(seconds));
    }

    fn pushback(&mut self, value: &str) {
        self.0.pushback(value);
    }

    fn request(&mut self, method: &str, headers: &Object<'_>, redirected: bool) -> PyResult<()> {
        let headers = Headers::read(headers)?;
        self.0.request(Request { redirected, ..Request::read(method, |name| headers.get(name)) });
        Ok(())
    }

    /// A library's request, and the responses that redirected to it.
    fn exchange(&mut self, request: Option<Object<'_>>, hops: Option<Object<'_>>) -> PyResult<()> {
        read_exchange(request.as_ref(), hops.as_ref(), &mut self.0)
    }

    fn operation(&mut self, operation: &str, text: &str) -> PyResult<()> {
        named(&Operation::ALL, operation).map(|operation| self.0.operation(operation, text))
    }

    /// Adds what the traceback of another error shows.
    fn traceback(&mut self, error: &Object<'_>) -> PyResult<()> {
        Libraries::get()?.search_traceback(error, &mut self.0)
    }
}
