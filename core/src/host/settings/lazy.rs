use core::ops::Deref;
use std::sync::OnceLock;

use super::{Policy, PolicyBuilder};

/// A [`Policy`] for a `static`. Its first use builds it, and panics if a setting is wrong.
///
/// ```
/// static PATIENT: relance::LazyPolicy = relance::LazyPolicy::new(|policy| policy.attempts(10));
///
/// let gave_up = PATIENT.retry(|| Err::<(), _>("down")).sleep(|_| ()).call().unwrap_err();
/// assert_eq!(gave_up.attempts(), 10);
/// ```
#[derive(Debug)]
pub struct LazyPolicy {
    describe: fn(PolicyBuilder) -> PolicyBuilder,
    built: OnceLock<Policy>,
}

impl LazyPolicy {
    /// The policy that `describe` makes of the defaults.
    pub const fn new(describe: fn(PolicyBuilder) -> PolicyBuilder) -> Self {
        Self { describe, built: OnceLock::new() }
    }
}

impl Deref for LazyPolicy {
    type Target = Policy;

    #[inline]
    fn deref(&self) -> &Policy {
        let build = || (self.describe)(Policy::builder()).build();
        self.built.get_or_init(|| build().unwrap_or_else(|error| panic!("{error}")))
    }
}
