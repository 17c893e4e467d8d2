//! The core and the simulator, for the playground page. Each function takes a policy's portable
//! document and a fault's name, and gives JSON or throws the core's message. `page/types.ts` has
//! the shapes.

#![forbid(unsafe_code)]

mod inert;
mod rows;
mod snippets;

use relance::Policy;
use relance::machine::{self, Naming, Setting};
use relance_simulator::comparison::{Incident, SECONDS};
use serde_json::{Value, json};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

use crate::rows::rows;

const SAMPLED_CALLS: u64 = 200;
const SAMPLED_RETRIES: usize = 10;

fn read(document: &str) -> Result<(Policy, Value), JsError> {
    let document: Value = serde_json::from_str(document)?;
    // Read from text, the message would end in a line and a column that the user never saw.
    Ok((serde_json::from_value(document.clone())?, document))
}

fn incident(fault: &str) -> Result<Incident, JsError> {
    Incident::ALL.into_iter().find(|incident| incident.name() == fault).ok_or_else(|| {
        let names = Incident::ALL.map(Incident::name).join(", ");
        JsError::new(&format!("fault must be a known name, got {fault:?}; use one of {names}"))
    })
}

/// For each sample call, its first delays in milliseconds.
fn sample_delays(policy: &Policy) -> Vec<Vec<f64>> {
    let delays = |call| {
        let schedule = policy.schedule(policy.settings().seed().unwrap_or(call));
        schedule.take(SAMPLED_RETRIES).map(|delay| delay.as_secs_f64() * 1e3).collect()
    };
    (0..SAMPLED_CALLS).map(delays).collect()
}

/// The settings in force, the code for each language, and the delays of some sample calls.
#[wasm_bindgen]
pub fn describe(document: &str, fault: &str) -> Result<String, JsError> {
    let (policy, document) = read(document)?;
    let number = |setting: Setting| match policy.settings().get(setting)? {
        machine::Value::Number(number) => Some((setting.name(Naming::Document), number)),
        _ => None,
    };
    let chosen = snippets::Chosen::new(policy.settings(), |name| document.get(name).is_some());
    let own: Vec<_> =
        rows(incident(fault)?).filter_map(|row| Some((row.title, row.guards?))).collect();
    let [(plain, []), .., (guarded, guards)] = own[..] else {
        unreachable!("every fault has a row for the policy alone, and then one with a guard")
    };
    let missing = guards.iter().map(|guard| guard.name).collect::<Vec<_>>().join(" and the ");
    let description = json!({
        "settings": Setting::POLICY.into_iter().filter_map(number).collect::<Value>(),
        "delays": sample_delays(&policy),
        "code": {
            "python": { "text": chosen.python(guards), "row": guarded },
            "javascript": { "text": chosen.javascript(guards), "row": guarded },
            "rust": { "text": chosen.rust(guards), "row": guarded },
            "json": {
                "text": chosen.json(),
                "row": plain,
                "caveat": format!("A document holds only settings: add the {missing} in your code."),
            },
        },
    });
    Ok(description.to_string())
}

/// Plays the fault once for each row, and finds the settings that made no difference.
#[wasm_bindgen]
pub fn simulate(document: &str, fault: &str) -> Result<String, JsError> {
    let settings = *read(document)?.0.settings();
    let incident = incident(fault)?;
    let outcomes: Vec<_> = rows(incident).map(|row| row.play(incident, settings)).collect();
    let during = incident.workload().during;
    let simulation = json!({
        "description": incident.description(),
        "seconds": SECONDS,
        "during": [during.start.as_secs(), during.end.as_secs()],
        "inert": inert::inert(settings, incident, &outcomes),
        "outcomes": outcomes,
    });
    Ok(simulation.to_string())
}
