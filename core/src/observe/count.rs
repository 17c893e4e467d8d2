use crate::errors::Reason;

/// One of a policy's statistics. A host keeps an array of [`Count::LEN`] counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// The calls that began.
    Calls,
    /// The attempts that followed a failure.
    Retries,
    /// The hedges that were sent.
    Hedges,
    /// The hedges that succeeded before the attempt that they copied.
    HedgesWon,
    /// The hedges that were due, and were not sent.
    HedgesHeld,
    /// The nanoseconds that calls spent waiting for a turn or a slot.
    Queued,
    /// The calls that gave up for this reason.
    GiveUps(Reason),
}

impl Count {
    const FIRST_GIVE_UP: usize = 6;
    /// How many counters there are.
    pub const LEN: usize = Self::FIRST_GIVE_UP + Reason::ALL.len();

    /// Its place in the host's array.
    #[inline]
    pub const fn index(self) -> usize {
        match self {
            Self::Calls => 0,
            Self::Retries => 1,
            Self::Hedges => 2,
            Self::HedgesWon => 3,
            Self::HedgesHeld => 4,
            Self::Queued => 5,
            Self::GiveUps(reason) => Self::FIRST_GIVE_UP + reason as usize,
        }
    }
}
