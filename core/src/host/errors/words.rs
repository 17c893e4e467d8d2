//! Errors whose type is private, hidden by a wrapper, or from a crate that we do not depend on.

use core::fmt::{self, Write};
use std::io;
use std::string::ToString;

use super::reader::{Cause, Reader};
use crate::machine::Class;

/// How the message starts.
const MESSAGES: &[(&str, Class)] = &[
    // The standard library.
    ("failed to lookup address information", Class::NotSent),
    // hyper-util, hyper-rustls and hyper.
    ("client error (Connect)", Class::Connecting),
    ("client error (User", Class::Permanent),
    ("client error (", Class::Network),
    ("invalid URL, ", Class::Permanent),
    ("unsupported scheme ", Class::Permanent),
    ("connection closed before message completed", Class::Interrupted),
    // The time limits of tokio and of tower.
    ("deadline has elapsed", Class::TimedOut),
    ("request timed out", Class::TimedOut),
];

const PROXY_REFUSAL: &str = "tunnel error: proxy authorization required";
const PROXY_AUTHENTICATION_REQUIRED: u16 = 407;

impl Reader<'_> {
    pub(super) fn read_words(&mut self, cause: Cause<'_>) {
        // The platforms' own TLS libraries have no type in common, only this word.
        if self.is_connecting && cause.to_string().to_ascii_lowercase().contains("certificate") {
            return self.link(Class::Permanent);
        }
        let start = Start::of(cause);
        let message = start.as_str();
        if let Some(error) = os_error(message) {
            return self.read_io(&error);
        }
        #[cfg(feature = "sqlx")]
        if message.starts_with(super::sqlx::CONNECTION_FAILED) {
            return self.read_lost_connection();
        }
        if message == PROXY_REFUSAL {
            self.link(Class::Proxy);
            return self.status(PROXY_AUTHENTICATION_REQUIRED);
        }
        let known = MESSAGES.iter().find(|(start, _)| message.starts_with(start));
        self.link(known.map_or(Class::Unknown, |&(_, class)| class));
    }
}

/// As much of a message as fits, so that judging allocates nothing.
struct Start {
    bytes: [u8; 128],
    length: usize,
}

impl Start {
    fn of(cause: Cause<'_>) -> Self {
        let mut start = Self { bytes: [0; 128], length: 0 };
        // What was written before a `Display` failed is still its start.
        let _ = write!(start, "{cause}");
        start
    }

    fn as_str(&self) -> &str {
        self.bytes[..self.length].utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

impl Write for Start {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = &mut self.bytes[self.length..];
        let length = text.len().min(room.len());
        room[..length].copy_from_slice(&text.as_bytes()[..length]);
        self.length += length;
        Ok(())
    }
}

/// The operating system's error, if these are its very words. `#[error(transparent)]` hides its
/// type, and skips it in the chain of sources.
fn os_error(message: &str) -> Option<io::Error> {
    let (_, number) = message.strip_suffix(')')?.rsplit_once("(os error ")?;
    Some(io::Error::from_raw_os_error(number.parse().ok()?)).filter(|it| it.to_string() == message)
}
