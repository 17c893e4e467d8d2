//! Walks a chain of causes, and gives each to the reader that knows its type.

use core::error::Error;
use core::time::Duration;
use std::io;

use crate::http::Statuses;
use crate::machine::{Class, Facts, LONGEST_CHAIN};

pub(super) type Cause<'a> = &'a (dyn Error + 'static);

pub(super) struct Reader<'f> {
    pub facts: &'f mut Facts,
    /// An outer link said that the failure came while connecting.
    pub is_connecting: bool,
}

impl Reader<'_> {
    pub fn link(&mut self, class: Class) {
        self.is_connecting |= class == Class::Connecting;
        self.facts.link(class);
    }

    /// No error of these libraries shows its response's headers.
    pub fn status(&mut self, status: u16) {
        self.facts.response(status, |_| None::<&str>, &Statuses::DEFAULT, Duration::ZERO);
    }

    fn read(&mut self, cause: Cause<'_>) {
        if let Some(error) = cause.downcast_ref() {
            return self.read_io(error);
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = super::reqwest::find(cause) {
            return self.read_reqwest(error);
        }
        #[cfg(feature = "sqlx")]
        if let Some(error) = cause.downcast_ref() {
            return self.read_sqlx(error);
        }
        #[cfg(feature = "sqlx")]
        if let Some(error) = super::sqlx::find_answer(cause) {
            return self.read_database(error);
        }
        #[cfg(feature = "tonic")]
        if let Some(status) = cause.downcast_ref() {
            return self.read_grpc(status);
        }
        #[cfg(feature = "tonic")]
        if cause.is::<tonic::ConnectError>() {
            return self.link(Class::Connecting);
        }
        if !self.facts.is_settled() {
            self.read_words(cause);
        }
    }
}

fn causes(error: Cause<'_>) -> impl Iterator<Item = Cause<'_>> {
    // `io::Error::source` skips the error that it wraps.
    core::iter::successors(Some(error), |&cause| match cause.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|wrapped| wrapped as Cause<'_>),
        None => cause.source(),
    })
    .take(LONGEST_CHAIN)
}

pub(super) fn read(error: Cause<'_>, facts: &mut Facts) {
    let mut reader = Reader { facts, is_connecting: false };
    causes(error).for_each(|cause| reader.read(cause));
}
