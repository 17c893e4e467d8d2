//! The core's download machine, for `_http/transfer`.

use std::collections::HashMap;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use relance::http::download::{self, Problem, Reply, Setback, Target};

#[pyclass(module = "relance._native")]
pub struct Download {
    machine: download::Download,
    /// `DownloadError`.
    error: Py<PyType>,
    /// Whether another attempt can mend the last `DownloadError`.
    #[pyo3(get)]
    may_pass: bool,
}

impl Download {
    fn check<T>(&mut self, py: Python<'_>, result: Result<T, Setback>) -> PyResult<T> {
        result.map_err(|Setback { problem, may_pass }| {
            self.may_pass = may_pass;
            PyErr::from_type(self.error.bind(py).clone(), (problem.name(), problem.message()))
        })
    }
}

#[pymethods]
impl Download {
    #[new]
    fn new(target: &str, decodes: bool, range: Option<&str>, error: Py<PyType>) -> Self {
        let target = match target {
            "stream" => Target::Stream,
            "buffer" => Target::Buffer,
            _ => Target::File,
        };
        let machine = download::Download::new(target, decodes, range.map(str::as_bytes));
        Self { machine, error, may_pass: true }
    }

    /// What an error says about one of the problems that Python finds for itself.
    #[staticmethod]
    fn message(problem: &str) -> Option<&'static str> {
        let found_here = [Problem::Status, Problem::Encoding, Problem::Digest];
        found_here.into_iter().find(|it| it.name() == problem).map(Problem::message)
    }

    /// What the next request adds to the caller's own.
    fn headers(&self) -> HashMap<&'static str, String> {
        let headers = self.machine.ask().map(|ask| {
            [
                ("Range", ask.to_string()),
                ("If-Range", String::from_utf8_lossy(ask.validator).into()),
            ]
        });
        headers.into_iter().flatten().collect()
    }

    fn reply(&mut self, status: u16, headers: &Bound<PyAny>) -> PyResult<&'static str> {
        let header = |name| {
            let value = headers.call_method1("get", (name,)).ok().filter(|it| !it.is_none())?;
            Some(value.str().ok()?.to_string_lossy().into_owned())
        };
        let reply = self.machine.reply(status, header);
        Ok(match self.check(headers.py(), reply)? {
            Reply::Restart => "restart",
            Reply::Append => "append",
            Reply::Other => "other",
        })
    }

    /// The part of `chunk` to keep.
    fn take<'py>(&mut self, chunk: Bound<'py, PyBytes>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = chunk.as_bytes();
        let taken = self.machine.take(bytes.len());
        let kept = self.check(chunk.py(), taken)?;
        Ok(if kept.len() == bytes.len() { chunk } else { PyBytes::new(chunk.py(), &bytes[kept]) })
    }

    fn has_enough(&self) -> bool {
        self.machine.has_enough()
    }

    fn end(&mut self, py: Python<'_>) -> PyResult<()> {
        let ended = self.machine.end();
        self.check(py, ended)
    }

    fn can_resume(&self) -> bool {
        self.machine.can_resume()
    }

    fn progressed(&mut self) -> bool {
        self.machine.progressed()
    }

    fn received(&self) -> u64 {
        self.machine.received()
    }

    fn expected(&self) -> Option<u64> {
        self.machine.expected()
    }
}
