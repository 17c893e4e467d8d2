//! Reports to `tracing`. Messages, headers and paths may hold secrets, so none is passed here.

#![cfg_attr(not(feature = "tracing"), expect(dead_code, unused_variables))]

use core::time::Duration;

use super::RetryInfo;
use crate::Policy;

/// What may be logged about a failure.
#[derive(Clone, Copy, Default)]
pub(crate) struct Subject<'a> {
    pub error_type: Option<&'static str>,
    pub status: Option<u16>,
    pub origin: Option<&'a str>,
    /// A poll that is not done is nothing to warn of.
    pub is_pending: bool,
}

macro_rules! report {
    ($level:ident, $policy:ident, $subject:ident, $($fields:tt)*) => {
        #[cfg(feature = "tracing")]
        tracing::$level!(
            target: "relance",
            name = $policy.name(),
            error_type = $subject.error_type,
            status = $subject.status,
            origin = $subject.origin,
            $($fields)*
        );
    };
}

pub(crate) fn retry(policy: &Policy, subject: Subject<'_>, attempt: u32, delay: Duration) {
    let delay_ms = delay.as_secs_f64() * 1000.0;
    if subject.is_pending {
        report!(debug, policy, subject, attempt, delay_ms, "polling again");
    } else {
        report!(warn, policy, subject, attempt, delay_ms, "retrying");
    }
}

pub(crate) fn give_up(policy: &Policy, subject: Subject<'_>, info: RetryInfo) {
    let (attempt, reason) = (info.attempts, info.reason.as_str());
    // A 404 on the first attempt is the caller's business.
    if attempt > 1 || info.reason != crate::Reason::Permanent {
        report!(warn, policy, subject, attempt, reason, "giving up");
    }
}

pub(crate) fn dry_spell(policy: &Policy, subject: Subject<'_>) {
    report!(warn, policy, subject, "the retry budget is dry");
}
