//! One call on its way through the core's state machine.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pyo3::prelude::*;
use relance::Reason;
use relance::machine::{
    self, Admission, Attempts, Decision, Outcome, Permit, Setting, Settings, fresh_seed,
};

use crate::engine::Engine;
use crate::failure::{self, Failure};
use crate::{clock, settings};

/// Asks the user's backoff function what to wait after `attempt`.
pub fn own_delay(backoff: &Bound<'_, PyAny>, attempt: u32) -> PyResult<Duration> {
    settings::seconds("the result of backoff", &backoff.call1((attempt,))?).map(clock::duration)
}

/// What the loop does next. Python gets the bare value.
#[derive(IntoPyObject)]
enum Step {
    /// Sleep this many seconds, then ask [`Run::admit`].
    Sleep(f64),
    /// Make an attempt, or else give up.
    Attempt(bool),
}

#[pyclass(module = "relance._native")]
pub struct Run {
    engine: Py<Engine>,
    /// The policy's settings, unless the HTTP client has an earlier deadline.
    shortened: Option<Box<Settings>>,
    started: Duration,
    key: Option<u64>,
    permit: Option<Permit>,
    attempts: Option<Attempts>,
    reason: Option<Reason>,
    refused_for: Option<Duration>,
}

impl Run {
    pub fn new(engine: Py<Engine>, begun: bool) -> Self {
        let Engine { settings, stats, .. } = engine.get();
        stats.calls.fetch_add(1, Relaxed);
        Self {
            started: if settings.has_time_limit() { clock::read() } else { Duration::ZERO },
            engine,
            shortened: None,
            key: None,
            permit: begun.then_some(Permit::UNGUARDED),
            attempts: None,
            reason: None,
            refused_for: None,
        }
    }

    fn settle(&mut self, outcome: Outcome) {
        if let Some(permit) = self.permit.take() {
            permit.settle(&mut self.engine.get().guards(self.key), outcome, clock::read);
        }
    }

    fn stop(&mut self, reason: Reason) {
        self.reason = Some(reason);
        self.engine.get().stats.give_ups[reason as usize].fetch_add(1, Relaxed);
    }

    fn report(&self, py: Python<'_>) -> PyResult<()> {
        self.engine.get().breaker.as_ref().map_or(Ok(()), |breaker| breaker.get().report(py))
    }
}

#[pymethods]
impl Run {
    /// Chooses the budget's level. With `None` the call is keyed, but its key is not needed yet.
    fn use_key(&mut self, key: Option<&str>) {
        let budget = self.engine.get().budget.as_ref();
        self.key = Some(budget.zip(key).map_or(0, |(budget, key)| budget.get().0.key(key)));
    }

    /// Gives up rather than sleep past `seconds` from now. It sets no limit on an attempt.
    fn end_within(&mut self, seconds: f64) {
        let settings = self.engine.get().settings;
        let now = clock::read();
        if !settings.has_time_limit() {
            self.started = now;
        }
        let left = clock::duration(seconds).max(Duration::from_nanos(1));
        let deadline = left.saturating_add(now.saturating_sub(self.started)).into();
        let is_earlier = match (deadline, settings.get(Setting::Deadline)) {
            (machine::Value::Number(new), Some(machine::Value::Number(old))) => new < old,
            _ => true,
        };
        let mut draft = settings.draft();
        if is_earlier && draft.set(Setting::Deadline, deadline).is_ok() {
            self.shortened = draft.finish().ok().map(Box::new);
        }
    }

    /// Whether the breaker and the bulkhead let the first attempt start.
    fn begin(&mut self, py: Python<'_>) -> PyResult<bool> {
        match Permit::first(&mut self.engine.get().guards(self.key), clock::read) {
            Ok(permit) => self.permit = Some(permit),
            Err(refusal) => {
                self.refused_for = refusal.retry_after;
                self.stop(refusal.reason);
            }
        }
        self.report(py).map(|()| self.permit.is_some())
    }

    fn succeed(&mut self, py: Python<'_>) -> PyResult<()> {
        self.settle(Outcome::Success);
        self.report(py)
    }

    #[pyo3(signature = (failure, backoff, /))]
    fn decide(
        &mut self,
        failure: &Bound<'_, Failure>,
        backoff: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Step> {
        let (py, mut failure) = (failure.py(), failure.get().0);
        self.settle(failure.outcome());
        self.report(py)?;

        let engine = self.engine.get();
        let settings = self.shortened.as_deref().unwrap_or(&engine.settings);
        let made = self.attempts.as_ref().map_or(1, Attempts::made);
        let may_retry =
            failure.stop_reason().is_none() && settings.attempts().is_none_or(|limit| made < limit);
        if let Some(backoff) = backoff.filter(|_| may_retry) {
            failure.backoff = Some(own_delay(backoff, made)?);
        }
        let attempts = self.attempts.get_or_insert_with(|| {
            Attempts::new(self.started, settings.seed().unwrap_or_else(fresh_seed))
        });
        match attempts.decide(settings, &mut engine.guards(self.key), failure, clock::read()) {
            Decision::Wait(delay) => return Ok(Step::Sleep(clock::seconds(delay))),
            Decision::GiveUp(reason) => self.stop(reason),
        }
        Ok(Step::Attempt(false))
    }

    fn admit(&mut self, py: Python<'_>) -> PyResult<Step> {
        let engine = self.engine.get();
        let settings = self.shortened.as_deref().unwrap_or(&engine.settings);
        let attempts = self.attempts.as_mut().expect("admit follows decide");
        match attempts.admit(settings, &mut engine.guards(self.key), clock::read()) {
            Admission::Send(permit) => {
                engine.stats.retries.fetch_add(1, Relaxed);
                self.permit = Some(permit);
            }
            Admission::Wait(delay) => return Ok(Step::Sleep(clock::seconds(delay))),
            Admission::GiveUp(reason) => self.stop(reason),
        }
        self.report(py).map(|()| Step::Attempt(self.permit.is_some()))
    }

    /// Gives up for a reason that only the host can see.
    fn give_up(&mut self, reason: &str) -> PyResult<()> {
        failure::reason(reason).map(|reason| self.stop(reason))
    }

    /// Gives back whatever an unfinished attempt holds.
    fn close(&mut self) {
        self.settle(Outcome::Cancelled);
    }

    /// How long the attempt that was just admitted may run.
    fn timeout(&self) -> Option<f64> {
        let settings = &self.engine.get().settings;
        if !settings.has_time_limit() {
            return None;
        }
        let elapsed = clock::read().saturating_sub(self.started);
        settings.timeout(self.made(), elapsed).map(clock::seconds)
    }

    /// The attempts so far, counting the one in flight.
    fn made(&self) -> u32 {
        let refused = self.attempts.is_none() && self.reason.is_some();
        self.attempts.as_ref().map_or(u32::from(!refused), Attempts::made)
    }

    fn waited(&self) -> f64 {
        self.attempts.as_ref().map_or(0.0, |attempts| clock::seconds(attempts.waited()))
    }

    fn reason(&self) -> Option<&'static str> {
        self.reason.map(Reason::as_str)
    }

    fn retry_after(&self) -> Option<f64> {
        self.attempts.as_ref().map_or(self.refused_for, Attempts::retry_after).map(clock::seconds)
    }

    fn began_dry_spell(&self) -> bool {
        self.attempts.as_ref().is_some_and(Attempts::began_dry_spell)
    }
}

/// A coroutine that is never awaited runs no `finally`.
impl Drop for Run {
    fn drop(&mut self) {
        self.close();
    }
}
