//! The circuit breaker.

use core::time::Duration;

use rand::SeedableRng;

use super::window::Window;
use crate::errors::Outcome;
use crate::settings::{BreakerSettings, Random, SettingError, draw};
use crate::time::{Nanos, nanos, power, scale};

/// The open time is drawn from between this share of its full length and all of it.
const SHORTEST_OPENING: f64 = 0.8;

/// The state of a breaker, as users see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Circuit {
    /// Every attempt is admitted.
    Closed,
    /// Every attempt is refused, for a time.
    Open,
    /// Only the probes are admitted.
    HalfOpen,
    /// Every attempt is refused until a reset.
    ForcedOpen,
}

impl Circuit {
    /// The word that Rust, Python and JavaScript all use.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half_open",
            Self::ForcedOpen => "forced_open",
        }
    }

    /// The one that admits less. A breaker with a state for each origin shows the worst.
    #[must_use]
    pub const fn worse(self, other: Self) -> Self {
        match (self, other) {
            (Self::Closed, _) | (_, Self::ForcedOpen) | (Self::HalfOpen, Self::Open) => other,
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pass {
    generation: u32,
    issued: Nanos,
}

pub(crate) struct Standing {
    pub(crate) settings: BreakerSettings,
    pub(crate) generation: u32,
    pub(crate) openings: u32,
    pub(crate) until: Nanos,
    pub(crate) last_used: Nanos,
    pub(crate) is_probing: bool,
}

/// A circuit breaker, as plain data.
///
/// ```
/// use relance::machine::{BreakerSettings, BreakerState, Circuit};
///
/// let mut breaker = BreakerState::new(BreakerSettings::DEFAULT, 1)?;
/// breaker.force_open();
/// assert_eq!(breaker.circuit_at(Default::default()), Circuit::ForcedOpen);
/// breaker.reset();
/// assert_eq!(breaker.circuit(), Circuit::Closed);
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BreakerState {
    settings: BreakerSettings,
    seed: u64,
    circuit: Circuit,
    /// Changes with `circuit`, so that a result from before the change is ignored.
    generation: u32,
    window: Window,
    consecutive_failures: u32,
    openings: u32,
    /// When the open time ends, or when the probes in flight expire.
    until: Nanos,
    probes_admitted: u32,
    probes_passed: u32,
    probe_expiries: u32,
    last_used: Nanos,
}

impl BreakerState {
    /// A closed breaker. `seed` spreads its open times. See [`BreakerState`].
    pub fn new(settings: BreakerSettings, seed: u64) -> Result<Self, SettingError> {
        settings.check()?;
        Ok(Self::closed(settings, seed))
    }

    fn closed(settings: BreakerSettings, seed: u64) -> Self {
        Self {
            settings,
            seed,
            circuit: Circuit::Closed,
            generation: 0,
            window: Window::default(),
            consecutive_failures: 0,
            openings: 0,
            until: 0,
            probes_admitted: 0,
            probes_passed: 0,
            probe_expiries: 0,
            last_used: 0,
        }
    }

    /// A state for one more origin: closed, unless this one is forced open.
    #[must_use]
    pub fn sibling(&self) -> Self {
        let is_forced = self.circuit == Circuit::ForcedOpen;
        let circuit = if is_forced { self.circuit } else { Circuit::Closed };
        Self { circuit, ..Self::closed(self.settings, self.seed) }
    }

    /// Whether an origin's state has gone unused for so long that it can be forgotten.
    pub fn is_at_rest(&self, now: Duration) -> bool {
        let has_failed = self.circuit != Circuit::Closed || self.consecutive_failures > 0;
        let memory = if has_failed { self.settings.max_open_for() } else { 0 };
        nanos(now) >= self.last_used.max(self.until) + self.settings.window + memory
    }

    #[cfg(feature = "std")]
    pub(super) fn last_used(&self) -> Duration {
        crate::time::duration(self.last_used)
    }

    /// The state after its last change. A host compares it around an update to report changes.
    pub const fn circuit(&self) -> Circuit {
        self.circuit
    }

    /// The state that an attempt would meet at `now`.
    pub fn circuit_at(&self, now: Duration) -> Circuit {
        match self.circuit {
            Circuit::Open if nanos(now) >= self.until => Circuit::HalfOpen,
            circuit => circuit,
        }
    }

    /// Refuses every attempt until [`reset`](Self::reset).
    pub fn force_open(&mut self) {
        self.turn(Circuit::ForcedOpen);
    }

    /// Closes it and forgets every failure.
    pub fn reset(&mut self) {
        self.turn(Circuit::Closed);
        self.window = Window::default();
        self.consecutive_failures = 0;
        self.openings = 0;
        self.probe_expiries = 0;
    }

    /// What its fleet's member reads.
    pub(crate) fn standing(&self) -> Standing {
        let is_probing =
            self.circuit == Circuit::HalfOpen && self.probes_admitted > self.probes_passed;
        let Self { settings, generation, openings, until, last_used, .. } = *self;
        Standing { settings, generation, openings, until, last_used, is_probing }
    }

    /// Opens it on its fleet's word.
    pub(crate) fn hold_open(&mut self, until: Nanos, openings: u32) {
        (self.until, self.openings) = (until, openings);
        self.turn(Circuit::Open);
    }

    fn turn(&mut self, circuit: Circuit) {
        self.circuit = circuit;
        self.generation = self.generation.wrapping_add(1);
    }

    /// For how long it is certain to refuse.
    pub(crate) fn shut_for(&self, now: Nanos) -> Nanos {
        match self.circuit {
            Circuit::Open => self.until.saturating_sub(now),
            Circuit::ForcedOpen => Nanos::MAX,
            Circuit::Closed | Circuit::HalfOpen => 0,
        }
    }

    /// A refusal carries the open time left.
    pub(super) fn enter(&mut self, now: Nanos) -> Result<Pass, Option<Nanos>> {
        self.last_used = now;
        match self.circuit {
            Circuit::Closed => {}
            Circuit::ForcedOpen => return Err(None),
            Circuit::Open if now < self.until => return Err(Some(self.until - now)),
            Circuit::Open | Circuit::HalfOpen => self.admit_probe(now)?,
        }
        Ok(Pass { generation: self.generation, issued: now })
    }

    fn admit_probe(&mut self, now: Nanos) -> Result<(), Option<Nanos>> {
        if self.circuit == Circuit::Open {
            self.turn(Circuit::HalfOpen);
            (self.probes_admitted, self.probes_passed) = (0, 0);
        } else if self.probes_admitted == self.settings.probes {
            if now < self.until {
                return Err(Some(0));
            }
            self.turn(Circuit::HalfOpen);
            self.probes_admitted = self.probes_passed;
            self.probe_expiries = self.probe_expiries.saturating_add(1);
        }
        self.probes_admitted += 1;
        // The timeout doubles, or a healthy dependency that is slower than it could never close it.
        self.until = now + scale(self.settings.probe_timeout, power(2.0, self.probe_expiries));
        Ok(())
    }

    pub(super) fn record(&mut self, pass: Pass, outcome: Outcome, now: Nanos) {
        self.last_used = now;
        if pass.generation != self.generation {
            return;
        }
        let took = now.saturating_sub(pass.issued);
        let failed = match outcome {
            Outcome::Success => Some(self.settings.slow_call.is_some_and(|slow| took > slow)),
            Outcome::Failure => Some(true),
            Outcome::Neutral | Outcome::Cancelled => None,
        };
        match (self.circuit, failed) {
            (Circuit::Closed, Some(failed)) => self.count(failed, now),
            (Circuit::HalfOpen, Some(true)) => self.open(now),
            (Circuit::HalfOpen, Some(false)) => {
                self.probes_passed += 1;
                if self.probes_passed == self.settings.probes {
                    self.reset();
                }
            }
            (Circuit::HalfOpen, None) => self.probes_admitted -= 1,
            _ => {}
        }
    }

    fn count(&mut self, failed: bool, now: Nanos) {
        let settings = &self.settings;
        self.window.record(failed, settings.window, now);
        if !failed {
            // A success never opens it: the dependency has just shown that it works.
            self.consecutive_failures = 0;
            return;
        }
        self.consecutive_failures = self.consecutive_failures.saturating_add(1);
        let in_a_row = |limit| self.consecutive_failures >= limit;
        let often = |rate| self.window.reaches(rate, settings.min_calls);
        if settings.consecutive_failures.is_some_and(in_a_row)
            || settings.failure_rate().is_some_and(often)
        {
            self.open(now);
        }
    }

    fn open(&mut self, now: Nanos) {
        let grown = scale(self.settings.open_for(), power(2.0, self.openings));
        let longest = grown.min(self.settings.max_open_for());
        // Mixing in the time keeps forked copies of one breaker apart.
        let mut random = Random::seed_from_u64(self.seed ^ now);
        self.until = now + draw(&mut random, scale(longest, SHORTEST_OPENING), longest);
        self.openings = self.openings.saturating_add(1);
        self.turn(Circuit::Open);
    }
}
