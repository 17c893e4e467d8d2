//! One call: each method feeds the machine an input, and returns the driver's next step.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyFloat, PyString};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};
use relance::machine::{
    self, Action, Count, Ending, Event, Failure, Input, Kind, Level, Report, Request, Start,
};
use relance::{Reason, http};

use super::engine::{Engine, MOST_ATTEMPTS};
use super::limit::Limit;
use super::nesting::{self, Plain, plain};
use super::outcomes::{is_coroutine, stands_alone};
use super::place::{Bell, Place};
use crate::errors::{self, Headers};
use crate::once::intern;
use crate::{clock, settings};

/// `True` or a [`Limit`] to make an attempt, seconds to sleep, the name of the method to call,
/// `None` to return `result`, or `False` when the call has failed.
type Step<'py> = PyResult<Bound<'py, PyAny>>;

#[pyclass(subclass, module = "relance._native")]
pub struct Call {
    machine: machine::Call,
    engine: Py<Engine>,
    /// The limit of the attempt that this call runs inside.
    outer: Option<Py<Limit>>,
    /// When the HTTP client's own total time ends, which it enforces itself.
    total: Option<Duration>,
    request: Option<Request>,
    place: Place,
    has_begun: bool,
    /// What the step that was last named is about.
    action: Action,
    #[pyo3(get)]
    plan: Option<Py<PyAny>>,
    #[pyo3(get)]
    function: Option<Py<PyAny>>,
    #[pyo3(get, set)]
    is_async: bool,
    /// The attempt that was sent last, or that has just ended.
    #[pyo3(get, set)]
    attempt: u32,
    #[pyo3(get)]
    limit: Option<Py<Limit>>,
    #[pyo3(get, set)]
    error: Option<Py<PyAny>>,
    #[pyo3(get, set)]
    result: Option<Py<PyAny>>,
    /// The process's count of give-ups when that attempt began, and what its tasks reported.
    #[pyo3(get)]
    mark: u64,
    #[pyo3(get)]
    scope: Option<Py<PyAny>>,
}

impl Call {
    fn advance(&mut self, input: Input) -> (Action, Option<Duration>) {
        let engine = self.engine.get();
        if !std::mem::replace(&mut self.has_begun, true) && input != Input::Start {
            engine.count(Count::Calls, 1);
        }
        if self.outer.is_some() || self.total.is_some() {
            // A limit that cancels from outside bears on the delays, but needs no second timer.
            let admits = self.is_async && matches!(input, Input::Start | Input::Timer);
            let outer = self.outer.as_ref().map(Py::get).filter(|it| !(admits && it.cancels));
            let ends = [outer.and_then(Limit::ends_at), self.total.filter(|_| !admits)];
            self.machine.inherit(ends.into_iter().flatten().min());
        }
        let capped;
        let settings = match MOST_ATTEMPTS.load(Relaxed) {
            0 => &engine.settings,
            most => {
                capped = engine.settings.capped(most);
                &capped
            }
        };
        let (guards, mut platform) = (&mut self.place.guards(engine), self.place.platform(engine));
        let action = self.machine.step(input, settings, guards, &mut platform);
        self.place.quotas = None;
        (action, platform.now)
    }

    fn unless_cancelled<'py>(&mut self, py: Python<'py>, input: Input) -> Step<'py> {
        match self.engine.get().traits.is_cancellable {
            true => named(intern!(py, "check_cancel")),
            false => self.step(py, input),
        }
    }

    fn step<'py>(&mut self, py: Python<'py>, input: Input) -> Step<'py> {
        let (action, now) = self.advance(input);
        self.action = action;
        let name = match action {
            Action::Send { attempt, timeout, .. } => {
                (self.attempt, self.error, self.result, self.scope) = (attempt, None, None, None);
                let ends_at = timeout.map(|it| now.unwrap_or_else(clock::read) + it);
                let limit = ends_at.map(|it| Bound::new(py, Limit::until(it, self.is_async)));
                let limit = limit.transpose()?;
                self.limit = limit.clone().map(Bound::unbind);
                return Ok(limit.map_or_else(|| boolean(py, true), Bound::into_any));
            }
            Action::Sleep(delay) => return Ok(PyFloat::new(py, clock::seconds(delay)).into_any()),
            Action::Finish(Ending::Success(_)) => return Ok(py.None().into_bound(py)),
            Action::Finish(_) => return Ok(boolean(py, false)),
            Action::Emit(Event::Retry(_), _) => intern!(py, "retry"),
            Action::Emit(Event::GiveUp(_), _) => intern!(py, "give_up"),
            Action::Emit(..) => intern!(py, "emit"),
            Action::ReadBody { .. } => intern!(py, "read_body"),
            Action::AskPredicate => intern!(py, "ask_predicate"),
            Action::AskBackoff(_) => intern!(py, "ask_backoff"),
            Action::Await => intern!(py, "await_flights"),
            Action::Abort(_) => intern!(py, "abort"),
            Action::Park(_) => intern!(py, "park"),
        };
        named(name)
    }
}

fn boolean(py: Python<'_>, value: bool) -> Bound<'_, PyAny> {
    PyBool::new(py, value).to_owned().into_any()
}

fn named<'py>(name: &Bound<'py, PyString>) -> Step<'py> {
    Ok(name.clone().into_any())
}

#[pymethods]
impl Call {
    #[new]
    #[pyo3(signature = (plan, function, outer, is_async, /))]
    fn new(
        plan: Bound<'_, PyAny>,
        function: Option<Py<PyAny>>,
        outer: Option<Py<Limit>>,
        is_async: bool,
    ) -> PyResult<Self> {
        let engine = plan.getattr(intern!(plan.py(), "engine"))?.cast_into::<Engine>()?.unbind();
        Ok(Self {
            machine: machine::Call::new(engine.get().start()),
            engine,
            outer,
            total: None,
            request: None,
            place: Place::default(),
            has_begun: false,
            action: Action::Await,
            plan: Some(plan.unbind()),
            function,
            is_async,
            attempt: 1,
            limit: None,
            error: None,
            result: None,
            mark: 0,
            scope: None,
        })
    }

    /// Makes it an HTTP call, before its first step. Returns whether it is to get a key of ours.
    fn describe(
        &mut self,
        method: &str,
        headers: &Bound<'_, PyAny>,
        replayable: bool,
        adds_key: bool,
        place: (PyBackedStr, PyBackedStr),
    ) -> PyResult<bool> {
        let headers = Headers::read(headers)?;
        let given = Request { replayable, ..Request::read(method, |name| headers.get(name)) };
        // An outer attempt would add another key, so ours makes only our own retries safe.
        let start = Start { request: Some(given), ..self.engine.get().start() };
        self.machine = machine::Call::new(start);
        self.request = Some(Request { keyed: given.keyed || adds_key, ..given });
        let credential = http::CREDENTIAL_HEADERS.map(|name| headers.get(name));
        self.place.locate(self.engine.get(), &place.0, &place.1, credential);
        self.place.never_hedges = adds_key;
        Ok(adds_key && !given.keyed)
    }

    /// Two attempts at once would read one file.
    fn never_hedge(&mut self) {
        self.place.never_hedges = true;
    }

    /// Notes what an attempt costs at the next of the rate limits.
    fn add_cost(&mut self, cost: &Bound<'_, PyAny>) -> PyResult<()> {
        settings::cost(cost).map(|cost| self.place.costs.push(cost))
    }

    /// Notes the quota headers of the response whose end is fed next.
    fn read_quotas(&mut self, headers: &Bound<'_, PyAny>) -> PyResult<()> {
        let headers = Headers::read(headers)?;
        let quotas = http::quotas(|name| headers.get(name), clock::wall());
        self.place.quotas = Some(Box::new(quotas));
        Ok(())
    }

    /// From now on a queue calls `wake`, from any thread, when the call is to go on.
    fn listen(&mut self, wake: Py<PyAny>) {
        self.place.waker = Some(Arc::new(Bell(wake)).into());
    }

    /// The attempt that is about to fail took its transfer further than any before.
    fn progress(&mut self) {
        let _ = self.advance(Input::Progressed);
    }

    fn end_within(&mut self, seconds: f64) {
        self.total = Some(clock::read().saturating_add(clock::duration(seconds)));
    }

    fn start<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.unless_cancelled(py, Input::Start)
    }

    fn next<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.step(py, Input::Next)
    }

    fn woke<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.unless_cancelled(py, Input::Timer)
    }

    /// Answers `check_cancel`.
    fn go_on<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.step(py, if self.has_begun { Input::Timer } else { Input::Start })
    }

    fn body_lost<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.step(py, Input::BodyLost)
    }

    fn succeed<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.step(py, Input::Succeeded(self.attempt))
    }

    /// The attempt gave `result`, which only Python can check if it is a poll's or a response.
    #[pyo3(signature = (result, mark, /))]
    fn returned<'py>(&mut self, result: Bound<'py, PyAny>, mark: u64) -> Step<'py> {
        let (py, has_yet_to_run) = (result.py(), !self.is_async && is_coroutine(&result)?);
        (self.result, self.error, self.mark) = (Some(result.unbind()), None, mark);
        if has_yet_to_run {
            named(intern!(py, "hand_over"))
        } else if self.request.is_some() || self.engine.get().traits.polls {
            named(intern!(py, "check"))
        } else {
            self.succeed(py)
        }
    }

    /// The attempt raised `error`. One that stands alone, with no call given up since `mark`, is
    /// judged at once, and Python examines any other.
    #[pyo3(signature = (error, mark, latest, scope=None, /))]
    fn raised<'py>(
        &mut self,
        error: Bound<'py, PyAny>,
        mark: u64,
        latest: u64,
        scope: Option<Bound<'py, PyAny>>,
    ) -> Step<'py> {
        let py = error.py();
        let is_empty = scope.as_ref().is_none_or(|it| !it.is_truthy().unwrap_or(true));
        (self.error, self.result) = (Some(error.clone().unbind()), None);
        (self.mark, self.scope) = (mark, scope.map(Bound::unbind));
        let is_simple = self.request.is_none() && !self.engine.get().traits.classifies;
        if !(is_simple && mark == latest && is_empty && stands_alone(&error)?) {
            return named(intern!(py, "examine"));
        }
        let step = self.fail(&error, None, false)?;
        match (&self.engine.get().traits.classes, self.action) {
            (Some(classes), Action::AskPredicate) => {
                let is_listed = error.is_instance(classes.bind(py))?;
                self.hear(py, is_listed)
            }
            _ => Ok(step),
        }
    }

    fn note_inner(&mut self, report: Plain<String>, tie: usize) -> PyResult<()> {
        nesting::read(report, tie).map(|(report, tie)| self.machine.note_inner(report, tie))
    }

    /// `is_late` says that the attempt had succeeded, as a generator does with its first item.
    fn fail<'py>(
        &mut self,
        error: &Bound<'py, PyAny>,
        classified: Option<&Bound<'py, PyAny>>,
        is_late: bool,
    ) -> Step<'py> {
        let (attempt, idempotent) = (self.attempt, self.engine.get().traits.idempotent);
        let failure = match self.request {
            Some(request) => errors::interrupted(error, request, attempt, idempotent)?,
            None => errors::raised(error, attempt, idempotent)?,
        };
        let classified = classified.map(|answer| errors::classification(answer, error));
        let failure = failure.classified(classified.transpose()?.flatten());
        let input =
            if is_late { Input::FailedLate(failure) } else { Input::Failed(attempt, failure) };
        self.step(error.py(), input)
    }

    fn fail_with_status<'py>(
        &mut self,
        status: u16,
        headers: &Bound<'py, PyAny>,
        statuses: Option<&Bound<'py, settings::Statuses>>,
    ) -> Step<'py> {
        let (request, traits) = (self.request.unwrap_or(Request::GET), &self.engine.get().traits);
        let (py, headers) = (headers.py(), Headers::read(headers)?);
        let statuses = statuses.map_or(&http::Statuses::DEFAULT, |it| &it.get().0);
        let failure =
            errors::answered(status, &headers, request, statuses, self.attempt, traits.idempotent);
        self.step(py, Input::Failed(self.attempt, failure))
    }

    fn poll_again<'py>(&mut self, py: Python<'py>) -> Step<'py> {
        self.step(py, Input::Failed(self.attempt, Failure::new(Kind::Pending)))
    }

    fn wants_body(&self) -> bool {
        self.machine.failure().wants_body()
    }

    fn body_read<'py>(&mut self, py: Python<'py>, start: &[u8]) -> Step<'py> {
        self.step(py, Input::BodyRead(Some(self.machine.failure().with_body(start))))
    }

    fn hear<'py>(&mut self, py: Python<'py>, is_wanted: bool) -> Step<'py> {
        self.step(py, Input::Predicate(is_wanted))
    }

    fn back_off<'py>(&mut self, delay: &Bound<'py, PyAny>) -> Step<'py> {
        self.step(delay.py(), Input::Backoff(settings::own_delay(delay)?))
    }

    /// Gives back all that the call holds. Returns what an outer attempt must hear of that.
    fn cancel(&mut self) -> Option<Plain> {
        // The fast path makes its attempt before the machine has begun.
        let has_begun = self.has_begun || self.error.is_some() || self.result.is_some();
        let was_running = has_begun && !self.machine.has_ended();
        was_running.then(|| self.advance(Input::Cancel)).and_then(|_| self.report())
    }

    /// What the step that was last named is about: a time, an attempt's number or a breaker's state.
    #[getter]
    fn detail<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.action {
            Action::Emit(Event::Retry(delay) | Event::Queued(delay), _) => {
                clock::seconds(delay).into_bound_py_any(py)
            }
            Action::Emit(Event::Breaker(state), _) => state.as_str().into_bound_py_any(py),
            Action::AskBackoff(attempt) | Action::Abort(attempt) => attempt.into_bound_py_any(py),
            Action::ReadBody { within: time }
            | Action::Park(time)
            | Action::Send { hedge_after: time, .. } => {
                time.map(clock::seconds).into_bound_py_any(py)
            }
            _ => Ok(py.None().into_bound(py)),
        }
    }

    /// The kind of the event to emit.
    #[getter]
    fn kind(&self) -> &'static str {
        if let Action::Emit(event, _) = self.action { event.as_str() } else { "" }
    }

    /// Its level in `logging`, or 0.
    #[getter]
    fn level(&self) -> u8 {
        match self.action {
            Action::Emit(_, Level::Warning) => 30,
            Action::Emit(_, Level::Debug) => 10,
            _ => 0,
        }
    }

    /// The attempts, the reason, the hint and the time waited.
    fn info(&self) -> (u32, Option<&'static str>, Option<f64>, f64) {
        let (info, reason) = (self.machine.info(), self.machine.reason().map(Reason::as_str));
        (info.attempts, reason, info.retry_after.map(clock::seconds), clock::seconds(info.waited))
    }

    /// The time spent in line, and the rate there.
    fn pace(&self) -> (f64, Option<f64>) {
        (clock::seconds(self.machine.info().queued), self.machine.info().rate)
    }

    /// The attempt's limit, for an async driver that takes it over.
    fn renewed_limit(&self) -> Option<Limit> {
        self.limit.as_ref().map(|limit| Limit::until(limit.get().end, true))
    }

    fn time_left(&self) -> Option<f64> {
        self.machine.deadline().map(|it| clock::seconds(it.saturating_sub(clock::read())))
    }

    fn report(&self) -> Option<Plain> {
        self.machine.report().map(plain)
    }

    /// The report that cancelling a request in flight would give.
    fn stake(&self) -> Option<Plain> {
        let is_unsafe = self.machine.is_unsafe();
        is_unsafe.then_some(Report::MAY_BE_APPLIED).map(plain)
    }

    fn only_relays(&self) -> bool {
        self.machine.only_relays()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.engine)?;
        let held = [&self.plan, &self.function, &self.error, &self.result, &self.scope];
        held.into_iter().try_for_each(|it| visit.call(it))
    }

    fn __clear__(&mut self) {
        (self.plan, self.function, self.error, self.result) = (None, None, None, None);
    }
}

/// A coroutine that is never awaited runs no `finally`.
impl Drop for Call {
    fn drop(&mut self) {
        self.cancel();
    }
}
