//! What a test asks the server to do, as JSON or as one segment of a URL.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::file::{File, Ranges};
use crate::limiter::Limit;
use crate::relay::Relay;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// One step answers one request. The last step answers all the rest.
    pub steps: Vec<Step>,
    /// Go back to the first step after the last.
    pub cycle: bool,
    /// Draw each answer at random, with `times` as a step's weight.
    pub seed: Option<u64>,
    /// Short for this `seed`, `brief`, and the steps of [`soak_steps`].
    pub soak: Option<u64>,
    /// Keep only counts, and no list of requests.
    pub brief: bool,
    /// Answer 503 for this long after the first request.
    pub outage_ms: u64,
    /// Answer 429 unless each of these has room.
    pub limits: Vec<Limit>,
    /// Short for a limit of this many requests in each fixed second, with `Retry-After`.
    pub rate_limit: Option<NonZeroU32>,
    /// Each request is a charge, unless its `Idempotency-Key` has been seen.
    pub payments: bool,
    /// What a step with the status 200 serves.
    pub file: Option<File>,
    /// Play nothing, and pass each connection on.
    pub relay: Option<Relay>,
    pub tls: Option<Certificate>,
    /// Offer HTTP/2 in the TLS handshake.
    pub http2: bool,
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
    /// A wait between the headers and the body.
    pub body_delay_ms: u64,
    pub times: usize,
    /// These say how the script's `file` is served.
    pub version: u64,
    pub ranges: Ranges,
    pub chunked: bool,
    pub cut_after: Option<u64>,
}

impl Default for Step {
    fn default() -> Self {
        Self {
            status: 200,
            headers: BTreeMap::new(),
            body: None,
            size: None,
            fault: None,
            delay_ms: 0,
            body_delay_ms: 0,
            times: 1,
            version: 0,
            ranges: Ranges::Exact,
            chunked: false,
            cut_after: None,
        }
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
                Some((name @ ("outage_ms" | "rate_limit" | "seed" | "soak"), number)) => {
                    script.insert(name.into(), number.parse::<u64>()?.into());
                }
                Some(("file", size)) => {
                    script.insert("file".into(), json!({ "size": size.parse::<u64>()? }));
                }
                None if matches!(item, "cycle" | "payments" | "brief") => {
                    script.insert(item.into(), true.into());
                }
                _ => steps.push(short_step(item).with_context(|| format!("in step {item:?}"))?),
            }
        }
        script.insert("steps".into(), steps.into());
        Ok(serde_json::from_value(script.into())?)
    }

    pub fn without_shorthands(mut self) -> Self {
        self.limits.extend(self.rate_limit.take().map(Limit::each_second));
        match self.soak.take() {
            Some(seed) => Self { seed: Some(seed), brief: true, steps: soak_steps(), ..self },
            None => self,
        }
    }

    /// The step that answers the request at `index`, from 0.
    pub fn step(&self, index: usize) -> Step {
        let mut steps = self.steps.iter().flat_map(|step| std::iter::repeat_n(step, step.times));
        let step = match self.seed {
            Some(seed) => {
                let weight = self.steps.iter().map(|step| step.times).sum::<usize>().max(1);
                let mut random = fastrand::Rng::with_seed(seed.rotate_left(32) ^ index as u64);
                steps.nth(random.usize(..weight))
            }
            None if self.cycle => steps.cycle().nth(index),
            None => steps.nth(index),
        };
        step.or(self.steps.last()).cloned().unwrap_or_default()
    }
}

/// Seven healthy answers in ten, and 503s whose bodies are small, large, late or stalled.
fn soak_steps() -> Vec<Step> {
    let unavailable =
        |times, size| Step { status: 503, times, size: Some(size), ..Step::default() };
    vec![
        Step { times: 70, ..Step::default() },
        unavailable(12, 100),
        unavailable(6, 300_000),
        unavailable(1, 2_000_000),
        Step { body_delay_ms: 5, ..unavailable(5, 2000) },
        Step { body_delay_ms: 400, ..unavailable(3, 2000) },
        Step { fault: Some(Fault::Stall), ..unavailable(3, 2000) },
    ]
}

fn short_step(item: &str) -> Result<Value> {
    let mut step = json!({});
    for part in item.split(':') {
        match part.split_once('=') {
            Some((
                name @ ("size" | "delay_ms" | "body_delay_ms" | "cut_after" | "times"),
                number,
            )) => {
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
