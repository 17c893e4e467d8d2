//! The server, and the ways in which it fails.

use std::collections::VecDeque;
use std::time::Duration;

use rand::RngExt;
use rand_distr::Exp1;
use relance::http::{Quotas, hint, quotas};
use relance::machine::{Failure, Kind};

use crate::quota::{self, Quota, Usage};
use crate::{Call, Random, Workload};

const QUEUE_LIMIT: usize = 2_500;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(1);
const REFUSAL_LATENCY: Duration = Duration::from_millis(1);
/// Under a [`Quota`], a request takes from one to two of these to arrive, and a 429 one to return.
const ONE_WAY: Duration = Duration::from_millis(5);
const SLOWDOWN: f64 = 10.0;
/// The shedding server's bucket holds the tokens of this long.
const BUCKET_DEPTH: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Every request fails.
    Down,
    /// Down for the first second of every five.
    Flapping,
    /// Each request fails with this probability.
    Flaky(f64),
    /// This many requests of each call fail.
    FailsFirst(u32),
    /// One call in ten can never succeed. The others' requests fail with this probability.
    PartlyBroken(f64),
    /// Answers take 30 to 50% of the clients' timeout, and each fails with this probability. During
    /// the fault all time out.
    Slow(f64),
    /// Admits this many in each fixed second, and answers the rest 429 with `Retry-After: 1`.
    RateLimit(u32),
    /// Answers 429 to what exceeds the quota. Other answers take from 50 to 150% of the latency.
    Quota(Quota),
    /// Admits this many a second from a token bucket, and answers the rest 503.
    Shedding(u32),
    /// One FIFO worker that serves this many a second, and a tenth of that during the fault. It
    /// still serves requests whose client has timed out, so a backlog can outlive its cause.
    Overload(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reply {
    Success,
    Failed,
    TimedOut,
    /// With this hint.
    Throttled(Option<Duration>),
}

impl Reply {
    pub fn failure(self) -> Option<Failure> {
        let transient = Failure::new(Kind::Transient);
        match self {
            Self::Success => None,
            Self::Failed => Some(transient),
            Self::TimedOut => Some(Failure { timed_out: true, ..transient }),
            Self::Throttled(hint) => {
                Some(Failure { hint, throttled: true, blameless: true, ..transient })
            }
        }
    }
}

impl Workload {
    /// Whether the fault is in force at `time`.
    pub(crate) fn is_faulty(&self, time: Duration) -> bool {
        self.during.contains(&time)
            && (!matches!(self.fault, Fault::Flapping)
                || (time - self.during.start).as_secs().is_multiple_of(5))
    }
}

pub struct Server<'a> {
    workload: &'a Workload,
    random: Random,
    /// The current second, and the requests that arrived in it.
    this_second: (u64, u32),
    bucket_full_at: Duration,
    /// When each request in the queue will have been served.
    queue: VecDeque<Duration>,
    usage: Usage,
    /// How far the server's clock is ahead, so that a job may start anywhere in a window.
    skew: Duration,
    /// The quota headers of the last answer.
    pub quotas: Option<Quotas>,
}

impl<'a> Server<'a> {
    pub fn new(workload: &'a Workload, mut random: Random) -> Self {
        let has_quota = matches!(workload.fault, Fault::Quota(_));
        let skew = if has_quota { random.random_range(0.0..60.0) } else { 0.0 };
        Self {
            workload,
            random,
            this_second: (0, 0),
            bucket_full_at: Duration::ZERO,
            queue: VecDeque::new(),
            usage: Usage::default(),
            skew: Duration::from_secs_f64(skew),
            quotas: None,
        }
    }

    /// How long a request takes to arrive, where the order of arrival matters.
    pub fn travel(&mut self) -> Option<Duration> {
        let has_quota = matches!(self.workload.fault, Fault::Quota(_));
        has_quota.then(|| ONE_WAY.mul_f64(self.random.random_range(1.0..2.0)))
    }

    /// What the client will see, and after how long.
    pub fn answer(&mut self, call: &mut Call, now: Duration) -> (Reply, Duration) {
        let fail_if = |fails| if fails { Reply::Failed } else { Reply::Success };
        let fault = self.workload.fault;
        let reply = match fault {
            Fault::Overload(rate) => return self.enqueue(rate, now),
            Fault::Slow(_) if self.workload.is_faulty(now) => {
                return (Reply::TimedOut, CLIENT_TIMEOUT);
            }
            Fault::Slow(chance) => {
                let took = CLIENT_TIMEOUT.mul_f64(self.random.random_range(0.3..0.5));
                return (fail_if(self.random.random_bool(chance)), took);
            }
            _ if !self.workload.is_faulty(now) => Reply::Success,
            Fault::Quota(quota) => return self.ration(&quota, now),
            Fault::Down | Fault::Flapping => Reply::Failed,
            Fault::Flaky(chance) => fail_if(self.random.random_bool(chance)),
            Fault::FailsFirst(failures) => fail_if(call.requests < failures),
            Fault::PartlyBroken(chance) => {
                call.hopeless |= call.requests == 0 && self.random.random_bool(0.1);
                fail_if(call.hopeless || self.random.random_bool(chance))
            }
            Fault::RateLimit(limit) if self.count(now) > limit => {
                Reply::Throttled(Some(Duration::from_secs(1)))
            }
            Fault::RateLimit(_) => Reply::Success,
            Fault::Shedding(limit) => fail_if(!self.take_token(limit, now)),
        };
        (reply, self.workload.latency)
    }

    fn ration(&mut self, quota: &Quota, now: Duration) -> (Reply, Duration) {
        let (is_admitted, headers) = self.usage.admit(quota, now + self.skew);
        let header = |name| headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
        let date = quota::date(now + self.skew);
        self.quotas = Some(quotas(header, date));
        if is_admitted {
            (Reply::Success, self.workload.latency.mul_f64(self.random.random_range(0.5..1.5)))
        } else {
            (Reply::Throttled(hint(header, date)), ONE_WAY)
        }
    }

    /// Counts a request, and gives its rank within the current second.
    fn count(&mut self, now: Duration) -> u32 {
        let (second, count) = self.this_second;
        self.this_second = (now.as_secs(), if second == now.as_secs() { count + 1 } else { 1 });
        self.this_second.1
    }

    fn take_token(&mut self, rate: u32, now: Duration) -> bool {
        let full_at = self.bucket_full_at.max(now) + Duration::from_secs(1) / rate;
        let has_token = full_at <= now + BUCKET_DEPTH;
        if has_token {
            self.bucket_full_at = full_at;
        }
        has_token
    }

    fn enqueue(&mut self, rate: f64, now: Duration) -> (Reply, Duration) {
        while self.queue.front().is_some_and(|&served| served <= now) {
            self.queue.pop_front();
        }
        if self.queue.len() >= QUEUE_LIMIT {
            return (Reply::Failed, REFUSAL_LATENCY);
        }
        let begins = self.queue.back().copied().unwrap_or(now);
        let rate = if self.workload.is_faulty(begins) { rate / SLOWDOWN } else { rate };
        let served = begins + Duration::from_secs_f64(self.random.sample::<f64, _>(Exp1) / rate);
        self.queue.push_back(served);
        within(Some(CLIENT_TIMEOUT), (Reply::Success, served - now))
    }
}

/// The answer as a client sees it that waits no longer than `timeout`.
pub fn within(timeout: Option<Duration>, (reply, after): (Reply, Duration)) -> (Reply, Duration) {
    match timeout {
        Some(timeout) if after > timeout => (Reply::TimedOut, timeout),
        _ => (reply, after),
    }
}
