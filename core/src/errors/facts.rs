//! Folds what a host can see of a failed attempt into one verdict.

use core::time::Duration;

use super::link::{CONFLICT, Link, TOO_MANY_REQUESTS};
use super::{Class, Failure, Kind, Operation, Reason, Request, Vendor};
use crate::http::{Statuses, hint, wait_in_millis};
use crate::time::longer;

/// A chain of causes can loop, so a host reports no more links than this.
pub const LONGEST_CHAIN: usize = 32;

/// The facts about a failed attempt. For each error of its chain of causes, outermost first, a host
/// calls [`link`](Self::link) and then reports whatever else that error shows, in any order.
///
/// The outermost link with a definite meaning decides the kind of failure. A request or an
/// operation counts on whichever link it is shown.
///
/// ```
/// use relance::Reason;
/// use relance::machine::{Class, Facts, Operation, Vendor};
///
/// let mut facts = Facts::new();
/// facts.link(Class::Unknown);
/// facts.operation(Operation::Statement, "COMMIT");
/// facts.link(Class::Network);
/// facts.code(Vendor::System, "ECONNRESET");
/// assert_eq!(facts.verdict(1, false).stop_reason(), Some(Reason::NotIdempotent));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The link that is being reported. One with a final meaning stays here.
    link: Link,
    /// The link that is being reported comes too late to change the meaning.
    settled: bool,
    /// The most that the links before it have said.
    outer: Class,
    /// The last hop failed before anything was sent.
    connecting: bool,
    /// Whether any link has begun.
    begun: bool,
    request: Request,
    /// The request is a client's own, so an error has nothing to add about it.
    is_ours: bool,
    /// Whether the operation, if one was shown, has an effect.
    effect: Option<bool>,
    hint: Option<Duration>,
    /// The server forbade a retry outright.
    forbidden: bool,
}

impl Default for Facts {
    fn default() -> Self {
        Self::new()
    }
}

impl Facts {
    /// For an error that the user's function raised.
    pub const fn new() -> Self {
        let class = Class::Unknown;
        Self {
            link: Link { class, code: class, answer: class, status: 0, forbidden: false },
            settled: false,
            outer: class,
            connecting: false,
            begun: false,
            request: Request::GET,
            is_ours: false,
            effect: None,
            hint: None,
            forbidden: false,
        }
    }

    /// For a request that one of our clients sent. Report its [`response`](Self::response), or
    /// the links of its error.
    pub const fn sending(request: Request) -> Self {
        Self { request, is_ours: true, ..Self::new() }
    }

    /// Begins the next link.
    #[inline]
    pub fn link(&mut self, class: Class) {
        self.settled = self.is_settled();
        if !self.settled {
            self.outer = self.meaning();
            // A `TryAgain` that was caught, and turned into another error, asks for nothing.
            let class = if self.begun && class == Class::Pending { Class::Unknown } else { class };
            self.link = Link { class, ..Link::default() };
            self.connecting |= matches!(class, Class::Connecting | Class::NotSent);
        }
        self.begun = true;
        self.doubt(class);
    }

    /// Notes that it failed while connecting, which a link's traceback may show and its class not.
    pub fn connecting(&mut self) {
        self.connecting = true;
    }

    /// Whether further links can add nothing but a request or an operation.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.link.meaning().is_final()
    }

    /// A code in words. Of a link's codes, the first that is known counts.
    pub fn code(&mut self, vendor: Vendor, code: impl AsRef<[u8]>) {
        self.coded(vendor.text(code.as_ref().trim_ascii()));
    }

    /// A code that is a number.
    pub fn number(&mut self, vendor: Vendor, code: u32) {
        self.coded(vendor.number(code));
    }

    /// Like an operation, a write in doubt counts on whichever link it is shown.
    fn doubt(&mut self, class: Class) {
        if class == Class::InDoubt {
            self.effect = Some(true);
        }
    }

    fn coded(&mut self, class: Class) {
        self.doubt(class);
        if !self.settled {
            self.link.code = self.link.code.or(class);
        }
    }

    /// An HTTP status, with its headers. `header` and `wall_clock` are as for [`hint`]. A number
    /// that is no status of a redirect or an error is passed over.
    pub fn response<V: AsRef<[u8]>>(
        &mut self,
        status: u16,
        mut header: impl FnMut(&'static str) -> Option<V>,
        statuses: &Statuses,
        wall_clock: Duration,
    ) {
        if !self.settled && status >= 300 && (status < 600 || self.is_ours) {
            let hint = hint(&mut header, wall_clock);
            self.hint = longer(self.hint, hint);
            self.link.answered(status, header, statuses, hint.is_some());
        }
    }

    /// The least that the error asks to wait.
    pub fn hint(&mut self, wait: Duration) {
        self.hint = longer(self.hint, Some(wait));
    }

    /// The value of gRPC's trailer `grpc-retry-pushback-ms`. Anything but a number of milliseconds
    /// forbids a retry (gRFC A6).
    pub fn pushback(&mut self, value: impl AsRef<[u8]>) {
        let wait = wait_in_millis(value.as_ref());
        self.hint = longer(self.hint, wait);
        self.forbidden |= wait.is_none();
    }

    /// An HTTP request that the error shows. Report each, if it shows several hops.
    pub fn request(&mut self, request: Request) {
        if !self.is_ours {
            self.request = self.request.and(request);
        }
    }

    /// The operation that failed. It says more than the method of the request that carried it.
    pub fn operation(&mut self, operation: Operation, text: impl AsRef<[u8]>) {
        self.effect = self.effect.max(Some(operation.has_effect(text.as_ref())));
    }

    /// The verdict on attempt number `attempt`, counting from 1. `idempotent` is the user's word
    /// that whatever it did is safe to repeat.
    #[inline]
    pub fn verdict(&self, attempt: u32, idempotent: bool) -> Failure {
        let Self { request, link, .. } = *self;
        // The server is still at work on an earlier attempt with this key.
        let overtook = link.status == CONFLICT && request.keyed && attempt > 1 && !link.forbidden;
        let meaning = match self.meaning() {
            _ if self.forbidden => Class::Permanent,
            Class::Permanent if overtook => Class::RolledBack,
            meaning => meaning,
        };
        let kind = match meaning {
            Class::Unknown => Kind::Unknown,
            Class::Permanent | Class::Bug => Kind::Permanent,
            Class::ControlFlow => Kind::ControlFlow,
            Class::Pending => Kind::Pending,
            _ => Kind::Transient,
        };
        let throttled = kind == Kind::Transient
            && (meaning == Class::Throttled || link.status == TOO_MANY_REQUESTS);
        Failure {
            obstacle: self.obstacle(meaning, idempotent),
            hint: self.hint,
            throttled,
            blameless: throttled || meaning == Class::RolledBack,
            timed_out: meaning == Class::TimedOut,
            ..Failure::new(kind)
        }
    }

    #[inline]
    fn meaning(&self) -> Class {
        match self.link.meaning().or(self.outer) {
            Class::Network | Class::Proxy if self.connecting => Class::Connecting,
            Class::Interrupted | Class::TimedOut if self.connecting => Class::NotSent,
            meaning => meaning,
        }
    }

    #[inline]
    fn obstacle(&self, meaning: Class, idempotent: bool) -> Option<Reason> {
        let has_effect = self.effect.unwrap_or(self.request.has_effect);
        let request = Request { has_effect, ..self.request };
        let last_hop_unapplied = matches!(
            meaning,
            Class::Connecting | Class::NotSent | Class::Throttled | Class::RolledBack
        );
        let is_asked_for = meaning == Class::Pending && !self.is_ours;
        let is_harmless = idempotent || request.is_idempotent() || is_asked_for;
        if !(is_harmless || last_hop_unapplied && !request.redirected) {
            Some(Reason::NotIdempotent)
        } else if !request.replayable {
            Some(Reason::BodyNotReplayable)
        } else {
            // The SDK is counting attempts itself, and ours would multiply them.
            request.sdk_retry.then_some(Reason::Attempts)
        }
    }
}
