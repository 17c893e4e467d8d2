//! Walks an error's causes, and reads what errors of any library show alike.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pyo3::exceptions::{PyBaseExceptionGroup, PyException};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use relance::http::Statuses;
use relance::machine::{Class, Facts, Failure, Kind, LONGEST_CHAIN, Request, Rule};

use super::attributes::{Object, peek, peek_any, quietly};
use super::headers::Headers;
use super::libraries::Libraries;
use super::report::Report;
use crate::once::intern;

/// The failure that an error of the user's function amounts to.
pub fn raised(error: &Object<'_>, attempt: u32, idempotent: bool) -> PyResult<Failure> {
    Reading { facts: Facts::new(), attempt, idempotent, groups: &mut Vec::new() }.verdict(error)
}

/// The failure that an error of one of our clients' own `request` amounts to.
pub fn interrupted(
    error: &Object<'_>,
    request: Request,
    attempt: u32,
    idempotent: bool,
) -> PyResult<Failure> {
    let facts = Facts::sending(request);
    Reading { facts, attempt, idempotent, groups: &mut Vec::new() }.verdict(error)
}

/// The failure that an error status amounts to, in answer to one of our clients' own `request`.
pub fn answered(
    status: u16,
    headers: &Headers<'_>,
    request: Request,
    statuses: &Statuses,
    attempt: u32,
    idempotent: bool,
) -> Failure {
    let mut facts = Facts::sending(request);
    facts.response(status, |name| headers.get(name), statuses, wall_clock());
    facts.verdict(attempt, idempotent)
}

/// Whether `error` is known to pass, and safe to retry.
///
/// `on=transient` is the default rule without the errors that nothing is known about.
#[pyfunction]
#[pyo3(signature = (error, /))]
pub fn transient(error: &Object<'_>) -> PyResult<bool> {
    Ok(raised(error, 1, false)?.under(Rule::Transient).stop_reason().is_none())
}

pub(super) fn wall_clock() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

struct Reading<'a, 'py> {
    /// What is known before any error is read.
    facts: Facts,
    attempt: u32,
    idempotent: bool,
    /// Those that are being read, since a leaf may have its own group as its cause.
    groups: &'a mut Vec<Object<'py>>,
}

impl<'py> Reading<'_, 'py> {
    fn verdict(&mut self, error: &Object<'py>) -> PyResult<Failure> {
        let (py, libraries) = (error.py(), Libraries::get()?);
        let (mut facts, mut answered) = (self.facts, None);
        let mut link = error.clone();
        for _ in 0..LONGEST_CHAIN {
            if let Some(failure) = quietly(py, self.group(&link, &facts))?.flatten() {
                return Ok(failure);
            }
            let known = quietly(py, libraries.class_of(&link))?.flatten();
            let known = known.as_ref().map(Bound::get);
            let is_librarys = known.is_some_and(|known| !known.is_builtin);
            facts.link(known.map_or(Class::Unknown, |known| known.class));
            let is_bare = quietly(py, libraries.is_bare(&link))? == Some(true);
            let answer = if is_bare { None } else { read_answer(&link, &mut facts)? };
            if let Some(reader) = known.and_then(|known| known.reader.as_ref()) {
                Report::lend(py, &mut facts, |report| reader.bind(py).call1((&link, report)))?;
            }
            // The `request` of any other error may be the one that a server is handling.
            if is_librarys || answer.is_some() {
                read_requests(&link, answer.as_ref().unwrap_or(&link), &mut facts)?;
            }
            answered = answered.or(answer);
            quietly(py, libraries.search_traceback(&link, &mut facts))?;
            match quietly(py, cause(&link, is_librarys))?.flatten() {
                Some(cause) => link = cause,
                None => break,
            }
        }
        let failure = facts.verdict(self.attempt, self.idempotent);
        match answered {
            Some(answer) if failure.wants_body() => with_body(failure, &answer),
            _ => Ok(failure),
        }
    }

    /// The verdict on the leaves, if `group` is one and the errors around it say nothing.
    fn group(&mut self, group: &Object<'py>, around: &Facts) -> PyResult<Option<Failure>> {
        /// Each level of groups within groups takes stack.
        const MOST_GROUPS: usize = 64;
        if !group.is_instance_of::<PyBaseExceptionGroup>() {
            return Ok(None);
        }
        let around = around.verdict(self.attempt, self.idempotent);
        let is_met = self.groups.iter().any(|met| met.is(group));
        if around.kind != Kind::Unknown || is_met || self.groups.len() == MOST_GROUPS {
            return Ok(None);
        }
        self.groups.push(group.clone());
        let mut worst: Option<Failure> = None;
        for leaf in group.getattr(intern!(group.py(), "exceptions"))?.try_iter()? {
            let failure = self.verdict(&leaf?)?;
            worst = Some(worst.map_or(failure, |worst| worst.beside(failure)));
        }
        self.groups.pop();
        Ok(worst.map(|worst| Failure { obstacle: around.obstacle.or(worst.obstacle), ..worst }))
    }
}

/// Never `__context__`, which may be whatever else was being handled at the time.
fn cause<'py>(error: &Object<'py>, is_librarys: bool) -> PyResult<Option<Object<'py>>> {
    let py = error.py();
    let is_error = |candidate: &Object<'py>| candidate.is_instance_of::<PyException>();
    // That of a timeout is the cancellation, whose traceback shows what was cut off.
    let cause = Some(error.getattr(intern!(py, "__cause__"))?).filter(|cause| !cause.is_none());
    if cause.is_some() || !is_librarys {
        return Ok(cause);
    }
    // urllib and urllib3 keep it as `reason`, botocore among its `kwargs`, and requests in `args`.
    let wrapped = match peek_any(error, [intern!(py, "reason"), intern!(py, "kwargs")])? {
        Some(kwargs) if kwargs.is_instance_of::<PyDict>() => {
            kwargs.cast::<PyDict>()?.get_item("error")?
        }
        reason => reason,
    };
    let arguments = error.getattr(intern!(py, "args"))?.cast_into::<PyTuple>()?;
    Ok(wrapped.into_iter().chain(arguments).find(is_error))
}

/// Reports the status that `error` shows, and gives the object that holds it.
fn read_answer<'py>(error: &Object<'py>, facts: &mut Facts) -> PyResult<Option<Object<'py>>> {
    let py = error.py();
    let response = peek(error, intern!(py, "response"))?;
    for holder in response.iter().chain([error]) {
        let status = peek_any(holder, [intern!(py, "status_code"), intern!(py, "status")])?;
        if let Some(status) = status.and_then(|status| status.extract().ok()) {
            let headers = Headers::of(holder)?;
            facts.response(status, |name| headers.get(name), &Statuses::DEFAULT, wall_clock());
            return Ok(Some(holder.clone()));
        }
    }
    Ok(None)
}

fn read_requests<'py>(
    error: &Object<'py>,
    answer: &Object<'py>,
    facts: &mut Facts,
) -> PyResult<()> {
    let request = match request_of(answer)? {
        None if !answer.is(error) => request_of(error)?,
        request => request,
    };
    read_exchange(request.as_ref(), peek(answer, intern!(error.py(), "history"))?.as_ref(), facts)
}

fn request_of<'py>(holder: &Object<'py>) -> PyResult<Option<Object<'py>>> {
    peek_any(holder, [intern!(holder.py(), "request"), intern!(holder.py(), "request_info")])
}

/// Reports a request. If `hops` redirected to it, what may have been applied is the first of them.
pub(super) fn read_exchange(
    request: Option<&Object<'_>>,
    hops: Option<&Object<'_>>,
    facts: &mut Facts,
) -> PyResult<()> {
    let hops =
        hops.filter(|hops| hops.is_instance_of::<PyList>() || hops.is_instance_of::<PyTuple>());
    let first_hop = hops.and_then(|hops| hops.try_iter().ok()?.next()?.ok());
    let first = first_hop.as_ref().map(request_of).transpose()?.flatten();
    let Some(request) = first.as_ref().or(request) else { return Ok(()) };
    let method = peek(request, intern!(request.py(), "method"))?;
    let method = method.as_ref().and_then(|method| method.extract::<&str>().ok());
    if let Some(method) = method.filter(|method| !Request::only_reads(method)) {
        let (headers, redirected) = (Headers::of(request)?, first_hop.is_some());
        facts.request(Request { redirected, ..Request::read(method, |name| headers.get(name)) });
    }
    Ok(())
}

/// Only a body or a code that is stored: `content` may read from the network, and `code` warn.
fn with_body(failure: Failure, answer: &Object<'_>) -> PyResult<Failure> {
    let fields = peek(answer, intern!(answer.py(), "__dict__"))?;
    let field = |name| fields.as_ref()?.get_item(name).ok();
    let Some(body) = field("_content").or_else(|| field("code")) else { return Ok(failure) };
    let text = body.cast::<PyString>().ok().and_then(|code| code.to_str().ok()).map(str::as_bytes);
    let bytes = text.or_else(|| body.cast::<PyBytes>().ok().map(|bytes| bytes.as_bytes()));
    Ok(failure.with_body(bytes.unwrap_or_default()))
}
