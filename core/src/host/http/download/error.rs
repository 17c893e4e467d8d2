use core::error::Error;
use core::fmt;
use std::io;

use http::StatusCode;

use crate::http::download::Problem;

/// Why a download or a resumed body failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum DownloadError {
    /// The last attempt's own error.
    Request(reqwest_middleware::Error),
    /// The last reply held no file.
    Status(StatusCode),
    /// The replies did not add up to the right file.
    Refused(Problem),
    /// The file could not be written, or an argument is invalid.
    Io(io::Error),
}

impl DownloadError {
    /// What was wrong with the replies, if the fault was in them.
    pub fn problem(&self) -> Option<Problem> {
        match self {
            Self::Status(_) => Some(Problem::Status),
            Self::Refused(problem) => Some(*problem),
            Self::Request(_) | Self::Io(_) => None,
        }
    }

    pub(super) fn invalid(message: impl Into<std::string::String>) -> Self {
        Self::Io(io::Error::new(io::ErrorKind::InvalidInput, message.into()))
    }
}

impl fmt::Display for DownloadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(_) => f.write_str("the download's request failed"),
            Self::Status(status) => write!(f, "{}: status {status}", Problem::Status.message()),
            Self::Refused(problem) => f.write_str(problem.message()),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl Error for DownloadError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Request(reqwest_middleware::Error::Reqwest(error)) => Some(error),
            Self::Request(reqwest_middleware::Error::Middleware(error)) => Some(&**error),
            Self::Io(error) => error.source(),
            Self::Status(_) | Self::Refused(_) => None,
        }
    }
}

impl From<io::Error> for DownloadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
