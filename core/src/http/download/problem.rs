//! What can be wrong with a download, besides its connection.

/// Why a reply, or a whole body, was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// The file changed between two parts.
    Changed,
    /// A reply did not hold the range that was needed.
    Range,
    /// A body was longer or shorter than its reply said.
    Length,
    /// A reply's status says that it holds no file.
    Status,
    /// The body's `Content-Encoding` could not be undone.
    Encoding,
    /// The file's SHA-256 is not the one that the caller gave.
    Digest,
}

impl Problem {
    /// The word for it in every language.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Range => "range",
            Self::Length => "length",
            Self::Status => "status",
            Self::Encoding => "encoding",
            Self::Digest => "digest",
        }
    }

    /// What an error says.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Changed => "the file changed during the download",
            Self::Range => "the server did not send the range that was asked for",
            Self::Length => "the body does not have the length that the server stated",
            Self::Status => "the server did not answer with the file",
            Self::Encoding => "the body cannot be decoded",
            Self::Digest => "the file does not have the SHA-256 that was given",
        }
    }
}

/// An attempt's failure. Close the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setback {
    /// What was wrong.
    pub problem: Problem,
    /// Whether another attempt can help.
    pub may_pass: bool,
}

impl Setback {
    /// One that another attempt would not mend.
    pub const fn last(problem: Problem) -> Self {
        Self { problem, may_pass: false }
    }

    pub(super) const fn passing(problem: Problem) -> Self {
        Self { problem, may_pass: true }
    }
}
