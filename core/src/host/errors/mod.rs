//! Reads the facts off the errors of the standard library and of other crates.

#[cfg(feature = "std")]
mod io;
#[cfg(feature = "std")]
mod reader;
#[cfg(feature = "reqwest")]
mod reqwest;
#[cfg(feature = "sqlx")]
mod sqlx;
#[cfg(feature = "tonic")]
mod tonic;
#[cfg(feature = "std")]
mod words;

use core::error::Error;

use crate::machine::{Facts, Failure, Kind};

/// Sees a value as an [`Error`], if it can.
pub type View<E> = fn(&E) -> Option<&(dyn Error + 'static)>;

/// The view of a type with no bounds. Rust cannot ask whether it is an [`Error`], only whether it
/// is one of a list.
#[cfg_attr(not(feature = "std"), expect(unused_variables))]
pub(crate) fn well_known<E: 'static>(error: &E) -> Option<&(dyn Error + 'static)> {
    #[cfg(feature = "std")]
    {
        use std::boxed::Box;

        let error: &dyn core::any::Any = error;
        if let Some(error) = error.downcast_ref::<std::io::Error>() {
            return Some(error);
        }
        if let Some(error) = error.downcast_ref::<Box<dyn Error + Send + Sync>>() {
            return Some(&**error);
        }
        if let Some(error) = error.downcast_ref::<Box<dyn Error>>() {
            return Some(&**error);
        }
        #[cfg(feature = "anyhow")]
        if let Some(error) = error.downcast_ref::<anyhow::Error>() {
            return Some(&**error);
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<::reqwest::Error>() {
            return Some(error);
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<reqwest_middleware::Error>() {
            return Some(error);
        }
        #[cfg(feature = "sqlx")]
        if let Some(error) = error.downcast_ref::<::sqlx::Error>() {
            return Some(error);
        }
        #[cfg(feature = "tonic")]
        if let Some(error) = error.downcast_ref::<::tonic::Status>() {
            return Some(error);
        }
    }
    None
}

/// Reports `error` and each of its causes.
#[cfg_attr(not(feature = "std"), expect(unused_variables))]
pub(crate) fn report(error: &(dyn Error + 'static), facts: &mut Facts) {
    #[cfg(feature = "std")]
    reader::read(error, facts);
}

/// The failure that an operation's error amounts to.
pub(crate) fn failure(error: Option<&(dyn Error + 'static)>) -> Failure {
    error.map_or(Failure::new(Kind::Unknown), |error| {
        let mut facts = Facts::new();
        report(error, &mut facts);
        facts.verdict(1, false)
    })
}

#[cfg(feature = "_http")]
pub(crate) mod chain {
    use core::error::Error;
    use std::io::{self, ErrorKind::*};

    use crate::http::Fault;

    type Cause<'a> = &'a (dyn Error + 'static);

    /// An error can name itself as its source.
    const DEEPEST_CAUSE: usize = 32;

    pub(crate) fn causes(error: Cause<'_>) -> impl Iterator<Item = Cause<'_>> {
        // `io::Error::source` skips the error that it wraps.
        core::iter::successors(Some(error), |&cause| match cause.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|wrapped| wrapped as Cause<'_>),
            None => cause.source(),
        })
        .take(DEEPEST_CAUSE)
    }

    /// The verdict of the outermost cause that has one.
    pub(crate) fn fault(error: Cause<'_>) -> Fault {
        let verdict = |cause| {
            #[cfg(feature = "reqwest")]
            if let Some(error) = reqwest(cause) {
                return reqwest_fault(error);
            }
            io_fault(cause)
        };
        causes(error).find_map(verdict).unwrap_or(Fault::Unknown)
    }

    fn io_fault(cause: Cause<'_>) -> Option<Fault> {
        match cause.downcast_ref::<io::Error>()?.kind() {
            ConnectionRefused => Some(Fault::NotSent),
            ConnectionReset | ConnectionAborted | NotConnected | BrokenPipe | UnexpectedEof
            | TimedOut | Interrupted | WouldBlock | ResourceBusy | HostUnreachable
            | NetworkUnreachable | NetworkDown | AddrNotAvailable => Some(Fault::Interrupted),
            // rustls reports a bad certificate as invalid data.
            NotFound | PermissionDenied | AlreadyExists | InvalidInput | InvalidData
            | Unsupported | IsADirectory | NotADirectory | ReadOnlyFilesystem => {
                Some(Fault::Permanent)
            }
            _ => None,
        }
    }

    /// The middleware's error is transparent: its source skips reqwest's.
    #[cfg(feature = "reqwest")]
    pub(crate) fn reqwest(cause: Cause<'_>) -> Option<&reqwest::Error> {
        match cause.downcast_ref() {
            Some(reqwest_middleware::Error::Reqwest(error)) => Some(error),
            _ => cause.downcast_ref(),
        }
    }

    #[cfg(feature = "reqwest")]
    fn reqwest_fault(error: &reqwest::Error) -> Option<Fault> {
        use std::string::ToString;

        // The platforms' own TLS libraries have no type in common, only this word.
        let is_bad_handshake = |cause: Cause<'_>| {
            cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == InvalidData)
                || cause.to_string().to_ascii_lowercase().contains("certificate")
        };
        if error.is_builder() || error.is_redirect() {
            Some(Fault::Permanent)
        } else if error.is_connect() {
            // The outermost message holds the URL.
            let is_permanent = causes(error).skip(1).any(is_bad_handshake);
            Some(if is_permanent { Fault::Permanent } else { Fault::NotSent })
        } else {
            (error.is_timeout() || error.is_request()).then_some(Fault::Interrupted)
        }
    }
}
