//! What a test asks the server to do, as JSON or as one segment of a URL.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// One step answers one request. The last step answers all the rest.
    pub steps: Vec<Step>,
    /// Go back to the first step after the last.
    pub cycle: bool,
    /// Answer 503 for this long after the first request.
    pub outage_ms: u64,
    /// Admit this many requests in each second, and answer the rest 429.
    pub rate_limit: Option<u32>,
    /// Each request is a charge, unless its `Idempotency-Key` has been seen.
    pub payments: bool,
    pub tls: Option<Certificate>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certificate {
    Trusted,
    Untrusted,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub status: u16,
    pub headers: BTreeMap<String, HeaderValues>,
    pub body: Option<String>,
    /// A generated body of this many bytes.
    pub size: Option<u64>,
    pub fault: Option<Fault>,
    pub delay_ms: u64,
    pub times: usize,
}

impl Default for Step {
    fn default() -> Self {
        let headers = BTreeMap::new();
        Self { status: 200, headers, body: None, size: None, fault: None, delay_ms: 0, times: 1 }
    }
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum HeaderValues {
    One(String),
    Many(Vec<String>),
}

impl HeaderValues {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// Each happens after the whole request has been read.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// No response, and a TCP reset.
    Reset,
    /// No response, and an orderly close.
    Close,
    /// No response, ever.
    Hang,
    /// Half the body, then a close.
    Cut,
    /// Half the body, then silence.
    Stall,
    /// A chunked body that never ends.
    Endless,
}

impl Script {
    /// Reads the short form, such as `reset,429:retry-after=1,200`.
    pub fn from_segment(segment: &str) -> Result<Self> {
        let mut script = Map::new();
        let mut steps = Vec::new();
        for item in percent_decode_str(segment).decode_utf8()?.split(',') {
            match item.split_once('=') {
                Some((name @ ("outage_ms" | "rate_limit"), number)) => {
                    script.insert(name.into(), number.parse::<u64>()?.into());
                }
                None if matches!(item, "cycle" | "payments") => {
                    script.insert(item.into(), true.into());
                }
                _ => steps.push(short_step(item).with_context(|| format!("in step {item:?}"))?),
            }
        }
        script.insert("steps".into(), steps.into());
        Ok(serde_json::from_value(script.into())?)
    }

    /// The step that answers the request at `index`, from 0.
    pub fn step(&self, index: usize) -> Step {
        let mut steps = self.steps.iter().flat_map(|step| std::iter::repeat_n(step, step.times));
        let step = if self.cycle { steps.cycle().nth(index) } else { steps.nth(index) };
        step.or(self.steps.last()).cloned().unwrap_or_default()
    }
}

fn short_step(item: &str) -> Result<Value> {
    let mut step = json!({});
    for part in item.split(':') {
        match part.split_once('=') {
            Some((name @ ("size" | "delay_ms" | "times"), number)) => {
                step[name] = number.parse::<u64>()?.into();
            }
            Some(("body", text)) => step["body"] = text.into(),
            Some((header, value)) => step["headers"][header] = value.into(),
            None => match part.parse::<u16>() {
                Ok(status) => step["status"] = status.into(),
                Err(_) => step["fault"] = part.into(),
            },
        }
    }
    Ok(step)
}
