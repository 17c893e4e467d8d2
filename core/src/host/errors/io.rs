//! The standard library's errors.

use std::io::{Error, ErrorKind::*};
use std::string::{String, ToString};

use super::reader::Reader;
use crate::machine::{Class, Vendor};

impl Reader<'_> {
    pub(super) fn read_io(&mut self, error: &Error) {
        let class = match error.kind() {
            ConnectionRefused => Class::NotSent,
            TimedOut => Class::TimedOut,
            ConnectionReset | ConnectionAborted | NotConnected | BrokenPipe | UnexpectedEof
            | Interrupted | WouldBlock | ResourceBusy | HostUnreachable | NetworkUnreachable
            | NetworkDown | AddrNotAvailable => Class::Interrupted,
            InvalidData => return self.read_invalid_data(error),
            // A server's Unix socket is missing until it has started.
            _ if self.is_connecting => Class::Unknown,
            NotFound | PermissionDenied | AlreadyExists | InvalidInput | Unsupported
            | IsADirectory | NotADirectory | ReadOnlyFilesystem => Class::Permanent,
            _ => Class::Unknown,
        };
        self.link(class);
    }

    /// rustls reports whatever goes wrong as invalid data, even an alert that may pass.
    fn read_invalid_data(&mut self, error: &Error) {
        match error.to_string().strip_prefix("received fatal alert: ") {
            Some(alert) => {
                self.link(Class::Network);
                self.facts.code(Vendor::Tls, with_underscores(alert));
            }
            None => self.link(Class::Permanent),
        }
    }
}

/// `UnknownCA` as `Unknown_CA`, which is OpenSSL's spelling but for the case.
fn with_underscores(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && words.ends_with(char::is_lowercase) {
            words.push('_');
        }
        words.push(letter);
    }
    words
}
