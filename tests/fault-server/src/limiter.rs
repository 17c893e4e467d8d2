//! Rate limiters, and the headers in which vendors report them.

use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU32;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Deserialize;

use crate::session::Received;

/// One limit, as a script states it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    limit: NonZeroU32,
    per_ms: NonZeroU32,
    kind: Kind,
    /// What a bucket holds. Default: `limit`.
    burst: Option<NonZeroU32>,
    #[serde(default)]
    retry_after: bool,
    headers: Option<Vendor>,
    /// The request header that gives a request's cost in tokens.
    cost_header: Option<String>,
    /// The request header, each of whose values has a quota of its own.
    key_header: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Bucket,
    Fixed,
    Sliding,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Vendor {
    Ietf,
    XRatelimit,
    Openai,
    Anthropic,
}

impl Limit {
    pub fn each_second(limit: NonZeroU32) -> Self {
        Self {
            limit,
            per_ms: NonZeroU32::new(1000).expect("not zero"),
            kind: Kind::Fixed,
            burst: None,
            retry_after: true,
            headers: None,
            cost_header: None,
            key_header: None,
        }
    }

    fn per_ms(&self) -> f64 {
        self.per_ms.get().into()
    }

    fn ms_per_token(&self) -> f64 {
        self.per_ms() / f64::from(self.limit.get())
    }

    fn capacity(&self) -> f64 {
        self.burst.unwrap_or(self.limit).get().into()
    }

    fn cost(&self, request: &Received) -> f64 {
        let stated = self.cost_header.as_ref().and_then(|name| request.headers.get(name));
        stated.and_then(|cost| cost.parse().ok()).unwrap_or(1.0)
    }

    fn key(&self, request: &Received) -> Option<String> {
        self.key_header.as_ref().and_then(|name| request.headers.get(name)).cloned()
    }

    fn report(&self, usage: &Usage, now_ms: f64) -> Vec<(String, String)> {
        let (limit, unit) =
            (self.limit, self.cost_header.as_ref().map_or("requests", |_| "tokens"));
        let remaining = (self.capacity() - usage.used(self, now_ms)).floor().max(0.0);
        let full_in_ms = usage.wait_ms(self, self.capacity(), now_ms);
        let full_at = SystemTime::now() + Duration::from_secs_f64(full_in_ms / 1000.0);
        let epoch = full_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() + 1;
        let seconds = |ms: f64| (ms / 1000.0).ceil();
        match self.headers {
            None => Vec::new(),
            Some(Vendor::Ietf) => {
                let window = seconds(self.per_ms());
                let more_in = seconds(usage.wait_ms(self, remaining + 1.0, now_ms));
                vec![
                    ("ratelimit-policy".into(), format!("\"{unit}\";q={limit};w={window}")),
                    ("ratelimit".into(), format!("\"{unit}\";r={remaining};t={more_in}")),
                ]
            }
            Some(Vendor::XRatelimit) => vec![
                ("x-ratelimit-limit".into(), limit.to_string()),
                ("x-ratelimit-remaining".into(), remaining.to_string()),
                ("x-ratelimit-reset".into(), epoch.to_string()),
            ],
            Some(Vendor::Openai) => vec![
                (format!("x-ratelimit-limit-{unit}"), limit.to_string()),
                (format!("x-ratelimit-remaining-{unit}"), remaining.to_string()),
                (format!("x-ratelimit-reset-{unit}"), go_duration(full_in_ms.ceil() as u64)),
            ],
            Some(Vendor::Anthropic) => {
                let reset = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(epoch));
                vec![
                    (format!("anthropic-ratelimit-{unit}-limit"), limit.to_string()),
                    (format!("anthropic-ratelimit-{unit}-remaining"), remaining.to_string()),
                    (format!("anthropic-ratelimit-{unit}-reset"), reset.to_string()),
                ]
            }
        }
    }
}

/// As in `20ms`, `1.5s` and `6m0s`.
fn go_duration(ms: u64) -> String {
    let seconds = (ms % 60_000) as f64 / 1000.0;
    match ms {
        1..1000 => format!("{ms}ms"),
        0..60_000 => format!("{seconds}s"),
        _ => format!("{}m{seconds}s", ms / 60_000),
    }
}

/// What one key has spent of one limit.
#[derive(Default)]
struct Usage {
    /// When a bucket will be full again.
    full_at_ms: f64,
    /// When each cost leaves a window, and the cost.
    spent: VecDeque<(f64, f64)>,
}

impl Usage {
    fn in_window(&self, now_ms: f64) -> impl Iterator<Item = &(f64, f64)> {
        self.spent.iter().filter(move |(leaves_ms, _)| *leaves_ms > now_ms)
    }

    fn used(&self, limit: &Limit, now_ms: f64) -> f64 {
        match limit.kind {
            Kind::Bucket => (self.full_at_ms - now_ms).max(0.0) / limit.ms_per_token(),
            Kind::Fixed | Kind::Sliding => self.in_window(now_ms).map(|(_, cost)| cost).sum(),
        }
    }

    /// How long until `cost` fits.
    fn wait_ms(&self, limit: &Limit, cost: f64, now_ms: f64) -> f64 {
        let mut excess = self.used(limit, now_ms) + cost - limit.capacity();
        // Rounding must not refuse the last token of a burst.
        if excess < 1e-6 {
            return 0.0;
        }
        if matches!(limit.kind, Kind::Bucket) {
            return excess * limit.ms_per_token();
        }
        let frees_enough = self.in_window(now_ms).find(|(_, cost)| {
            excess -= cost;
            excess <= 0.0
        });
        frees_enough.map_or(limit.per_ms(), |(leaves_ms, _)| leaves_ms - now_ms)
    }

    fn spend(&mut self, limit: &Limit, cost: f64, now_ms: f64) {
        self.spent.retain(|(leaves_ms, _)| *leaves_ms > now_ms);
        let per_ms = limit.per_ms();
        match limit.kind {
            Kind::Bucket => {
                self.full_at_ms = self.full_at_ms.max(now_ms) + cost * limit.ms_per_token();
            }
            Kind::Fixed => self.spent.push_back((now_ms - now_ms % per_ms + per_ms, cost)),
            Kind::Sliding => self.spent.push_back((now_ms + per_ms, cost)),
        }
    }
}

/// The usage of each limit by each key.
#[derive(Default)]
pub struct Limiter(HashMap<(usize, Option<String>), Usage>);

pub struct Admission {
    pub admitted: bool,
    pub headers: Vec<(String, String)>,
}

impl Limiter {
    /// Admits `request` if every limit has room for it. A refusal costs nothing.
    pub fn admit(&mut self, limits: &[Limit], request: &Received, now_ms: f64) -> Admission {
        let (mut admitted, mut hint_ms, mut headers) = (true, 0.0_f64, Vec::new());
        for (index, limit) in limits.iter().enumerate() {
            let usage = self.0.entry((index, limit.key(request))).or_default();
            let wait_ms = usage.wait_ms(limit, limit.cost(request), now_ms);
            admitted &= wait_ms == 0.0;
            if limit.retry_after {
                hint_ms = hint_ms.max(wait_ms);
            }
        }
        for (index, limit) in limits.iter().enumerate() {
            let usage = self.0.entry((index, limit.key(request))).or_default();
            if admitted {
                usage.spend(limit, limit.cost(request), now_ms);
            }
            headers.extend(limit.report(usage, now_ms));
        }
        if hint_ms > 0.0 {
            headers.push(("retry-after".into(), (hint_ms / 1000.0).ceil().to_string()));
        }
        Admission { admitted, headers }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn play(limit: Value, times_ms: &[u32]) -> Vec<Admission> {
        let (limits, mut limiter) = ([serde_json::from_value(limit).unwrap()], Limiter::default());
        let admit = |&at_ms: &u32| limiter.admit(&limits, &Received::default(), at_ms.into());
        times_ms.iter().map(admit).collect()
    }

    #[test]
    fn each_kind_gives_room_back_in_its_own_way() {
        let admitted = |kind| {
            let limit = json!({"kind": kind, "limit": 2, "per_ms": 1000});
            let answers = play(limit, &[800, 900, 950, 1000, 1350, 1800]);
            answers.iter().map(|answer| u8::from(answer.admitted)).collect::<Vec<_>>()
        };
        assert_eq!(admitted("bucket"), [1, 1, 0, 0, 1, 1]);
        assert_eq!(admitted("fixed"), [1, 1, 0, 1, 1, 0]);
        assert_eq!(admitted("sliding"), [1, 1, 0, 0, 0, 1]);
    }

    #[test]
    fn a_refusal_says_when_to_return_and_when_the_quota_is_full() {
        let limit = json!({
            "kind": "bucket", "limit": 2, "per_ms": 120_000, "retry_after": true, "headers": "openai"
        });
        let refusal = play(limit, &[0, 0, 500]).remove(2);
        let values: Vec<_> = refusal.headers.iter().map(|(_, value)| value.as_str()).collect();
        assert_eq!(values, ["2", "0", "1m59.5s", "60"]);
    }
}
