//! The facts about a failed attempt, as Python reports them.

use std::time::{SystemTime, UNIX_EPOCH};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use relance::Reason;
use relance::http::{self, Fault};
use relance::machine::{self, Kind, Naming, Rule, Setting, Value};

use crate::clock;
use crate::settings::checked;

#[pyclass(frozen, module = "relance._native")]
pub struct Statuses(http::Statuses);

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

/// Method, idempotency key, whether it was declared idempotent, is replayable, and was redirected.
type Request = (String, Option<String>, bool, bool, bool);

fn request((method, key, declared, replayable, redirected): Request) -> http::Request {
    let idempotent = declared || http::Request::new(method, key).idempotent;
    http::Request { idempotent, replayable, redirected }
}

fn unknown(word: &str) -> PyErr {
    PyValueError::new_err(format!("the core has no {word:?}"))
}

pub fn reason(word: &str) -> PyResult<Reason> {
    Reason::ALL.into_iter().find(|reason| reason.as_str() == word).ok_or_else(|| unknown(word))
}

#[pyclass(frozen, module = "relance._native")]
pub struct Failure(pub machine::Failure);

#[pymethods]
impl Failure {
    /// The attempt worked, and asks for another.
    #[staticmethod]
    fn pending(hint: Option<f64>) -> Self {
        let hint = hint.map(clock::duration);
        Self(machine::Failure { hint, ..machine::Failure::new(Kind::Pending) })
    }

    #[staticmethod]
    #[pyo3(signature = (sent, fault, hint=None))]
    fn fault(sent: Request, fault: &str, hint: Option<f64>) -> PyResult<Self> {
        let failure = request(sent).failed(match fault {
            "not_sent" => Fault::NotSent,
            "interrupted" => Fault::Interrupted,
            "permanent" => Fault::Permanent,
            "unknown" => Fault::Unknown,
            _ => return Err(unknown(fault)),
        });
        Ok(Self(machine::Failure { hint: hint.map(clock::duration), ..failure }))
    }

    /// `header` looks a name up. One that it cannot read counts as missing.
    #[staticmethod]
    #[pyo3(signature = (sent, status, header, statuses=None))]
    fn answered(
        sent: Request,
        status: u16,
        header: &Bound<'_, PyAny>,
        statuses: Option<&Bound<'_, Statuses>>,
    ) -> Option<Self> {
        let header = |name| header.call1((name,)).ok()?.extract::<Option<String>>().ok()?;
        let statuses = statuses.map_or(http::Statuses::DEFAULT, |it| it.get().0);
        let wall_clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        request(sent).answered(status, header, &statuses, wall_clock).map(Self)
    }

    fn given_up_inside(&self, why: &str) -> PyResult<Self> {
        Ok(Self(self.0.given_up_inside(reason(why)?)))
    }

    /// Under the user's own verdict, or with `None` under `on=transient`.
    fn under(&self, verdict: Option<bool>) -> Self {
        Self(self.0.under(verdict.map_or(Rule::Transient, Rule::Custom)))
    }

    /// Two leaves of one exception group: either can stop the call, and the longer hint holds.
    fn beside(&self, other: &Self) -> Self {
        let (one, other) = (self.0, other.0);
        let worst_first = [Kind::Permanent, Kind::Unknown, Kind::Transient];
        let kind = worst_first.into_iter().find(|kind| [one.kind, other.kind].contains(kind));
        Self(machine::Failure {
            kind: kind.unwrap_or(Kind::Pending),
            obstacle: one.obstacle.or(other.obstacle),
            hint: one.hint.max(other.hint),
            throttled: one.throttled || other.throttled,
            ..one
        })
    }

    fn stop_reason(&self) -> Option<&'static str> {
        self.0.stop_reason().map(Reason::as_str)
    }
}
