//! What one error of a chain says, of its class, its code and its status.

use super::Class;
use super::table::mentions;
use crate::http::{FIRST_ERROR_STATUS, Statuses};

pub(super) const CONFLICT: u16 = 409;
pub(super) const TOO_MANY_REQUESTS: u16 = 429;
const FIRST_SERVER_ERROR: u16 = 500;
const SHOULD_RETRY: [&str; 2] = ["x-should-retry", "stripe-should-retry"];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Link {
    pub class: Class,
    /// What the first code that is known says.
    pub code: Class,
    /// What the response says.
    pub answer: Class,
    pub status: u16,
    /// The server itself said not to retry.
    pub forbidden: bool,
}

impl Link {
    pub fn answered<V: AsRef<[u8]>>(
        &mut self,
        status: u16,
        mut header: impl FnMut(&'static str) -> Option<V>,
        statuses: &Statuses,
        has_hint: bool,
    ) {
        let told = SHOULD_RETRY.iter().find_map(|name| should_retry(header(name)?.as_ref()));
        self.status = status;
        self.forbidden = told == Some(false);
        self.answer = match told {
            _ if status < FIRST_ERROR_STATUS => Class::Permanent,
            Some(true) => Class::NotSent,
            None if statuses.retries(status, has_hint) => {
                let is_invited = status == TOO_MANY_REQUESTS && has_hint;
                if is_invited { Class::Throttled } else { Class::Interrupted }
            }
            _ => Class::Permanent,
        };
    }

    pub fn meaning(&self) -> Class {
        match self.class {
            _ if self.forbidden && self.class != Class::Reply => Class::Permanent,
            Class::Permanent | Class::ControlFlow | Class::Pending | Class::InDoubt => self.class,
            Class::Reply if self.status < FIRST_SERVER_ERROR => Class::ControlFlow,
            Class::Proxy if !matches!(self.answer, Class::Unknown | Class::Permanent) => {
                Class::NotSent
            }
            class => self.code.or(self.answer).or(class),
        }
    }
}

/// Of a doubled header, one `false` is enough.
fn should_retry(value: &[u8]) -> Option<bool> {
    let says = |word| mentions(word, value, |byte| *byte == b',' || byte.is_ascii_whitespace());
    if says("false") { Some(false) } else { says("true").then_some(true) }
}
