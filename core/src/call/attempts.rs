//! The one decision function, and the state of the call that it decides for.

use core::time::Duration;

use rand::SeedableRng;

use crate::Reason;
use crate::errors::Failure;
use crate::guards::budget::{Answer, Charge};
use crate::guards::{Guards, Permit};
use crate::settings::{Random, Settings, draw};
use crate::time::{LONGEST, Nanos, SECOND, duration, nanos};

/// A server that asks for this long is pacing its clients itself, so the budget need not.
const SELF_PACING_HINT: Nanos = 10 * SECOND;
/// Patience adds up this many delays, and takes the rest to equal the last.
const SUMMED_DELAYS: u32 = 64;

/// What to do after a failed attempt.
///
/// ```
/// use relance::machine::{Attempts, Decision, Failure, Kind, Settings};
///
/// let now = core::time::Duration::ZERO;
/// let failure = Failure::new(Kind::Transient);
/// let decision = Attempts::new(now, 1).decide(&Settings::DEFAULT, &mut (), failure, now);
/// assert!(matches!(decision, Decision::Wait(_)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Decision {
    /// Sleep this long, then call [`Attempts::admit`].
    Wait(Duration),
    /// Hand the failure to the caller.
    GiveUp(Reason),
}

/// What to do after a sleep. The [module's example](super) handles each.
#[derive(Debug)]
#[must_use]
pub enum Admission {
    /// Make the attempt, within [`Attempts::timeout`], and settle the permit.
    Send(Permit),
    /// The budget is dry: sleep this long, then ask again. It uses no attempt.
    Wait(Duration),
    /// Hand the last failure to the caller.
    GiveUp(Reason),
}

/// The state of one call, made at its first failure. See the [module's example](super).
#[derive(Clone, Debug)]
pub struct Attempts {
    random: Random,
    started: Nanos,
    waited: Nanos,
    last_delay: Nanos,
    hinted: Nanos,
    hint: Option<Nanos>,
    made: u32,
    was_throttled: bool,
    paced_by_server: bool,
    began_dry_spell: bool,
}

impl Attempts {
    /// `started` is when the first attempt began. It matters only with a deadline.
    /// `seed` is [`Settings::seed`], or else fresh for each call.
    ///
    /// ```
    /// assert_eq!(relance::machine::Attempts::new(Default::default(), 7).made(), 1);
    /// ```
    pub fn new(started: Duration, seed: u64) -> Self {
        Self {
            random: Random::seed_from_u64(seed),
            started: nanos(started),
            waited: 0,
            last_delay: 0,
            hinted: 0,
            hint: None,
            made: 1,
            was_throttled: false,
            paced_by_server: false,
            began_dry_spell: false,
        }
    }

    /// Decides what follows a failed attempt, once its permit is settled. See [`Decision`].
    pub fn decide(
        &mut self,
        settings: &Settings,
        guards: &mut impl Guards,
        failure: Failure,
        now: Duration,
    ) -> Decision {
        let shut_for = guards.breaker(|breaker| breaker.shut_for(nanos(now)));
        match self.next_wait(settings, failure, shut_for.unwrap_or(0), nanos(now)) {
            Ok(wait) => Decision::Wait(self.sleep(wait)),
            Err(reason) => Decision::GiveUp(reason),
        }
    }

    fn next_wait(
        &mut self,
        settings: &Settings,
        failure: Failure,
        shut_for: Nanos,
        now: Nanos,
    ) -> Result<Nanos, Reason> {
        self.hint = failure.hint.map(nanos);
        let hint = self.hint.unwrap_or(0);
        if let Some(reason) = failure.stop_reason() {
            return Err(reason);
        }
        self.check_deadline(settings, now)?;
        if settings.attempts().is_some_and(|limit| self.made >= limit) {
            return Err(Reason::Attempts);
        }
        if hint > settings.max_retry_after {
            return Err(Reason::RetryAfterTooLong);
        }

        let custom = failure.backoff.map(nanos);
        self.last_delay =
            settings.jittered_delay(self.made, custom, self.last_delay, &mut self.random);
        // Jitter goes on top of the hint, or all who were told "1 s" would return together.
        let wait = (hint + self.last_delay).min(LONGEST);
        self.check_deadline(settings, now + wait)?;
        if shut_for > wait {
            return Err(Reason::CircuitOpen);
        }

        self.hinted = self.hinted.saturating_add(hint);
        self.was_throttled |= failure.throttled;
        self.paced_by_server = failure.throttled && hint >= SELF_PACING_HINT;
        Ok(wait)
    }

    /// Asks, after a sleep and just before a retry, whether to make it. The order is fixed:
    /// deadline, budget, breaker, bulkhead. See the [module's example](super).
    pub fn admit(
        &mut self,
        settings: &Settings,
        guards: &mut impl Guards,
        now: Duration,
    ) -> Admission {
        self.began_dry_spell = false;
        if let Err(reason) = self.check_deadline(settings, nanos(now)) {
            return Admission::GiveUp(reason);
        }
        let answer = if self.paced_by_server {
            None
        } else {
            guards.budget(now, |budget| budget.ask(nanos(now)))
        };
        let charge = match answer {
            None => Charge::Retry,
            Some(Answer::Send(charge)) => charge,
            Some(Answer::Probe { begins_spell }) => {
                self.began_dry_spell = begins_spell;
                Charge::Retry
            }
            Some(Answer::Dry { window }) => return self.wait_out(settings, window, nanos(now)),
        };
        match Permit::acquire(guards, charge, || now) {
            Ok(permit) => {
                self.made = self.made.saturating_add(1);
                Admission::Send(permit)
            }
            Err(refusal) => Admission::GiveUp(refusal.reason),
        }
    }

    fn wait_out(&mut self, settings: &Settings, window: Nanos, now: Nanos) -> Admission {
        let wait = draw(&mut self.random, 0, window);
        if wait > self.patience(settings) || self.check_deadline(settings, now + wait).is_err() {
            return Admission::GiveUp(Reason::Budget);
        }
        Admission::Wait(self.sleep(wait))
    }

    /// How much longer the policy would have let this call sleep anyway.
    fn patience(&self, settings: &Settings) -> Nanos {
        let Some(attempts) = settings.attempts() else { return Nanos::MAX };
        let summed = (attempts - 1).min(SUMMED_DELAYS);
        let first: Nanos = (1..=summed).map(|retry| settings.plain_delay(retry)).sum();
        let rest = f64::from(attempts - 1 - summed) * settings.plain_delay(SUMMED_DELAYS) as f64;
        let throttling = if self.was_throttled { settings.max_retry_after } else { 0 };
        (first + throttling)
            .saturating_add(rest as Nanos)
            .saturating_add(self.hinted)
            .saturating_sub(self.waited)
    }

    fn check_deadline(&self, settings: &Settings, at: Nanos) -> Result<(), Reason> {
        match settings.deadline {
            Some(deadline) if at >= self.started + deadline => Err(Reason::Deadline),
            _ => Ok(()),
        }
    }

    fn sleep(&mut self, wait: Nanos) -> Duration {
        self.waited = self.waited.saturating_add(wait);
        duration(wait)
    }

    /// How long the attempt that was just admitted may run.
    ///
    /// ```
    /// # use relance::machine::{Attempts, Settings};
    /// let now = core::time::Duration::ZERO;
    /// assert_eq!(Attempts::new(now, 7).timeout(&Settings::DEFAULT, now), None);
    /// ```
    pub fn timeout(&self, settings: &Settings, now: Duration) -> Option<Duration> {
        settings.timeout(self.made, duration(nanos(now).saturating_sub(self.started)))
    }

    /// The attempts made so far, counting the one in flight. See [`Attempts::new`].
    pub const fn made(&self) -> u32 {
        self.made
    }

    /// The sum of the waits handed out so far.
    ///
    /// ```
    /// assert!(relance::machine::Attempts::new(Default::default(), 7).waited().is_zero());
    /// ```
    pub fn waited(&self) -> Duration {
        duration(self.waited)
    }

    /// The hint of the last failure.
    ///
    /// ```
    /// assert_eq!(relance::machine::Attempts::new(Default::default(), 7).retry_after(), None);
    /// ```
    pub fn retry_after(&self) -> Option<Duration> {
        self.hint.map(duration)
    }

    /// Whether the last [`admit`](Self::admit) began a dry spell of the budget. That is true for
    /// one call per spell, which reports it.
    ///
    /// ```
    /// assert!(!relance::machine::Attempts::new(Default::default(), 7).began_dry_spell());
    /// ```
    pub const fn began_dry_spell(&self) -> bool {
        self.began_dry_spell
    }
}
