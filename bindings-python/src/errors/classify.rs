use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBool;
use relance::machine::Classification;

use super::attributes::Object;
use crate::{clock, settings};

/// What the user's `classify` meant by its `answer` about `error`.
pub fn classification(answer: &Object<'_>, error: &Object<'_>) -> PyResult<Option<Classification>> {
    match answer.extract::<&str>() {
        Ok("transient") => return Ok(Some(Classification::Transient)),
        Ok("permanent") => return Ok(Some(Classification::Permanent)),
        _ if answer.is_none() => return Ok(None),
        _ => {}
    }
    let wait =
        settings::seconds("classify", answer).ok().filter(|_| !answer.is_instance_of::<PyBool>());
    let answered = wait.map(|seconds| Some(Classification::RetryAfter(clock::duration(seconds))));
    answered.ok_or_else(|| {
        let nonsense = PyTypeError::new_err(format!(
            r#"classify must return "transient", "permanent", a time to wait or None, got {answer:?}"#
        ));
        nonsense.set_cause(error.py(), Some(PyErr::from_value(error.clone())));
        nonsense
    })
}
