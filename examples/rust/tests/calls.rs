//! The runner of `tests/calls.json`, through the blocking driver and the async one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::error::Error;
use std::future::ready;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use relance::{Attempt, Breaker, Bulkhead, Event, Policy, Reason, Timer};
use serde_json::{Value, json};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

type AnyError = Box<dyn Error>;

#[derive(Debug, thiserror::Error)]
enum Made {
    #[error("unknown")]
    Unknown,
    #[error("wrapped")]
    Wrapped(#[source] AnyError),
}

#[derive(Debug, thiserror::Error)]
#[error("hinted")]
struct Hinted(Duration, #[source] io::Error);

struct Blocking<'a>(&'a Cell<Duration>);

impl Timer for Blocking<'_> {
    type Sleep = ();

    fn sleep(&mut self, delay: Duration) {
        self.0.set(self.0.get() + delay);
    }

    fn now(&self) -> Duration {
        self.0.get()
    }
}

/// Time passes at a sleep's second poll. No attempt here waits, so only a backoff gets one.
struct Awaited<'a>(&'a Cell<Duration>);

impl<'a> Timer for Awaited<'a> {
    type Sleep = futures_util::future::LocalBoxFuture<'a, ()>;

    fn sleep(&mut self, delay: Duration) -> Self::Sleep {
        let time = self.0;
        Box::pin(async move {
            tokio::task::yield_now().await;
            time.set(time.get() + delay);
        })
    }

    fn now(&self) -> Duration {
        self.0.get()
    }
}

#[derive(Default)]
struct Heard {
    events: Vec<String>,
    backoff_asked: Vec<u32>,
    predicate_asked: u32,
}

struct Stage<'a> {
    base: &'a Value,
    is_async: bool,
    time: Cell<Duration>,
    runs: Cell<u32>,
}

fn millis(value: &Value) -> Duration {
    Duration::from_millis(value.as_u64().unwrap())
}

impl Stage<'_> {
    fn policy(&self, row: &Value) -> Policy {
        let mut document = self.base.as_object().unwrap().clone();
        document.extend(row["policy"].as_object().cloned().unwrap_or_default());
        let mut policy = serde_json::from_value::<Policy>(document.into()).unwrap().to_builder();
        if let Some(failures) = row["breaker"]["consecutiveFailures"].as_u64() {
            let open_for = row["breaker"].get("openForMs").map_or(Duration::from_secs(30), millis);
            let breaker = Breaker::builder().consecutive_failures(failures as u32);
            policy = policy.breaker(breaker.open_for(open_for).build().unwrap());
        }
        if let Some(limit) = row["bulkhead"].as_u64() {
            policy = policy.bulkhead(Bulkhead::new(limit as u32).unwrap());
        }
        policy.build().unwrap()
    }

    /// Whether the attempt is done, or still pending.
    fn play(&self, step: &Value) -> Result<bool, AnyError> {
        let reset = || io::Error::from(ErrorKind::ConnectionReset);
        if let Some(rows) = step["inner"].as_array() {
            let call = |row| self.call(row, &self.policy(row), &RefCell::default());
            let results: Vec<_> = rows.iter().map(call).collect();
            let first = results.into_iter().find_map(Result::err).unwrap();
            return Err(match step["then"].as_str().unwrap() {
                "passes" => first,
                "wraps" => Made::Wrapped(first).into(),
                _ => reset().into(),
            });
        }
        self.runs.set(self.runs.get() + 1);
        match step.as_str() {
            Some("ok") => Ok(true),
            Some("pending") => Ok(false),
            Some("reset") => Err(reset().into()),
            Some("unknown") => Err(Made::Unknown.into()),
            Some("permanent") => Err(io::Error::from(ErrorKind::NotFound).into()),
            _ => Err(Hinted(millis(&step["hintMs"]), reset()).into()),
        }
    }

    fn call(&self, row: &Value, policy: &Policy, heard: &RefCell<Heard>) -> Result<bool, AnyError> {
        let steps = row["steps"].as_array().unwrap();
        let play =
            |attempt: Attempt| self.play(&steps[steps.len().min(attempt.number as usize) - 1]);
        let predicate = |_: &AnyError| {
            heard.borrow_mut().predicate_asked += 1;
            row["on"] == "always"
        };
        let backoff = |attempt: u32| {
            heard.borrow_mut().backoff_asked.push(attempt);
            millis(&row["backoffMs"][attempt as usize - 1])
        };
        let note = |event: &Event<'_, AnyError, bool>| {
            let detail = event.delay.map(|delay| delay.as_millis().to_string());
            let detail = detail.unwrap_or_else(|| event.reason.unwrap().to_string());
            heard.borrow_mut().events.push(format!("{} {} {detail}", event.kind, event.attempt));
        };
        let hint = |error: &AnyError| Some(error.downcast_ref::<Hinted>()?.0);
        // Each option changes the call's type, so each set of them is an arm of its own.
        macro_rules! run {
            ($call:expr, $finish:expr) => {{
                let call = $call.hint(hint).on_retry(note).on_give_up(note);
                let is_done = |is_done: &bool| *is_done;
                Ok(match (row["on"].as_str(), row["until"] == true, row["backoffMs"].is_array()) {
                    (None, false, false) => $finish(call)?,
                    (None, false, true) => $finish(call.backoff(backoff))?,
                    (None, true, false) => $finish(call.until(is_done))?,
                    (Some("transient"), false, false) => $finish(call.when_transient())?,
                    (Some(_), false, false) => $finish(call.when(predicate))?,
                    (Some(_), true, false) => $finish(call.when(predicate).until(is_done))?,
                    options => panic!("no arm runs {options:?}"),
                })
            }};
        }
        if self.is_async {
            run!(policy.retry_with(|it| ready(play(it))).timer(Awaited(&self.time)), spin)
        } else {
            run!(policy.retry_with(play).timer(Blocking(&self.time)), relance::Retry::call)
        }
    }
}

fn spin<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

struct Warnings(Arc<AtomicUsize>);

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Warnings {
    fn on_event(&self, _: &tracing::Event<'_>, _: tracing_subscriber::layer::Context<'_, S>) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn both_drivers_run_every_shared_call() {
    let table: Value = serde_json::from_str(include_str!("../../../tests/calls.json")).unwrap();
    let (rows, warnings) = (table["calls"].as_array().unwrap(), Arc::new(AtomicUsize::new(0)));
    tracing_subscriber::registry().with(Warnings(warnings.clone())).with(LevelFilter::WARN).init();
    assert!(rows.len() > 30);
    for (row, is_async) in rows.iter().flat_map(|row| [(row, false), (row, true)]) {
        let stage = Stage { base: &table["base"], is_async, time: Cell::default(), runs: 0.into() };
        let (policy, heard) = (stage.policy(row), RefCell::default());
        (0..row["calls"].as_u64().unwrap_or(1))
            .for_each(|_| drop(stage.call(row, &policy, &heard)));

        let (heard, stats) = (heard.into_inner(), policy.stats());
        let give_ups = Reason::ALL.map(|reason| (reason.as_str(), stats.give_ups(reason)));
        let give_ups: BTreeMap<_, _> = give_ups.into_iter().filter(|it| it.1 > 0).collect();
        let seen = json!({
            "runs": stage.runs.get(),
            "events": heard.events,
            "stats": { "calls": stats.calls, "retries": stats.retries, "giveUps": give_ups },
            "backoffAsked": heard.backoff_asked,
            "predicateAsked": heard.predicate_asked,
            "warnings": warnings.swap(0, Relaxed),
        });
        for (field, expected) in row["expect"].as_object().unwrap() {
            assert_eq!(seen[field], *expected, "{field} of {}, async: {is_async}", row["name"]);
        }
    }
}
