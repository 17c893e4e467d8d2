//! Finds the settings that change nothing on the page, by playing the fault again without each.

use relance::Policy;
use relance::machine::{Naming, Setting, Settings, Value};
use relance_simulator::comparison::Incident;
use serde_json::Value as Json;

use crate::rows::rows;
use crate::sample_delays;

/// Each such setting's name, with the reason. `outcomes` are the rows as played with `settings`.
pub fn inert(settings: Settings, incident: Incident, outcomes: &[Json]) -> Json {
    let delays = sample_delays(&settings.into());
    let is_inert = |&setting: &Setting| {
        let mut draft = settings.draft();
        draft.unset(setting);
        let Ok(without) = draft.finish() else { return false };
        // Restrained rows play fastest, so they go first.
        let mut played = rows(incident).rev().zip(outcomes.iter().rev());
        without.get(setting) != settings.get(setting)
            && sample_delays(&Policy::from(without)) == delays
            && played.all(|(row, outcome)| row.play(incident, without) == *outcome)
    };
    let explain =
        |setting: Setting| (setting.name(Naming::Document), reason(setting, &settings, incident));
    Setting::POLICY.into_iter().filter(is_inert).map(explain).collect()
}

fn reason(setting: Setting, settings: &Settings, incident: Incident) -> &'static str {
    let is = |setting, word| settings.get(setting) == Some(Value::Text(word));
    match setting {
        Setting::Deadline => "no simulated call takes that long",
        Setting::AttemptTimeout => "no simulated attempt takes that long",
        _ if settings.attempts() == Some(1) => "with one attempt, nothing is retried",
        Setting::Backoff | Setting::Multiplier if is(Setting::Jitter, "decorrelated") => {
            "decorrelated jitter replaces the backoff"
        }
        Setting::Multiplier if !is(Setting::Backoff, "exponential") => {
            "only an exponential backoff uses it"
        }
        Setting::MaxDelay => "no simulated delay grows that long",
        Setting::Seed if is(Setting::Jitter, "none") => "without jitter, no delay is random",
        Setting::MaxRetryAfter if incident != Incident::RateLimit => "this server sends no hint",
        _ => "the charts are the same without it",
    }
}
