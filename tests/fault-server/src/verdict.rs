//! Compares what a scenario's server received, and what its runner saw, with the table.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::scenario::{BodyKind, Call, ENTRY_PATH};
use crate::session::{Received, Record};
use crate::state::State;

/// JavaScript timers round to whole milliseconds, so they can fire this early.
const TIMER_SLACK_MS: f64 = 2.0;

/// How long a client's close may take to reach the server.
const CLOSING_TIME: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    arrivals: usize,
    status: Option<u16>,
    reason: Option<String>,
    attempts: Option<u32>,
    body_length: Option<u64>,
    min_gap_ms: Option<f64>,
    max_ms: Option<u128>,
    charges: Option<usize>,
    connections: Option<usize>,
    max_open_sockets: Option<usize>,
    #[serde(default)]
    proxied: bool,
    #[serde(default)]
    last_headers: BTreeMap<String, String>,
}

/// What the runner saw of its last call.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// `None` if the call, or reading its body, failed.
    pub status: Option<u16>,
    pub body_length: Option<u64>,
    pub reason: Option<String>,
    pub attempts: u32,
    /// Shown with the problems.
    pub error: Option<String>,
}

pub struct Trial {
    pub call: &'static Call,
    pub expect: &'static Expectation,
    pub began: Instant,
}

#[derive(Default)]
struct Problems(Vec<String>);

impl Problems {
    fn equal<T: PartialEq + Debug>(&mut self, what: &str, wanted: T, got: T) {
        self.require(wanted == got, format!("{what}: wanted {wanted:?}, got {got:?}"));
    }

    fn equal_if_stated<T: PartialEq + Debug>(
        &mut self,
        what: &str,
        wanted: Option<T>,
        got: Option<T>,
    ) {
        if wanted.is_some() {
            self.equal(what, wanted, got);
        }
    }

    fn require(&mut self, holds: bool, problem: String) {
        if !holds {
            self.0.push(problem);
        }
    }
}

/// Ends the scenario `id`, and lists what went wrong in it.
pub async fn judge(state: Arc<State>, id: String, outcome: Outcome) -> Result<Vec<String>> {
    let trial = state.trials().remove(&id).with_context(|| format!("no scenario has id {id:?}"))?;
    let mut problems = Problems::default();
    trial.check_outcome(&outcome, &mut problems);

    let (session, asked) = (state.session(&id)?, Instant::now());
    let limit = trial.expect.max_open_sockets.unwrap_or(usize::MAX);
    while session.record().open_sockets > limit && asked.elapsed() < CLOSING_TIME {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let record = state.stop(&id)?;
    let open = record.open_sockets;
    problems.require(open <= limit, format!("{open} sockets are open, over {limit}"));
    trial.check_record(&record, &mut problems);

    if !problems.0.is_empty() {
        problems.0.extend(outcome.error.map(|error| format!("the call failed with {error}")));
    }
    Ok(problems.0)
}

impl Trial {
    fn check_outcome(&self, outcome: &Outcome, problems: &mut Problems) {
        let expect = self.expect;
        problems.equal("status", expect.status, outcome.status);
        problems.equal_if_stated("reason", expect.reason.as_ref(), outcome.reason.as_ref());
        problems.equal_if_stated("attempts", expect.attempts, Some(outcome.attempts));
        problems.equal_if_stated("body length", expect.body_length, outcome.body_length);
        let took = self.began.elapsed().as_millis();
        problems.require(expect.max_ms.is_none_or(|max| took <= max), format!("took {took} ms"));
    }

    fn check_record(&self, record: &Record, problems: &mut Problems) {
        let expect = self.expect;
        let method = self.call.method.to_uppercase();
        let is_the_call =
            |request: &&Received| request.path == ENTRY_PATH && request.method == method;
        let arrivals: Vec<_> = record.requests.iter().filter(is_the_call).collect();
        problems.equal("arrivals", expect.arrivals, arrivals.len());
        problems.equal_if_stated("charges", expect.charges, Some(record.charges));
        problems.equal_if_stated("connections", expect.connections, Some(record.connections));
        for pair in arrivals.windows(2) {
            let gap = pair[1].at_ms - pair[0].at_ms;
            let waited = expect.min_gap_ms.is_none_or(|min| gap + TIMER_SLACK_MS >= min);
            problems.require(waited, format!("repeated after only {gap:.0} ms"));
            problems.equal("repeated body", without_boundary(pair[0]), without_boundary(pair[1]));
        }
        for request in &arrivals {
            problems.equal("proxied", expect.proxied, request.proxied);
            check_headers(&self.call.headers, request, problems);
            let intact = request.complete && self.carries_the_content(&request.body);
            problems.require(intact, format!("damaged body: {:?}", request.body));
        }
        if let Some(last) = arrivals.last() {
            check_headers(&expect.last_headers, last, problems);
        }
    }

    fn carries_the_content(&self, body: &str) -> bool {
        let content = &self.call.content;
        match self.call.body {
            None => body.is_empty(),
            Some(BodyKind::Form) => body == format!("field={content}"),
            Some(BodyKind::Multipart | BodyKind::MultipartStream) => {
                body.contains(&format!("\r\n\r\n{content}\r\n--"))
            }
            Some(_) => body == content,
        }
    }
}

fn check_headers(wanted: &BTreeMap<String, String>, request: &Received, problems: &mut Problems) {
    // A client may drop a blank header, or fill it.
    for (name, value) in wanted.iter().filter(|(_, value)| !value.is_empty()) {
        problems.equal(name, Some(value), request.headers.get(&name.to_lowercase()));
    }
}

/// A multipart body may have a new boundary each time that it is sent.
fn without_boundary(request: &Received) -> String {
    match request.headers.get("content-type").and_then(|value| value.split_once("boundary=")) {
        Some((_, boundary)) => request.body.replace(boundary.trim_matches('"'), ""),
        None => request.body.clone(),
    }
}
