//! What passes between an attempt and the calls inside it: its time limit, and their reports.
//!
//! No type can carry a report, since the error may be wrapped in any other on its way out. So it is
//! left as a mark on the thread, and an attempt takes the new marks whenever it has run.

use core::cell::{Cell, RefCell};
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::boxed::Box;
use std::sync::Arc;
use std::vec::Vec;

use super::Timer;
use crate::Reason;
use crate::machine::{Report, Tie};

std::thread_local! {
    static LIMIT: Cell<Option<Limit>> = const { Cell::new(None) };
    static MARKS_LEFT: Cell<u64> = const { Cell::new(0) };
    static MARKS: RefCell<List> = const { RefCell::new(List(Vec::new())) };
}

/// An attempt that runs an executor also runs other tasks, which are not inside it.
#[derive(Clone, Copy, PartialEq)]
struct Task(#[cfg(feature = "tokio")] Option<tokio::task::Id>);

impl Task {
    #[inline]
    fn current() -> Self {
        Self(
            #[cfg(feature = "tokio")]
            tokio::task::try_id(),
        )
    }
}

/// The end of an attempt's time.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub at: Duration,
    /// The attempt is dropped then, as a blocking one cannot be.
    pub is_enforced: bool,
    clock: &'static str,
    task: Task,
}

impl Limit {
    #[inline]
    pub fn new(at: Duration, timer: &impl Timer, is_enforced: bool) -> Self {
        Self { at, is_enforced, clock: timer.clock(), task: Task::current() }
    }
}

/// The limit of the attempt that is running, if `timer` can tell when that is.
#[inline]
pub(super) fn limit(timer: &impl Timer) -> Option<Limit> {
    LIMIT.get().filter(|limit| limit.clock == timer.clock() && limit.task == Task::current())
}

#[inline]
pub(super) fn has_limit() -> bool {
    LIMIT.get().is_some()
}

/// Whether the attempt that is running has a limit at which nothing drops it.
#[inline]
pub(super) fn has_unenforced_limit() -> bool {
    #[cold]
    fn is_unenforced() -> bool {
        LIMIT.get().is_some_and(|limit| !limit.is_enforced)
    }

    has_limit() && is_unenforced()
}

struct Mark {
    number: u64,
    task: Task,
    report: Report,
    /// An index into [`TIES`].
    tie: AtomicU8,
}

const TIES: [Tie; 3] = [Tie::Carried, Tie::Returned, Tie::Handled];

impl Mark {
    fn tie(&self) -> Tie {
        TIES[usize::from(self.tie.load(Relaxed))]
    }
}

/// Lives in a call's error, and so shows what became of that.
#[derive(Default)]
pub(crate) struct Claim(Option<Arc<Mark>>);

impl Claim {
    pub fn new(report: Option<Report>) -> Self {
        Self(report.map(|report| {
            let number = MARKS_LEFT.replace(MARKS_LEFT.get() + 1);
            let mark =
                Arc::new(Mark { number, task: Task::current(), report, tie: AtomicU8::new(0) });
            // This fails only while the thread ends.
            let _ = MARKS.try_with(|marks| marks.borrow_mut().push(mark.clone()));
            mark
        }))
    }

    /// For a failure that travels on without its claim.
    pub fn pass_on(mut self) {
        self.end(Tie::Returned);
    }

    fn end(&mut self, tie: Tie) {
        if let (Some(mark), Some(index)) = (self.0.take(), TIES.iter().position(|it| *it == tie)) {
            mark.tie.store(index as u8, Relaxed);
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.end(Tie::Handled);
    }
}

/// The marks of one attempt. Most have none, which the box makes cheap to move and to drop.
pub(super) struct Marks(Option<Box<List>>);

/// Those of an attempt or of the thread, oldest first.
#[derive(Default)]
struct List(Vec<Arc<Mark>>);

impl List {
    fn push(&mut self, mark: Arc<Mark>) {
        // Outside any attempt nobody takes them. Of those that can no longer change, the newest of
        // each sort speaks for the rest.
        if self.0.len() == self.0.capacity() {
            let mut sorts = Vec::new();
            self.0.reverse();
            self.0.retain(|mark| {
                let sort = (mark.tie(), Report { hint: None, ..mark.report });
                let is_first = sort.0 != Tie::Carried && !sorts.contains(&sort);
                sorts.extend(is_first.then_some(sort));
                is_first || sort.0 == Tie::Carried
            });
            self.0.reverse();
            self.0.reserve(self.0.len());
        }
        self.0.push(mark);
    }

    #[cold]
    fn close(mut self, is_idempotent: bool, mut note: impl FnMut(Report, Tie)) {
        self.0.iter().for_each(|mark| note(mark.report, mark.tie()));
        if is_idempotent {
            self.0.clear();
        }
    }
}

impl Marks {
    pub const NONE: Self = Self(None);

    /// Runs a piece of an attempt under its `limit`, and takes the marks that it left.
    #[inline]
    pub fn watch<R>(&mut self, limit: Option<Limit>, piece: impl FnOnce() -> R) -> R {
        struct Restore(Option<Limit>);

        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                LIMIT.set(self.0);
            }
        }

        let _outer = limit.map(|limit| Restore(LIMIT.replace(Some(limit))));
        let watch = Watch::start();
        let returned = piece();
        if watch.saw_mark() {
            self.take_since(watch);
        }
        returned
    }

    #[inline]
    pub fn since(watch: Watch) -> Self {
        let mut marks = Self::NONE;
        if watch.saw_mark() {
            marks.take_since(watch);
        }
        marks
    }

    #[cold]
    fn take_since(&mut self, watch: Watch) {
        let _ = MARKS.try_with(|marks| {
            let all = &mut marks.borrow_mut().0;
            let first = all.partition_point(|mark| mark.number < watch.0);
            all.drain(first..)
                .filter(|mark| mark.task == Task::current())
                .for_each(|mark| self.0.get_or_insert_default().push(mark));
        });
    }

    /// Tells `note` of each mark, once the attempt has ended.
    #[inline]
    pub fn close(self, is_idempotent: bool, note: impl FnMut(Report, Tie)) {
        if let Some(list) = self.0 {
            list.close(is_idempotent, note);
        }
    }
}

/// An effect concerns every attempt around it, however the nearest one ends.
impl Drop for List {
    #[inline(never)]
    fn drop(&mut self) {
        if self.0.iter().any(|mark| mark.report.reason == Reason::NotIdempotent) {
            drop(Claim::new(Some(Report::MAY_BE_APPLIED)));
        }
    }
}

/// How many marks the thread had left before a piece of an attempt ran.
#[derive(Clone, Copy)]
pub(super) struct Watch(u64);

impl Watch {
    #[inline]
    pub fn start() -> Self {
        Self(MARKS_LEFT.get())
    }

    #[inline]
    pub fn saw_mark(self) -> bool {
        self.0 != MARKS_LEFT.get()
    }
}
