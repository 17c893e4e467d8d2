//! A guard's state and its line, under one lock.

use core::mem::{ManuallyDrop, take};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::task::Waker;
use std::collections::BTreeMap;
use std::vec::Vec;

use crate::machine::{Line, Ticket};

static NUMBERS: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub(super) struct Lined<S> {
    pub(super) state: S,
    pub(super) waiters: BTreeMap<Ticket, Waker>,
}

/// What is left to do once the lock is released: a waker may run any code, also as it is dropped.
#[derive(Default)]
pub(super) struct Wakeups(ManuallyDrop<Vec<(Waker, bool)>>);

impl Drop for Wakeups {
    #[inline]
    fn drop(&mut self) {
        // Most are never used, and then cost this one test.
        if self.0.capacity() > 0 {
            self.wake();
        }
    }
}

impl Wakeups {
    #[inline(never)]
    fn wake(&mut self) {
        for (waker, is_woken) in take(&mut *self.0) {
            if is_woken {
                waker.wake();
            }
        }
    }
}

impl<S> Lined<S> {
    pub(super) const fn new(state: S) -> Self {
        Self { state, waiters: BTreeMap::new() }
    }

    /// `waker` is that of the call in hand. `wakeups` must outlive the lock.
    #[inline]
    pub(super) fn update<R>(
        &mut self,
        waker: Option<&Waker>,
        wakeups: &mut Wakeups,
        update: impl FnOnce(&mut S, &mut dyn Line) -> R,
    ) -> R {
        update(&mut self.state, &mut Wakers { waiters: &mut self.waiters, waker, wakeups })
    }

    /// Those that are woken take their places again.
    pub(super) fn dismiss(&mut self, are_woken: bool, wakeups: &mut Wakeups) {
        let wakers = take(&mut self.waiters).into_values();
        wakeups.0.extend(wakers.map(|waker| (waker, are_woken)));
    }
}

struct Wakers<'a> {
    waiters: &'a mut BTreeMap<Ticket, Waker>,
    waker: Option<&'a Waker>,
    wakeups: &'a mut Wakeups,
}

impl Line for Wakers<'_> {
    fn number(&mut self) -> u64 {
        NUMBERS.fetch_add(1, Relaxed) as u64
    }

    #[inline]
    fn waiting(&self) -> usize {
        self.waiters.len()
    }

    #[inline]
    fn front(&self) -> Option<Ticket> {
        self.waiters.keys().next().copied()
    }

    fn join(&mut self, ticket: Ticket) {
        let old = self.waiters.insert(ticket, self.waker.unwrap_or(Waker::noop()).clone());
        self.wakeups.0.extend(old.map(|waker| (waker, false)));
    }

    fn leave(&mut self, ticket: Ticket) {
        self.wakeups.0.extend(self.waiters.remove(&ticket).map(|waker| (waker, false)));
    }

    fn wake(&mut self, ticket: Ticket) {
        self.wakeups.0.extend(self.waiters.get(&ticket).map(|waker| (waker.clone(), true)));
    }
}
