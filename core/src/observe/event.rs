use core::time::Duration;

use crate::errors::Reason;
use crate::guards::Circuit;

/// Something that a call reports. [`Call::info`](crate::machine::Call::info) has the figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// An attempt failed, and another follows this delay. `on_retry` hears of it.
    Retry(Duration),
    /// The call failed. `on_give_up` hears of it.
    GiveUp(Reason),
    /// The budget has run dry. One call reports each spell.
    DrySpell,
    /// This call moved the breaker to a new state.
    Breaker(Circuit),
    /// A copy of a slow attempt is about to be sent.
    Hedge,
    /// The copy succeeded first.
    HedgeWon,
    /// A copy was due, and is not sent.
    HedgeHeld,
    /// An attempt is about to be sent, after this long in line for its turn or its slot.
    Queued(Duration),
    /// A call without a `rate_limit` was lost to 429s. The first such call of a spell reports it,
    /// and the log says how to add one.
    Throttled,
}

impl Event {
    /// The word that Rust, Python and JavaScript all use.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Retry(_) => "retry",
            Self::GiveUp(_) => "give_up",
            Self::DrySpell => "dry_spell",
            Self::Breaker(_) => "breaker",
            Self::Hedge => "hedge",
            Self::HedgeWon => "hedge_won",
            Self::HedgeHeld => "hedge_held",
            Self::Queued(_) => "queued",
            Self::Throttled => "throttled",
        }
    }
}

/// How an event is logged. Hooks and telemetry get it at every level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Not at all: the caller would have met the same without us, or the cause was logged once.
    Silent,
    /// As part of normal work, such as polling.
    Debug,
    /// As a sign of trouble.
    Warning,
}

/// How a call has gone so far.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Info {
    /// The attempts made, hedges included: 0 if a guard refused the first.
    pub attempts: u32,
    /// The sum of the delays between them.
    pub waited: Duration,
    /// The last hint, or how long the guard that refused the first attempt stays shut.
    pub retry_after: Option<Duration>,
    /// The time spent in line for turns and slots.
    pub queued: Duration,
    /// How many such calls a second were admitted when it last stood in line, if that is known.
    pub rate: Option<f64>,
}
