//! Calls that wait for a guard. A host stores them, and the rules are here.

use crate::time::{MILLISECOND, Nanos, SECOND};

/// A waiting call's place in every line: the lowest goes first. It is below 2^53.
pub type Ticket = u64;

/// Added to the ticket of a call that does not go ahead of the others.
const BEHIND: Ticket = 1 << 52;
/// A front that leaves its turn unused for this long has stalled or vanished.
const GRACE: Nanos = SECOND;
/// Only the front needs a timer, but if it vanished nobody would notice. So the first few calls in
/// a line, and one of those that join in each such interval, look up from time to time.
const LOOKOUTS: usize = 16;
const LOOKOUT_INTERVAL: Nanos = 10 * MILLISECOND;

/// Where a host keeps the calls that wait for one guard: an ordered set of tickets, each with a
/// way to wake its call. `()` keeps none, so each call then waits on a timer of its own.
pub trait Line {
    /// A number above all that any line has given before.
    fn number(&mut self) -> u64;

    /// How many calls wait.
    fn waiting(&self) -> usize;

    /// The lowest ticket.
    fn front(&self) -> Option<Ticket>;

    /// Stores the call in hand under `ticket`, in place of whatever is there.
    fn join(&mut self, ticket: Ticket);

    /// Forgets `ticket`, if it is there.
    fn leave(&mut self, ticket: Ticket);

    /// Has the call with `ticket` fed [`Input::Woken`](crate::machine::Input::Woken), once the step
    /// in hand is over. The ticket stays in the line.
    fn wake(&mut self, ticket: Ticket);
}

impl Line for () {
    fn number(&mut self) -> u64 {
        0
    }

    fn waiting(&self) -> usize {
        0
    }

    fn front(&self) -> Option<Ticket> {
        None
    }

    fn join(&mut self, _: Ticket) {}

    fn leave(&mut self, _: Ticket) {}

    fn wake(&mut self, _: Ticket) {}
}

/// One attempt's wait. It has one ticket for all lines, so the oldest call is at the front of each
/// line that it stands in, and no two calls can wait for each other.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Waiter {
    pub(super) ticket: Option<Ticket>,
    /// A bit for each guard in whose line it stands.
    pub(super) lines: u16,
    pub(super) is_lookout: bool,
    /// When it first joined a line.
    pub(crate) since: Nanos,
    /// It goes ahead of first attempts.
    pub(crate) is_ahead: bool,
    /// How much longer it may wait. With 0 it joins no line.
    pub(crate) patience: Nanos,
}

impl Waiter {
    pub(crate) const fn has_waited(&self) -> bool {
        self.ticket.is_some()
    }

    fn class(&self) -> Ticket {
        if self.is_ahead { 0 } else { BEHIND }
    }

    fn rank(&self) -> Ticket {
        self.ticket.unwrap_or(self.class() + BEHIND - 1)
    }
}

/// What a guard knows of its line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queue {
    pub(super) limit: u32,
    /// The sum of the waiting calls' costs.
    pub(super) cost: f64,
    /// The front, and when it should ask next.
    expected: Option<(Ticket, Nanos)>,
    next_lookout: Nanos,
}

impl Queue {
    pub(super) const fn new(limit: u32) -> Self {
        Self { limit, cost: 0.0, expected: None, next_lookout: 0 }
    }

    /// Whether nobody stands before `waiter`. `is_free` says that the guard would admit it.
    #[inline]
    pub(super) fn is_front(
        &mut self,
        line: &mut dyn Line,
        waiter: &Waiter,
        is_free: bool,
        now: Nanos,
    ) -> bool {
        let Some(front) = line.front().filter(|&front| front < waiter.rank()) else { return true };
        if waiter.patience == 0 {
            return false;
        }
        let known = self.expected.filter(|&(ticket, _)| ticket == front);
        let (_, due) = *self.expected.insert(known.unwrap_or((front, now)));
        let has_stalled = is_free && now >= due + GRACE;
        if has_stalled {
            self.pass_over(line, waiter.rank());
        }
        has_stalled
    }

    /// A whole event loop may have stopped. Those that still live take their places again.
    #[cold]
    fn pass_over(&mut self, line: &mut dyn Line, rank: Ticket) {
        let before = line.waiting() as f64;
        while let Some(front) = line.front().filter(|&front| front < rank) {
            line.wake(front);
            line.leave(front);
        }
        self.cost *= line.waiting() as f64 / before;
    }

    /// A call that has waited already, in whichever line, is not turned away for want of room.
    pub(super) fn is_full(&self, line: &dyn Line, waiter: &Waiter, leaving: u32) -> bool {
        !waiter.has_waited() && line.waiting() >= self.limit.saturating_add(leaving) as usize
    }

    /// Puts `waiter` in the line, and gives its timer. `wait` is what the front waits for, unless
    /// that is a wake-up.
    pub(super) fn stand(
        &mut self,
        line: &mut dyn Line,
        waiter: &mut Waiter,
        (cost, wait): (f64, Option<Nanos>),
        now: Nanos,
    ) -> Option<Nanos> {
        let before = line.waiting();
        if !waiter.has_waited() {
            (waiter.ticket, waiter.since) = (Some(waiter.class() + line.number()), now);
        }
        let ticket = waiter.rank();
        line.join(ticket);
        if line.waiting() > before {
            self.cost += cost;
            if before < LOOKOUTS || now >= self.next_lookout {
                (waiter.is_lookout, self.next_lookout) = (true, now + LOOKOUT_INTERVAL);
            }
        }
        if line.front().is_none_or(|front| front == ticket) {
            self.expected = Some((ticket, now + wait.unwrap_or(0)));
            return wait;
        }
        let waited = now.saturating_sub(waiter.since);
        waiter.is_lookout.then(|| waited.max(wait.unwrap_or(0) + GRACE))
    }

    /// Whether that changed the front.
    pub(super) fn leave(&mut self, line: &mut dyn Line, waiter: &Waiter, cost: f64) -> bool {
        let (before, was_front) = (line.waiting(), line.front() == waiter.ticket);
        line.leave(waiter.rank());
        match line.waiting() {
            0 => self.cost = 0.0,
            after if after < before => self.cost -= cost,
            _ => {}
        }
        was_front
    }

    #[inline]
    pub(super) fn wake_front(&mut self, line: &mut dyn Line) {
        if let Some(front) = line.front() {
            self.expected = None;
            line.wake(front);
        }
    }
}
