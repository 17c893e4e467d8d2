//! reqwest's errors, which show neither the request's method nor the response's headers.

use reqwest::Error;

use super::reader::{Cause, Reader};
use crate::machine::Class;

/// The middleware's error is transparent: its source skips reqwest's.
pub(super) fn find(cause: Cause<'_>) -> Option<&Error> {
    match cause.downcast_ref() {
        Some(reqwest_middleware::Error::Reqwest(error)) => Some(error),
        _ => cause.downcast_ref(),
    }
}

impl Reader<'_> {
    pub(super) fn read_reqwest(&mut self, error: &Error) {
        self.link(match error {
            _ if error.is_builder() || error.is_redirect() => Class::Permanent,
            _ if error.is_connect() => Class::Connecting,
            _ if error.is_timeout() => Class::TimedOut,
            _ if error.is_request() => Class::Interrupted,
            _ => Class::Unknown,
        });
        if let Some(status) = error.status() {
            self.status(status.into());
        }
    }
}
