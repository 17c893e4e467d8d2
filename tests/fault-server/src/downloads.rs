//! Sets the rows of `download-scenarios.json` up, and compares what a client got, byte for byte.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, from_str, from_value, json};

use crate::script::Script;
use crate::session::Received;
use crate::state::State;
use crate::{file, scenario};

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let parse = || -> serde_json::Result<_> {
        let rows: Vec<Value> = from_str(include_str!("../../download-scenarios.json"))?;
        rows.into_iter().flat_map(scenario::variants).map(from_value).collect()
    };
    parse().expect("download-scenarios.json is valid")
});

/// How a client receives the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    File,
    Buffer,
    Stream,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    name: String,
    script: Script,
    /// The offsets of the first and last byte in the caller's own `Range`.
    range: Option<(u64, u64)>,
    /// The client must see the encoded bytes of a compressed body.
    #[serde(default)]
    needs_raw_bytes: bool,
    expect: Expected,
    /// What a way gets instead. With `null` it skips the row.
    #[serde(default)]
    except: BTreeMap<Way, Option<Expected>>,
    /// Whether some request has `If-Range`, or none.
    resumes: Option<bool>,
    max_arrivals: Option<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Expected {
    Version(u64),
    /// A problem's name, or `other` for the library's own error.
    Failure(String),
}

/// What a runner must fetch.
#[derive(Debug, Serialize)]
pub struct Transfer {
    pub id: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub policy: Value,
}

impl Row {
    fn expected(&self, way: Way) -> Option<&Expected> {
        self.except.get(&way).map_or(Some(&self.expect), Option::as_ref)
    }

    fn content(&self, version: u64) -> Vec<u8> {
        let size = self.script.file.as_ref().map_or(0, |file| file.size);
        file::content(version, self.range.map_or(0..size, |(first, last)| first..last + 1))
    }
}

pub fn names(way: Way, sees_raw_bytes: bool) -> Vec<&'static str> {
    let applies =
        |row: &&Row| row.expected(way).is_some() && (sees_raw_bytes || !row.needs_raw_bytes);
    ROWS.iter().filter(applies).map(|row| row.name.as_str()).collect()
}

pub fn prepare(state: &Arc<State>, name: &str) -> Result<Transfer> {
    let row =
        ROWS.iter().find(|row| row.name == name).with_context(|| format!("no row {name:?}"))?;
    let started = state.serve(row.script.clone())?;
    state.transfers().insert(started.id.clone(), row);
    let range = row.range.map(|(first, last)| ("range".into(), format!("bytes={first}-{last}")));
    Ok(Transfer {
        id: started.id,
        url: started.url + scenario::ENTRY_PATH,
        headers: range.into_iter().collect(),
        policy: json!({ "delayMs": 10 }),
    })
}

/// Ends the transfer `id`, and lists what went wrong. `got` is all that reached the caller.
pub fn judge(
    state: &State,
    id: &str,
    way: Way,
    failure: Option<&str>,
    got: &[u8],
) -> Result<Vec<String>> {
    let row = state.transfers().remove(id).with_context(|| format!("no transfer has id {id:?}"))?;
    let record = state.stop(id)?;
    let mut problems = Vec::new();
    match (row.expected(way).context("this way skips the row")?, failure) {
        (Expected::Version(version), None) if got == row.content(*version) => {}
        (Expected::Version(_), None) => problems.push(format!("got {} wrong bytes", got.len())),
        (Expected::Failure(wanted), Some(failure)) if wanted == failure => {
            let may_deliver = if way == Way::Stream { row.content(0) } else { Vec::new() };
            problems.extend((!may_deliver.starts_with(got)).then(|| "left wrong bytes".into()));
        }
        (Expected::Failure(wanted), _) => {
            problems.push(format!("wanted {wanted}, got {failure:?}"))
        }
        (_, Some(failure)) => problems.push(format!("failed: {failure}")),
    }
    let resumed = record.requests.iter().any(|it: &Received| it.headers.contains_key("if-range"));
    if row.resumes.is_some_and(|resumes| resumes != resumed) {
        problems.push(format!("resumed: {resumed}"));
    }
    if row.max_arrivals.is_some_and(|most| record.arrivals > most) {
        problems.push(format!("sent {} requests", record.arrivals));
    }
    Ok(problems)
}
