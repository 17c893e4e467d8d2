//! The rows of the page's table. Each is also a line on the charts.

use relance::machine::Settings;
use relance_simulator::comparison::{Incident, Strategy};
use serde_json::{Value, json};

use crate::snippets::{self, Guard};

/// Fixed, so that a link shows everyone the same charts.
const SEED: u64 = 1;

pub struct Row {
    strategy: Strategy,
    /// The faults under which it is shown.
    incidents: &'static [Incident],
    pub title: &'static str,
    explanation: &'static str,
    /// What it adds to the user's policy, or `None` if it plays another policy.
    pub guards: Option<&'static [Guard]>,
}

/// From the least restrained to the most. The code gives the last that its language can express.
const ROWS: &[Row] = &[
    Row {
        strategy: Strategy::Naive,
        incidents: &Incident::ALL,
        title: "Naive retries",
        explanation: "As many attempts as yours, with no delay between them.",
        guards: None,
    },
    Row {
        strategy: Strategy::Backoff,
        incidents: &Incident::ALL,
        title: "Your policy",
        explanation: "Your settings and nothing else: each call retries on its own.",
        guards: Some(&[]),
    },
    Row {
        strategy: Strategy::Budget,
        incidents: &Incident::ALL,
        title: "With a budget",
        explanation: "Your policy, but calls share a budget that holds retries back once they \
                      stop helping.",
        guards: Some(&[snippets::BUDGET]),
    },
    Row {
        strategy: Strategy::Paced,
        incidents: &[Incident::RateLimit],
        title: "With a rate limit",
        explanation: "Your policy with a budget, and every attempt waits for its turn, at a rate \
                      that is learnt from the 429s.",
        guards: Some(&[snippets::BUDGET, snippets::RATE_LIMIT]),
    },
];

pub fn rows(incident: Incident) -> impl DoubleEndedIterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| row.incidents.contains(&incident))
}

impl Row {
    /// Its words, its figures and its lines.
    pub fn play(&self, incident: Incident, settings: Settings) -> Value {
        let timeline = self.strategy.play(incident, settings, SEED);
        json!({
            "title": self.title,
            "explanation": self.explanation,
            "load": timeline.load,
            "success": timeline.success,
            "requestsPerCall": timeline.requests_per_call,
            "successPercent": timeline.success_percent,
            "slowestMs": timeline.slowest.as_secs_f64() * 1e3,
            "outlasted": timeline.outlasted,
            "cutAtSecond": timeline.cut_at.map(|time| time.as_secs()),
        })
    }
}
