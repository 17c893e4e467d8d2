//! Python values on their way to the core's validation, and its refusals on their way back.

use std::time::Duration;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};
use relance::machine::{Naming, RateLimitState, Setting, Value, unknown_setting};
use relance::{SettingError, http};

use crate::once::intern;

fn number(object: &Bound<'_, PyAny>) -> Option<f64> {
    if object.is_instance_of::<PyBool>() {
        return None;
    }
    match object.extract() {
        Ok(number) => Some(number),
        Err(error) => error.is_instance_of::<PyOverflowError>(object.py()).then_some(f64::MAX),
    }
}

/// A number of seconds, or a `timedelta`. Asking for its method spares importing `datetime`.
fn in_seconds(object: &Bound<'_, PyAny>) -> Option<f64> {
    if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
        return number(object);
    }
    let converted = object.call_method0(intern!(object.py(), "total_seconds"));
    number(converted.as_ref().unwrap_or(object))
}

/// The duration `value` in seconds. `name` says what it is, should it be refused.
#[pyfunction]
pub fn seconds(name: &str, value: &Bound<'_, PyAny>) -> PyResult<f64> {
    let words = || format!("{name} must be seconds or a timedelta, at least 0, got {value:?}");
    match in_seconds(value) {
        Some(seconds) if seconds >= 0.0 => Ok(seconds),
        Some(_) => Err(PyValueError::new_err(words())),
        None => Err(PyTypeError::new_err(words())),
    }
}

/// What the user's backoff function answered.
pub fn own_delay(answer: &Bound<'_, PyAny>) -> PyResult<Duration> {
    seconds("the result of backoff", answer).map(crate::clock::duration)
}

/// What the user's `cost` function answered.
pub fn cost(answer: &Bound<'_, PyAny>) -> PyResult<f64> {
    checked(Setting::Cost, Naming::Snake, answer, RateLimitState::cost)
}

/// Hands `object` to `check`, and words a refusal with the value as the user wrote it.
pub fn checked<T>(
    setting: Setting,
    naming: Naming,
    object: &Bound<'_, PyAny>,
    check: impl FnOnce(Value<'_>) -> Result<T, SettingError>,
) -> PyResult<T> {
    let value = if let Ok(text) = object.cast::<PyString>() {
        Value::Text(text.to_str()?)
    } else if naming == Naming::Snake && setting.is_duration() {
        in_seconds(object).map_or(Value::Other, |seconds| Value::Number(seconds * 1e3))
    } else {
        number(object).map_or(Value::Other, Value::Number)
    };
    check(value).map_err(|error| {
        let message = message(error, naming, &format!("{object:?}"));
        match (value, setting) {
            (Value::Number(_), _) | (Value::Text(_), Setting::Backoff | Setting::Jitter) => {
                PyValueError::new_err(message)
            }
            _ => PyTypeError::new_err(message),
        }
    })
}

/// The error for settings that are each valid, but not together.
pub fn contradiction(error: SettingError, naming: Naming) -> PyErr {
    let in_seconds = naming == Naming::Snake && error.setting().is_duration();
    let number = error.number().unwrap_or_default() / if in_seconds { 1e3 } else { 1.0 };
    PyValueError::new_err(message(error, naming, &number.to_string()))
}

fn message(error: SettingError, naming: Naming, shown: &str) -> String {
    let (before, after) = error.message(naming);
    [&before[..], &[shown], &after].concat().concat()
}

/// Gives `store` each entry of `given`, with `None` for Python's. `others` are the names that the
/// caller has already taken out: they only serve as suggestions.
pub fn read_all(
    given: &Bound<'_, PyDict>,
    (valid, others): (&[Setting], &Bound<'_, PyAny>),
    naming: Naming,
    mut store: impl FnMut(Setting, Option<Value<'_>>) -> Result<(), SettingError>,
) -> PyResult<()> {
    for (name, object) in given {
        let name = name.str()?;
        let name = name.to_str()?;
        let Some(&setting) = valid.iter().find(|setting| setting.name(naming) == name) else {
            let others: Vec<String> =
                others.try_iter()?.map(|other| other?.extract()).collect::<PyResult<_>>()?;
            let names = valid.iter().map(|setting| setting.name(naming));
            let names = names.chain(others.iter().map(String::as_str));
            return Err(PyTypeError::new_err(unknown_setting(name, names).concat()));
        };
        checked(setting, naming, &object, |value| {
            store(setting, (!object.is_none()).then_some(value))
        })?;
    }
    Ok(())
}

#[pyclass(frozen, module = "relance._native")]
pub struct Statuses(pub http::Statuses);

#[pymethods]
impl Statuses {
    #[new]
    fn new(statuses: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let mut valid = Vec::new();
        for status in &statuses {
            checked(Setting::Statuses, Naming::Snake, status, |it| http::Statuses::new([it]))?;
            valid.push(Value::Number(status.extract()?));
        }
        http::Statuses::new(valid).map(Self).map_err(|it| PyValueError::new_err(it.to_string()))
    }
}
