//! Tells a policy that another one gave up inside its attempt, so that retries do not multiply.
//!
//! A type cannot carry this: the error may be wrapped in any other on its way out. So a policy that
//! gives up leaves a mark on its thread, and each attempt looks for new marks whenever it has run.

use core::cell::{Cell, RefCell};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::Arc;

use super::RetryInfo;
use crate::Reason;
use crate::machine::{Failure, Kind};

std::thread_local! {
    static MARKS_LEFT: Cell<usize> = const { Cell::new(0) };
    static LAST_MARK: RefCell<Option<Arc<Mark>>> = const { RefCell::new(None) };
}

pub(crate) struct Mark {
    info: RetryInfo,
    kind: Kind,
    was_handled: AtomicBool,
}

impl Mark {
    /// Adds what the inner policy knew to the failure of the outer attempt.
    pub(super) fn explain(&self, failure: Failure) -> Failure {
        if self.was_handled.load(Relaxed) {
            return failure;
        }
        let is_news = failure.kind == Kind::Unknown && self.kind != Kind::Pending;
        let kind = if is_news { self.kind } else { failure.kind };
        let hint = failure.hint.or(self.info.retry_after);
        Failure { kind, hint, ..failure }.given_up_inside(self.info.reason)
    }
}

/// Keeps a mark in force. Dropped with its error, it shows that the error was handled, and that a
/// later failure of the attempt is another one.
#[derive(Default)]
pub(crate) struct Claim(Option<Arc<Mark>>);

impl Claim {
    /// `kind` is what the failure was recognised as, before any rule.
    pub(crate) fn new(info: RetryInfo, kind: Kind) -> Self {
        // An error that a predicate merely did not match is the outer policy's to judge.
        if info.reason == Reason::Permanent && kind != Kind::Permanent {
            return Self(None);
        }
        let mark = Arc::new(Mark { info, kind, was_handled: AtomicBool::new(false) });
        // This fails only while the thread ends.
        if LAST_MARK.try_with(|last| last.replace(Some(mark.clone()))).is_ok() {
            MARKS_LEFT.set(MARKS_LEFT.get().wrapping_add(1));
        }
        Self(Some(mark))
    }

    /// Leaves the mark in force for a failure that travels on without its claim. A permanent one,
    /// such as a 404, is too often an answer that the caller expects.
    pub(crate) fn pass_on(mut self) {
        self.0.take_if(|mark| mark.info.reason != Reason::Permanent);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(mark) = &self.0 {
            mark.was_handled.store(true, Relaxed);
        }
    }
}

#[inline]
pub(super) fn marks_left() -> usize {
    MARKS_LEFT.get()
}

/// The last mark, unless its error was handled.
pub(super) fn open_mark() -> Option<Arc<Mark>> {
    let last = LAST_MARK.try_with(|last| last.borrow().clone()).ok()?;
    last.filter(|mark| !mark.was_handled.load(Relaxed))
}
