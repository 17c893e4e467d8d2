//! sqlx's errors, for any of its databases.

use std::boxed::Box;
use std::string::ToString;

use sqlx::Error;
use sqlx::error::DatabaseError;

use super::reader::{Cause, Reader};
use crate::machine::{Class, Operation, Vendor};

/// How [`Error::Io`] starts, which is all that a transparent wrapper shows of it.
pub(super) const CONNECTION_FAILED: &str = "error communicating with database";

/// What the database answered, which is the source of [`Error::Database`].
pub(super) fn find_answer(cause: Cause<'_>) -> Option<&dyn DatabaseError> {
    Some(&**cause.downcast_ref::<Box<dyn DatabaseError>>()?)
}

impl Reader<'_> {
    pub(super) fn read_sqlx(&mut self, error: &Error) {
        self.link(match error {
            Error::Io(_) => return self.read_lost_connection(),
            Error::PoolTimedOut => Class::NotSent,
            Error::Configuration(_)
            | Error::InvalidArgument(_)
            | Error::Tls(_)
            | Error::RowNotFound
            | Error::TypeNotFound { .. }
            | Error::ColumnIndexOutOfBounds { .. }
            | Error::ColumnNotFound(_)
            | Error::ColumnDecode { .. }
            | Error::Encode(_)
            | Error::Decode(_)
            | Error::PoolClosed => Class::Permanent,
            _ => Class::Unknown,
        });
    }

    /// The error does not show which statement the connection failed under, so it may be any.
    pub(super) fn read_lost_connection(&mut self) {
        self.link(Class::Network);
        self.facts.operation(Operation::Write, "");
    }

    /// Only each database's own type has its number, so that is read from the message.
    pub(super) fn read_database(&mut self, error: &dyn DatabaseError) {
        self.link(Class::Unknown);
        let text = error.to_string();
        // SQLite's is `(code: 5) message`, and MySQL's `1205 (HY000): message`.
        let head = if text.starts_with(error.message()) { "" } else { &text };
        let (vendor, head) =
            head.strip_prefix("(code: ").map_or((Vendor::MySql, head), |it| (Vendor::Sqlite, it));
        match head.split([' ', ':', ')']).next().and_then(|number| number.parse().ok()) {
            Some(number) => self.facts.number(vendor, number),
            None => self.facts.code(Vendor::Sql, &*error.code().unwrap_or_default()),
        }
    }
}
