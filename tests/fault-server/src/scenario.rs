//! Reads `http-scenarios.json`, and sets its rows up for a runner.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, from_str, from_value};

use crate::script::Script;
use crate::state::State;
use crate::verdict::{Expectation, Trial};

/// Requests with another path or method are the hops of a redirect.
pub const ENTRY_PATH: &str = "/entry";

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::parse(include_str!("../../http-scenarios.json")).expect("http-scenarios.json is valid")
});

#[derive(Deserialize)]
struct Source {
    clients: BTreeMap<String, Vec<String>>,
    call: Value,
    scenarios: Vec<Value>,
}

struct Table {
    clients: BTreeMap<String, Vec<String>>,
    scenarios: Vec<Scenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    #[serde(default)]
    needs: Vec<String>,
    call: Call,
    #[serde(default)]
    script: Script,
    expect: Expectation,
}

/// What a runner must do. `tests/README.md` explains the fields.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub url: String,
    pub method: String,
    pub headers: BTreeMap<String, String>,
    pub body: Option<BodyKind>,
    pub content: String,
    pub as_request: bool,
    pub policy: Value,
    pub idempotent: bool,
    pub idempotency_key: bool,
    pub statuses: Option<Vec<u16>>,
    pub predicate: Option<bool>,
    pub follow_redirects: bool,
    pub stream_response: bool,
    pub ca_file: Option<String>,
    pub proxy: Option<String>,
    pub auth: Option<(String, String)>,
    pub timeout_ms: Option<u64>,
    pub pool_size: Option<usize>,
    pub environment: BTreeMap<String, String>,
    pub calls: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyKind {
    Bytes,
    MutatedBuffer,
    File,
    Form,
    Multipart,
    Stream,
    MultipartStream,
}

#[derive(Debug, Serialize)]
pub struct Prepared {
    pub id: String,
    pub call: Call,
}

impl Table {
    fn parse(json: &str) -> Result<Self> {
        let source: Source = from_str(json)?;
        let mut scenarios = Vec::new();
        for mut row in source.scenarios.into_iter().flat_map(variants) {
            row["call"] = overlay(&source.call, &row["call"]);
            scenarios.push(from_value(row.clone()).with_context(|| format!("in {}", row["name"]))?);
        }
        Ok(Self { clients: source.clients, scenarios })
    }
}

/// One row for each value of `each`, which takes the place of `"$"`.
pub fn variants(mut row: Value) -> Vec<Value> {
    let Some(Value::Array(each)) = row.as_object_mut().and_then(|row| row.remove("each")) else {
        return vec![row];
    };
    let variant = |value: &Value| {
        let text = row.to_string().replace("\"$\"", &value.to_string());
        let mut variant: Value = from_str(&text).expect("one JSON value replaced another");
        variant["name"] = format!("{} {value}", row["name"]).replace('"', "").trim().into();
        variant
    };
    each.iter().map(variant).collect()
}

fn overlay(defaults: &Value, changes: &Value) -> Value {
    let mut merged = defaults.clone();
    for (key, value) in changes.as_object().into_iter().flatten() {
        merged[key] =
            if value.is_object() { overlay(&defaults[key], value) } else { value.clone() };
    }
    merged
}

/// The scenarios whose needs `client` meets.
pub fn names(client: &str) -> Result<Vec<&'static str>> {
    let abilities = TABLE.clients.get(client).with_context(|| format!("no client {client:?}"))?;
    let is_met = |scenario: &&Scenario| scenario.needs.iter().all(|need| abilities.contains(need));
    Ok(TABLE.scenarios.iter().filter(is_met).map(|scenario| scenario.name.as_str()).collect())
}

pub fn prepare(state: &Arc<State>, name: &str) -> Result<Prepared> {
    let scenario = TABLE.scenarios.iter().find(|scenario| scenario.name == name);
    let scenario = scenario.with_context(|| format!("no scenario {name:?}"))?;
    let started = state.serve(scenario.script.clone())?;

    let mut call = scenario.call.clone();
    let texts = [&mut call.url].into_iter().chain(&mut call.proxy).chain(&mut call.ca_file);
    for text in texts.chain(call.environment.values_mut()) {
        *text = match text.as_str() {
            "{url}" => format!("{}{ENTRY_PATH}", started.url),
            "{dead}" => state.addresses.dead.clone(),
            "{proxy}" => state.addresses.proxy.clone(),
            "{ca_file}" => state.addresses.ca_file.display().to_string(),
            _ => continue,
        };
    }
    let trial = Trial { call: &scenario.call, expect: &scenario.expect, began: Instant::now() };
    state.trials().insert(started.id.clone(), trial);
    Ok(Prepared { id: started.id, call })
}

#[test]
fn every_scenario_has_its_own_name_and_a_client_that_runs_it() {
    let run: std::collections::BTreeSet<_> =
        TABLE.clients.keys().flat_map(|client| names(client).unwrap()).collect();
    assert_eq!(run.len(), TABLE.scenarios.len());
}
