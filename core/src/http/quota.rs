//! What a response says of the client's quota, in each vendor's spelling.

use core::time::Duration;

use super::hint::{Headers, longest, read};
use super::text::Cursor;

/// The request headers that tell one client of an origin from another. Hosts keep only a hash.
pub const CREDENTIAL_HEADERS: [&str; 4] =
    ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

/// One quota, as a response reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quota {
    pub(crate) limit: Option<f64>,
    pub(crate) remaining: f64,
    /// In seconds from now.
    pub(crate) reset: f64,
    /// How much too long `reset` may be, for being the gap between two times in whole seconds.
    pub(crate) rounding: f64,
    /// The seconds in which `limit` is given, if the server says so.
    pub(crate) window: Option<f64>,
    /// It fills steadily, and `reset` is when it is full.
    pub(crate) refills: bool,
}

impl Quota {
    /// What it gives in a second, or more.
    pub(crate) fn rate(&self) -> Option<f64> {
        Some(self.limit? / self.window.unwrap_or(self.reset - self.rounding).max(1e-3))
    }

    /// The seconds until one more request fits, if none does.
    pub(super) fn wait(&self) -> Option<f64> {
        let turns = self.limit.filter(|_| self.refills).unwrap_or(1.0);
        (self.remaining == 0.0).then_some(self.reset / turns)
    }
}

/// The quotas that a response reports. A rate limit follows them. See [`quotas`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quotas {
    pub(crate) requests: Option<Quota>,
    pub(crate) tokens: Option<Quota>,
}

struct Spelling {
    limit: &'static str,
    remaining: &'static str,
    reset: &'static str,
    counts_tokens: bool,
    refills: bool,
}

const fn window([limit, remaining, reset]: [&'static str; 3]) -> Spelling {
    Spelling { limit, remaining, reset, counts_tokens: false, refills: false }
}

const fn bucket(names: [&'static str; 3], counts_tokens: bool) -> Spelling {
    Spelling { counts_tokens, refills: true, ..window(names) }
}

macro_rules! names {
    ($before:literal, $after:literal) => {
        [
            concat!($before, "limit", $after),
            concat!($before, "remaining", $after),
            concat!($before, "reset", $after),
        ]
    };
}

const SPELLINGS: [Spelling; 10] = [
    // The early IETF drafts, and GitLab.
    window(names!("ratelimit-", "")),
    // Discord, whose delay needs no clock.
    window(["x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset-after"]),
    // GitHub, and most others.
    window(names!("x-ratelimit-", "")),
    // X and Okta.
    window(names!("x-rate-limit-", "")),
    // OpenAI.
    bucket(names!("x-ratelimit-", "-requests"), false),
    bucket(names!("x-ratelimit-", "-tokens"), true),
    bucket(names!("anthropic-ratelimit-requests-", ""), false),
    bucket(names!("anthropic-ratelimit-tokens-", ""), true),
    bucket(names!("anthropic-ratelimit-input-tokens-", ""), true),
    bucket(names!("anthropic-ratelimit-output-tokens-", ""), true),
];

/// Reads the quota headers of any response. `header` and `wall_clock` are as for
/// [`hint`](super::hint).
///
/// ```
/// use relance::http::{Quotas, quotas};
///
/// let header = |name| (name == "ratelimit").then_some(r#""minute";r=40;t=30"#);
/// assert_ne!(quotas(header, Default::default()), Quotas::default());
/// ```
pub fn quotas<V: AsRef<[u8]>>(
    mut header: impl FnMut(&'static str) -> Option<V>,
    wall_clock: Duration,
) -> Quotas {
    Headers::new(&mut header, wall_clock).quotas()
}

impl<V: AsRef<[u8]>> Headers<'_, V> {
    pub(super) fn quotas(&mut self) -> Quotas {
        let ietf = self.get("ratelimit");
        let policies = ietf.as_ref().and_then(|_| self.get("ratelimit-policy"));
        let mut quotas = read(ietf, |value| {
            let with_policies = read(policies, |policies| Some(structured(value, policies)));
            with_policies.or_else(|| Some(structured(value, &[])))
        })
        .unwrap_or_default();
        for spelling in &SPELLINGS {
            let found =
                if spelling.counts_tokens { &mut quotas.tokens } else { &mut quotas.requests };
            // One quota is often given in two spellings, of which the earlier is the more exact.
            if found.is_none_or(|found| found.refills || found.remaining > 0.0) {
                let quota = self.spelt(spelling);
                if quota.is_some_and(|it| found.is_none_or(|found| it.is_tighter(&found))) {
                    *found = quota;
                }
            }
        }
        quotas
    }

    fn spelt(&mut self, spelling: &Spelling) -> Option<Quota> {
        let least = |value: &[u8]| Some(-longest(value, &mut |text| Some(-text.number()?))?);
        let remaining = read(self.get(spelling.remaining), least)?;
        let (reset, is_time) = self.wait(spelling.reset, true)?;
        // The drafts put policies after the limit: `100, 100;w=60`.
        let limit = read(self.get(spelling.limit), |value| Cursor(value).number());
        Some(Quota {
            limit: limit.filter(|&limit| limit >= 1.0),
            remaining,
            reset,
            rounding: if is_time { 1.0 } else { 0.0 },
            window: None,
            refills: spelling.refills,
        })
    }
}

impl Quota {
    fn is_tighter(&self, other: &Self) -> bool {
        self.remaining < other.remaining || self.wait() > other.wait()
    }
}

/// `"name";r=0;t=30` for each quota, with `"name";q=9;w=60` among the policies. Or the older
/// `limit=9, remaining=0, reset=30`.
fn structured(value: &[u8], policies: &[u8]) -> Quotas {
    let quota = |remaining, reset, limit: Option<f64>, window: Option<f64>| {
        let limit = limit.filter(|&limit| limit >= 1.0);
        let window = window.filter(|&window| window > 0.0 && limit.is_some());
        Quota { limit, remaining, reset, rounding: 0.0, window, refills: false }
    };
    let old = |name| field(value, b',', name);
    let mut quotas = Quotas::default();
    if let (Some(remaining), Some(reset)) = (old(b"remaining"), old(b"reset")) {
        quotas.requests = Some(quota(remaining, reset, old(b"limit"), None));
    }
    for item in value.split(|&byte| byte == b',') {
        let (Some(remaining), Some(reset)) = (field(item, b';', b"r"), field(item, b';', b"t"))
        else {
            continue;
        };
        let is_named = |policy: &&[u8]| name(policy).eq_ignore_ascii_case(name(item));
        let policy = policies.split(|&byte| byte == b',').find(is_named).unwrap_or_default();
        let quota = quota(remaining, reset, field(policy, b';', b"q"), field(policy, b';', b"w"));
        let counts_tokens = name(item).eq_ignore_ascii_case(b"\"tokens\"");
        let found = if counts_tokens { &mut quotas.tokens } else { &mut quotas.requests };
        if found.is_none_or(|found| quota.is_tighter(&found)) {
            *found = Some(quota);
        }
    }
    quotas
}

fn name(item: &[u8]) -> &[u8] {
    Cursor(item).take(|&byte| byte != b';').trim_ascii()
}

fn field(fields: &[u8], separator: u8, name: &[u8]) -> Option<f64> {
    fields.split(|&byte| byte == separator).find_map(|field| {
        let mut text = Cursor(field.trim_ascii());
        let named = text.word().eq_ignore_ascii_case(name);
        text.skip_spaces();
        (named && text.eat(b'=')).then(|| longest(text.0, &mut |text| text.number()))?
    })
}
