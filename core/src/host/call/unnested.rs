//! Without `std` there is no thread-local storage, so nested calls know nothing of each other.

use core::time::Duration;

use crate::machine::{Report, Tie};

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub at: Duration,
    pub is_enforced: bool,
}

impl Limit {
    pub fn new<S>(at: Duration, _: &S, is_enforced: bool) -> Self {
        Self { at, is_enforced }
    }
}

pub(super) fn limit<S>(_: &S) -> Option<Limit> {
    None
}

pub(super) fn has_limit() -> bool {
    false
}

pub(super) fn has_unenforced_limit() -> bool {
    false
}

pub(crate) struct Claim;

impl Claim {
    pub fn new(_: Option<Report>) -> Self {
        Self
    }

    pub fn pass_on(self) {}
}

pub(super) struct Marks {}

impl Marks {
    pub const NONE: Self = Self {};

    pub fn watch<R>(&mut self, _: Option<Limit>, piece: impl FnOnce() -> R) -> R {
        piece()
    }

    pub fn since(_: Watch) -> Self {
        Self::NONE
    }

    pub fn close(self, _: bool, _: impl FnMut(Report, Tie)) {}
}

#[derive(Clone, Copy)]
pub(super) struct Watch;

impl Watch {
    pub fn start() -> Self {
        Self
    }

    pub fn saw_mark(self) -> bool {
        false
    }
}
