//! What the errors of the standard library and of reqwest say about trying again.

use core::error::Error;

use crate::machine::{Failure, Kind};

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
        if let Some(error) = error.downcast_ref::<reqwest::Error>() {
            return Some(error);
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<reqwest_middleware::Error>() {
            return Some(error);
        }
    }
    None
}

/// The failure that an operation's error amounts to.
#[cfg_attr(not(feature = "std"), expect(unused_variables))]
pub(crate) fn failure(error: Option<&(dyn Error + 'static)>) -> Failure {
    #[cfg(feature = "std")]
    if let Some(error) = error {
        // No error here shows its request's method, so the operation is taken to be repeatable.
        let request = crate::http::Request::new("GET", None::<&str>);
        #[cfg(feature = "reqwest")]
        if let Some(status) = chain::causes(error).find_map(|cause| chain::reqwest(cause)?.status())
        {
            let (statuses, no_headers) = (crate::http::Statuses::DEFAULT, |_| None::<&str>);
            let failure =
                request.answered(status.into(), no_headers, &statuses, Default::default());
            return failure.unwrap_or(Failure::new(Kind::Unknown));
        }
        return request.failed(chain::fault(error));
    }
    Failure::new(Kind::Unknown)
}

#[cfg(feature = "std")]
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
