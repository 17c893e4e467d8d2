//! The vectors that the wheel and the wasm pass too.

#![cfg(feature = "serde")]

use relance::Policy;
use serde_json::{Value, from_value, json, to_value};

fn rows(table: &str) -> Vec<Value> {
    let vectors: Value = serde_json::from_str(include_str!("../../tests/vectors.json")).unwrap();
    from_value(vectors[table].clone()).unwrap()
}

#[test]
fn a_document_and_a_seed_give_the_listed_delays_also_after_a_round_trip() {
    for row in rows("schedules") {
        let read: Policy = from_value(row["policy"].clone()).unwrap();
        let reread: Policy = from_value(to_value(&read).unwrap()).unwrap();
        assert_eq!(to_value(&read).unwrap(), to_value(&reread).unwrap());
        for policy in [read, reread] {
            let delays = policy.schedule(row["seed"].as_u64().unwrap());
            let delays: Vec<_> = delays.map(|delay| delay.as_nanos()).collect();
            assert_eq!(json!(delays), row["delaysNs"], "{}", row["policy"]);
        }
    }
}

#[test]
fn a_bad_document_is_refused_with_the_listed_message() {
    for row in rows("refusals") {
        let message = from_value::<Policy>(row["policy"].clone()).unwrap_err().to_string();
        assert!(message.contains(row["message"].as_str().unwrap()), "{message}");
    }
}

#[test]
fn the_default_document_spells_out_the_defaults() {
    let expected = json!({
        "attempts": 4, "backoff": "exponential", "delayMs": 500, "multiplier": 2,
        "maxDelayMs": 30000, "minDelayMs": 0, "jitter": "full", "timeoutMultiplier": 1,
        "maxRetryAfterMs": 60000,
    });
    assert_eq!(to_value(Policy::default()).unwrap(), expected);
}

#[test]
fn a_document_keeps_every_setting() {
    let document = json!({
        "attempts": "unlimited", "backoff": "fibonacci", "delayMs": 0.5, "multiplier": 1.5,
        "maxDelayMs": 9, "minDelayMs": 0.25, "jitter": 0.2, "deadlineMs": 7,
        "attemptTimeoutMs": 3, "timeoutMultiplier": 4, "maxRetryAfterMs": 5, "seed": 6,
    });
    let policy: Policy = from_value(document.clone()).unwrap();
    assert_eq!(to_value(policy).unwrap(), document);
}

#[test]
fn a_stored_poll_is_still_limited_only_by_its_deadline() {
    let policy: Policy = from_value(json!({ "deadlineMs": 60000 })).unwrap();
    let reread: Policy = from_value(to_value(policy).unwrap()).unwrap();
    assert_eq!(reread.settings().polling(true).attempts(), None);
}

#[test]
fn a_later_null_puts_a_setting_back_to_its_default() {
    let policy: Policy = serde_json::from_str(r#"{ "attempts": 9, "attempts": null }"#).unwrap();
    assert_eq!(policy.settings().attempts(), Some(4));
}

#[test]
fn a_document_that_is_no_map_is_refused() {
    let message = from_value::<Policy>(json!([4])).unwrap_err().to_string();
    assert!(message.contains("expected a map of retry settings"), "{message}");
}
