/// What an error's class says by itself. The tables of codes answer in the same words.
///
/// The first few leave the last word to the error's cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// Nothing.
    #[default]
    Unknown,
    /// The network failed somehow. Unless a code or a cause says more, that is [`Self::Interrupted`].
    Network,
    /// It failed while connecting, so nothing has left. A code or a cause can make that permanent.
    Connecting,
    /// A proxy failed. A status on this link is its answer to `CONNECT`, before anything has left.
    Proxy,
    /// Nothing was applied: refused, DNS, a timeout while connecting, a server that is starting.
    NotSent,
    /// It may have been applied: reset, closed, cut short.
    Interrupted,
    /// No answer came in time, so it may have been applied.
    TimedOut,
    /// A write whose outcome is not known, such as a commit whose answer was lost.
    InDoubt,
    /// The server turned it down for coming too fast, and applied nothing.
    Throttled,
    /// It lost to another transaction or lock, and was undone.
    RolledBack,
    /// It would fail the same way again: a bad certificate or URL, a redirect loop.
    Permanent,
    /// A programming error. Its own code or status can excuse it, but no cause can.
    Bug,
    /// A framework's way to steer its own code, such as Celery's `Retry`.
    ControlFlow,
    /// A web framework's way to answer its own client. Below status 500 that is control flow.
    Reply,
    /// `TryAgain`: the attempt worked, and asks for another.
    Pending,
}

impl Class {
    /// Every class, each at the index `class as usize`.
    pub const ALL: [Self; 15] = [
        Self::Unknown,
        Self::Network,
        Self::Connecting,
        Self::Proxy,
        Self::NotSent,
        Self::Interrupted,
        Self::TimedOut,
        Self::InDoubt,
        Self::Throttled,
        Self::RolledBack,
        Self::Permanent,
        Self::Bug,
        Self::ControlFlow,
        Self::Reply,
        Self::Pending,
    ];

    /// Whether a cause has nothing to add.
    pub(super) const fn is_final(self) -> bool {
        !matches!(self, Self::Unknown | Self::Network | Self::Connecting | Self::Proxy)
    }

    pub(super) fn or(self, other: Self) -> Self {
        if self == Self::Unknown { other } else { self }
    }
}
