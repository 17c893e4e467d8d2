//! The core and the simulator, for the playground page. Each function takes a policy's portable
//! document and gives JSON, or throws the core's message. `page/types.ts` has the shapes.

#![forbid(unsafe_code)]

mod snippets;

use relance::Policy;
use relance::machine::{self, Naming, Setting};
use relance_simulator::comparison::{Incident, SECONDS, Strategy};
use serde_json::{Value, json};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

const SAMPLED_CALLS: u64 = 200;
const SAMPLED_RETRIES: usize = 10;
/// Fixed, so that a link shows everyone the same charts.
const SEED: u64 = 1;

fn read(document: &str) -> Result<(Policy, Value), JsError> {
    let document: Value = serde_json::from_str(document)?;
    // Read from text, the message would end in a line and a column that the user never saw.
    Ok((serde_json::from_value(document.clone())?, document))
}

/// The settings in force, the code for each language, and the delays of some sample calls.
#[wasm_bindgen]
pub fn describe(document: &str) -> Result<String, JsError> {
    let (policy, document) = read(document)?;
    let delays = |call| -> Vec<f64> {
        let schedule = policy.schedule(policy.settings().seed().unwrap_or(call));
        schedule.take(SAMPLED_RETRIES).map(|delay| delay.as_secs_f64() * 1e3).collect()
    };
    let number = |setting: Setting| match policy.settings().get(setting)? {
        machine::Value::Number(number) => Some((setting.name(Naming::Document), number)),
        _ => None,
    };
    let chosen = snippets::Chosen::new(policy.settings(), |name| document.get(name).is_some());
    let description = json!({
        "settings": Setting::POLICY.into_iter().filter_map(number).collect::<Value>(),
        "delays": (0..SAMPLED_CALLS).map(delays).collect::<Vec<_>>(),
        "code": {
            "python": chosen.python(),
            "javascript": chosen.javascript(),
            "rust": chosen.rust(),
            "json": chosen.json(),
        },
    });
    Ok(description.to_string())
}

/// Plays the incident called `fault` under each strategy.
#[wasm_bindgen]
pub fn simulate(document: &str, fault: &str) -> Result<String, JsError> {
    let (policy, _) = read(document)?;
    let incident = Incident::ALL.into_iter().find(|incident| incident.name() == fault);
    let incident = incident.ok_or_else(|| {
        let names = Incident::ALL.map(Incident::name).join(", ");
        JsError::new(&format!("fault must be a known name, got {fault:?}; use one of {names}"))
    })?;
    let outcomes = Strategy::ALL.map(|strategy| {
        let timeline = strategy.play(incident, *policy.settings(), SEED);
        json!({
            "title": strategy.title(),
            "load": timeline.load,
            "success": timeline.success,
            "requestsPerCall": timeline.requests_per_call,
            "successPercent": timeline.success_percent,
            "slowestMs": timeline.slowest.as_secs_f64() * 1e3,
            "cutAtSecond": timeline.cut_at.map(|time| time.as_secs()),
        })
    });
    let during = incident.workload().during;
    let simulation = json!({
        "description": incident.description(),
        "seconds": SECONDS,
        "during": [during.start.as_secs(), during.end.as_secs()],
        "outcomes": outcomes,
    });
    Ok(simulation.to_string())
}
