use core::fmt;

/// Why a call gave up.
///
/// ```
/// assert_eq!(relance::Reason::RetryAfterTooLong.to_string(), "retry_after_too_long");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Every attempt was used.
    Attempts,
    /// The deadline passed, or the next wait would pass it.
    Deadline,
    /// Trying again would not help.
    Permanent,
    /// The request may have been applied, and repeating it is not known to be safe.
    NotIdempotent,
    /// The request's body cannot be sent a second time.
    BodyNotReplayable,
    /// The server asked for a longer wait than `max_retry_after`.
    RetryAfterTooLong,
    /// The retry budget stayed dry for longer than this call could wait.
    Budget,
    /// The circuit breaker refused the attempt.
    CircuitOpen,
    /// The bulkhead had no free slot.
    BulkheadFull,
    /// The rate limit had no turn for the attempt in time.
    RateLimited,
}

impl Reason {
    /// Every reason, each at the index `reason as usize`.
    pub const ALL: [Self; 10] = [
        Self::Attempts,
        Self::Deadline,
        Self::Permanent,
        Self::NotIdempotent,
        Self::BodyNotReplayable,
        Self::RetryAfterTooLong,
        Self::Budget,
        Self::CircuitOpen,
        Self::BulkheadFull,
        Self::RateLimited,
    ];

    /// The word that Rust, Python and JavaScript all use.
    ///
    /// ```
    /// assert_eq!(relance::Reason::CircuitOpen.as_str(), "circuit_open");
    /// ```
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Attempts => "attempts",
            Self::Deadline => "deadline",
            Self::Permanent => "permanent",
            Self::NotIdempotent => "not_idempotent",
            Self::BodyNotReplayable => "body_not_replayable",
            Self::RetryAfterTooLong => "retry_after_too_long",
            Self::Budget => "budget",
            Self::CircuitOpen => "circuit_open",
            Self::BulkheadFull => "bulkhead_full",
            Self::RateLimited => "rate_limited",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
