//! Whether a request may be repeated.

use core::time::Duration;

use super::hint::{hint, read};
use super::statuses::{FIRST_ERROR_STATUS, Statuses, TOO_MANY_REQUESTS};
use crate::Reason;
use crate::machine::{Failure, Kind};

/// The request header that makes any method safe to repeat.
pub const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// How many bytes of an error body an adapter reads during the backoff, to free its connection.
pub const ERROR_BODY_LIMIT: usize = 64 * 1024;

/// RFC 9110 section 9.2.2, and QUERY.
const IDEMPOTENT_METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE", "QUERY"];
const SHOULD_RETRY: [&str; 2] = ["x-should-retry", "stripe-should-retry"];

/// How a request failed without a response. See [`Request::failed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The last hop provably never left: refused, DNS, or a timeout while connecting.
    NotSent,
    /// It may have arrived: reset, cut short, or any other timeout.
    Interrupted,
    /// A bad certificate or URL, or too many redirects.
    Permanent,
    /// An error that the adapter does not know.
    Unknown,
}

/// The facts about a request that decide whether it is repeated. See the
/// [module's example](super).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Its method, its key or the caller says that applying it twice is harmless.
    pub idempotent: bool,
    /// Its body, if any, can be sent again with the same content.
    pub replayable: bool,
    /// A redirect was followed, or may have been. The first hop was then applied, whatever the
    /// last one says.
    pub redirected: bool,
}

impl Request {
    /// A replayable request that was not redirected. `key` is its [`IDEMPOTENCY_KEY`] header.
    ///
    /// ```
    /// # use relance::http::Request;
    /// assert!(Request::new("post", Some("order-17")).idempotent);
    /// assert!(!Request::new("post", Some("")).idempotent);
    /// ```
    pub fn new(method: impl AsRef<[u8]>, key: Option<impl AsRef<[u8]>>) -> Self {
        let is_method = |name: &&str| method.as_ref().eq_ignore_ascii_case(name.as_bytes());
        let has_key = key.is_some_and(|key| !key.as_ref().trim_ascii().is_empty());
        let idempotent = has_key || IDEMPOTENT_METHODS.iter().any(is_method);
        Self { idempotent, replayable: true, redirected: false }
    }

    /// The failure that a response amounts to, or `None` for a success. `header` and `wall_clock`
    /// are as for [`hint`]. See the [module's example](super).
    pub fn answered<V: AsRef<[u8]>>(
        self,
        status: u16,
        mut header: impl FnMut(&'static str) -> Option<V>,
        statuses: &Statuses,
        wall_clock: Duration,
    ) -> Option<Failure> {
        if status < FIRST_ERROR_STATUS {
            return None;
        }
        let hint = hint(&mut header, wall_clock);
        let verdict = SHOULD_RETRY.iter().find_map(|name| read(header(name), should_retry));
        let throttled = status == TOO_MANY_REQUESTS;
        let retryable = verdict.unwrap_or_else(|| statuses.retries(status, hint.is_some()));
        let invited = verdict == Some(true) || (throttled && hint.is_some());
        let kind = if retryable { Kind::Transient } else { Kind::Permanent };
        Some(Failure { hint, throttled, ..self.failure(kind, invited) })
    }

    /// The failure that a fault amounts to.
    ///
    /// ```
    /// # use relance::{Reason, http::{Fault, Request}};
    /// let post = Request::new("POST", None::<&str>);
    /// assert_eq!(post.failed(Fault::NotSent).stop_reason(), None);
    /// assert_eq!(post.failed(Fault::Interrupted).stop_reason(), Some(Reason::NotIdempotent));
    /// ```
    pub fn failed(self, fault: Fault) -> Failure {
        let kind = match fault {
            Fault::NotSent | Fault::Interrupted => Kind::Transient,
            Fault::Permanent => Kind::Permanent,
            Fault::Unknown => Kind::Unknown,
        };
        self.failure(kind, fault == Fault::NotSent)
    }

    fn failure(self, kind: Kind, last_hop_unapplied: bool) -> Failure {
        let unapplied = last_hop_unapplied && !self.redirected;
        let obstacle = if self.idempotent || unapplied {
            (!self.replayable).then_some(Reason::BodyNotReplayable)
        } else {
            Some(Reason::NotIdempotent)
        };
        Failure { obstacle, ..Failure::new(kind) }
    }
}

/// Of a doubled header, one `false` is enough.
fn should_retry(value: &[u8]) -> Option<bool> {
    let says = |word: &[u8]| {
        value.split(|&byte| byte == b',').any(|part| part.trim_ascii().eq_ignore_ascii_case(word))
    };
    if says(b"false") { Some(false) } else { says(b"true").then_some(true) }
}
