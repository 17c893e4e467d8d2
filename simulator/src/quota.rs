//! A server's rate limiter, and the headers in which it reports.

use std::collections::VecDeque;
use std::time::Duration;

/// The simulated clock starts at this many seconds since 1970.
const EPOCH: u64 = 1_800_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It holds this many tokens.
    Bucket(u32),
    Fixed,
    Sliding,
}

/// What the server tells its clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tells {
    Nothing,
    /// `Retry-After` on a 429, in whole seconds.
    Hint,
    /// `RateLimit` and `RateLimit-Policy`.
    Ietf,
    /// `X-RateLimit-*`, with the time at which the quota is whole again.
    Epoch,
    /// OpenAI's headers.
    Refill,
}

/// Admits `limit` requests in `seconds`.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub kind: Kind,
    pub limit: u32,
    pub seconds: u32,
    pub tells: Tells,
}

pub type Headers = Vec<(&'static str, String)>;

impl Quota {
    pub fn rate(&self) -> f64 {
        f64::from(self.limit) / f64::from(self.seconds)
    }

    fn capacity(&self) -> u32 {
        if let Kind::Bucket(tokens) = self.kind { tokens } else { self.limit }
    }
}

/// When each admitted request stops counting.
#[derive(Default)]
pub struct Usage(VecDeque<f64>);

impl Usage {
    /// `now` is on the server's own clock, whose windows start at whole multiples of their length.
    pub fn admit(&mut self, quota: &Quota, now: Duration) -> (bool, Headers) {
        let (now, length) = (now.as_secs_f64(), f64::from(quota.seconds));
        self.0.drain(..self.0.partition_point(|&ends| ends <= now));
        let is_admitted = self.0.len() < quota.capacity() as usize;
        if is_admitted {
            self.0.push_back(match quota.kind {
                Kind::Bucket(_) => self.0.back().unwrap_or(&now) + 1.0 / quota.rate(),
                Kind::Fixed => ((now / length).floor() + 1.0) * length,
                Kind::Sliding => now + length,
            });
        }
        let (room_in, whole_at) = ((self.0[0] - now).ceil(), self.0[self.0.len() - 1]);
        let (capacity, remaining) = (quota.capacity(), quota.capacity() - self.0.len() as u32);
        let mut headers = match quota.tells {
            Tells::Nothing | Tells::Hint => Vec::new(),
            Tells::Ietf => vec![
                ("ratelimit", format!("\"q\";r={remaining};t={room_in}")),
                ("ratelimit-policy", format!("\"q\";q={};w={length}", quota.limit)),
            ],
            Tells::Epoch => vec![
                ("x-ratelimit-limit", capacity.to_string()),
                ("x-ratelimit-remaining", remaining.to_string()),
                ("x-ratelimit-reset", (EPOCH + whole_at.ceil() as u64).to_string()),
            ],
            Tells::Refill => vec![
                ("x-ratelimit-limit-requests", capacity.to_string()),
                ("x-ratelimit-remaining-requests", remaining.to_string()),
                ("x-ratelimit-reset-requests", format!("{:.0}ms", (whole_at - now) * 1e3)),
            ],
        };
        if !is_admitted && quota.tells != Tells::Nothing {
            headers.push(("retry-after", room_in.to_string()));
        }
        (is_admitted, headers)
    }
}

/// What a `Date` header would say at `now`.
pub fn date(now: Duration) -> Duration {
    Duration::from_secs(EPOCH + now.as_secs())
}
