//! The async driver.

use core::mem::replace;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use core::time::Duration;

use pin_project_lite::pin_project;

use super::nested::{Limit, Marks};
use super::run::Run;
use super::work::Work;
use super::{Attempt, Timer};
use crate::Policy;
use crate::machine::{Action, Failure, Input};

pin_project! {
    /// A seat for an attempt and one for its hedge, which takes no room until it is needed.
    pub(super) struct Seats<T> {
        #[pin]
        pub first: Option<T>,
        second: Spare<T>,
    }
}

#[cfg(feature = "std")]
type Spare<T> = Option<Pin<std::boxed::Box<Option<T>>>>;
#[cfg(not(feature = "std"))]
type Spare<T> = Option<core::marker::PhantomData<T>>;

impl<T> Seats<T> {
    #[inline(always)]
    pub fn empty() -> Self {
        Self { first: None, second: None }
    }

    #[inline]
    pub fn seat(self: Pin<&mut Self>, seat: usize) -> Pin<&mut Option<T>> {
        let this = self.project();
        #[cfg(feature = "std")]
        if seat > 0 {
            return this.second.get_or_insert_with(|| std::boxed::Box::pin(None)).as_mut();
        }
        debug_assert_eq!(seat, 0, "only `std` has hedges");
        this.first
    }
}

struct Flight {
    /// The attempt's number, or 0 for an empty seat.
    number: u32,
    limit: Option<Limit>,
    marks: Marks,
    was_polled: bool,
}

impl Flight {
    const EMPTY: Self = Self { number: 0, limit: None, marks: Marks::NONE, was_polled: false };
}

/// What the driver has yet to do about the last action.
#[derive(Clone, Copy)]
enum Duty {
    Feed(Input),
    Launch(Attempt, Option<Duration>),
    /// For an attempt, or for a timer.
    Wait,
    ReadBody,
    RunHook,
    /// In a line. Any poll may be its wake-up.
    Park,
}

pin_project! {
    /// Its owner keeps the attempts, which may borrow what the driver cannot name, and drops them
    /// first: an attempt must end before its slot is given to another.
    pub(super) struct Driver<'p, S: Timer, W> {
        // Beside an attempt, its time limit. In an empty seat, the call's own timer.
        #[pin]
        timers: Seats<S::Sleep>,
        flights: [Flight; 2],
        seats_used: usize,
        duty: Duty,
        run: Run<'p, S, W>,
    }
}

impl<'p, S: Timer<Sleep: Future>, W: Work> Driver<'p, S, W> {
    #[inline(always)]
    pub fn new(policy: &'p Policy, timer: S, work: W) -> Self {
        let (run, flights) = (Run::new(policy, timer, work), [Flight::EMPTY, Flight::EMPTY]);
        Self { timers: Seats::empty(), flights, seats_used: 1, duty: Duty::Feed(Input::Start), run }
    }

    pub fn work(self: Pin<&mut Self>) -> &mut W {
        &mut self.project().run.work
    }

    /// Takes over a first attempt that began without a call. If it has ended, `accepted` says how.
    pub fn adopt(
        self: Pin<&mut Self>,
        marks: Marks,
        accepted: Option<Result<W::Value, Failure>>,
    ) -> Option<W::Value> {
        let (this, mut won) = (self.project(), None);
        *this.duty = Duty::Feed(match accepted {
            Some(accepted) => this.run.land(1, accepted, marks, &mut won),
            None => {
                this.flights[0] = Flight { number: 1, marks, ..Flight::EMPTY };
                Input::Next
            }
        });
        won
    }

    /// Runs the call to its end. `send` begins an attempt.
    #[inline]
    pub fn poll<A: Future<Output = W::Returned>>(
        mut self: Pin<&mut Self>,
        mut attempts: Pin<&mut Seats<A>>,
        mut send: impl FnMut(&mut W, Attempt) -> A,
        mut won: Option<W::Value>,
        cx: &mut Context<'_>,
    ) -> Poll<W::Output> {
        loop {
            match ready!(self.as_mut().poll_until_due(attempts.as_mut(), won.take(), cx)) {
                Some(output) => return Poll::Ready(output),
                None => self.as_mut().launch(attempts.as_mut(), &mut send),
            }
        }
    }

    /// Begins the attempt that is due, if one is.
    #[inline]
    pub fn launch<A>(
        self: Pin<&mut Self>,
        attempts: Pin<&mut Seats<A>>,
        send: impl FnOnce(&mut W, Attempt) -> A,
    ) {
        let mut this = self.project();
        let Duty::Launch(attempt, hedge_after) = *this.duty else { return };
        let (run, seat) = (this.run, usize::from(this.flights[0].number != 0));
        let timeout = if run.work.transfers() { run.time_left() } else { attempt.timeout };
        let limit = run.limit(timeout, true);
        this.timers.as_mut().seat(seat).set(limit.and(timeout).map(|it| run.sleep(it)));
        if let Some(delay) = hedge_after {
            this.timers.seat(1 - seat).set(Some(run.sleep(delay)));
            *this.seats_used = 2;
        }
        run.work.forget(limit.is_some());
        let flight = &mut this.flights[seat];
        (flight.number, flight.limit) = (attempt.number, limit);
        attempts.seat(seat).set(Some(flight.marks.watch(limit, || send(&mut run.work, attempt))));
        *this.duty = Duty::Wait;
    }

    /// Runs the call until it ends, or, with `None`, until an attempt is due.
    #[inline]
    pub fn poll_until_due<A: Future<Output = W::Returned>>(
        mut self: Pin<&mut Self>,
        mut attempts: Pin<&mut Seats<A>>,
        mut won: Option<W::Value>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<W::Output>> {
        self.as_mut().project().run.inherit();
        let mut has_asked_line = false;
        loop {
            let input = match self.duty {
                Duty::Feed(input) => input,
                Duty::Launch(..) => return Poll::Ready(None),
                Duty::Wait => ready!(self.as_mut().poll_seats(attempts.as_mut(), &mut won, cx)),
                Duty::ReadBody => {
                    ready!(self.as_mut().poll_in_time(W::poll_body, cx));
                    self.as_mut().project().run.body_read()
                }
                Duty::Park => {
                    let this = self.as_mut().project();
                    let mut timer = this.timers.seat(0);
                    if replace(&mut has_asked_line, true) && !has_fired(timer.as_mut(), cx) {
                        return Poll::Pending;
                    }
                    timer.set(None);
                    this.run.woken(cx.waker())
                }
                Duty::RunHook => {
                    ready!(self.as_mut().poll_in_time(W::poll_hook, cx));
                    Input::Next
                }
            };
            let this = self.as_mut().project();
            let (run, mut timers) = (this.run, this.timers);
            let mut time = None;
            *this.duty = match run.advance(input) {
                Action::Send { attempt: number, timeout, hedge_after } => {
                    Duty::Launch(Attempt { number, timeout }, hedge_after)
                }
                Action::Abort(number) => {
                    if let Some(seat) = this.flights.iter().position(|it| it.number == number) {
                        attempts.as_mut().seat(seat).set(None);
                        timers.as_mut().seat(seat).set(None);
                        this.flights[seat] = Flight::EMPTY;
                    } else {
                        run.work.forget(false);
                    }
                    Duty::Feed(Input::Next)
                }
                // Nothing is lost by leaving a body unread: no hook can wait for a connection.
                Action::ReadBody { within: None } => Duty::Feed(Input::BodyRead(None)),
                Action::ReadBody { within } => {
                    time = within;
                    Duty::ReadBody
                }
                Action::Emit(..) if run.work.poll_hook(cx).is_pending() => {
                    time = run.time_left();
                    Duty::RunHook
                }
                Action::Sleep(delay) => {
                    run.work.release();
                    time = Some(delay);
                    Duty::Wait
                }
                Action::Park(longest) => {
                    run.work.release();
                    time = longest;
                    Duty::Park
                }
                Action::Await => Duty::Wait,
                Action::Finish(ending) => return Poll::Ready(Some(run.finish(ending, won))),
                _ => Duty::Feed(Input::Next),
            };
            if let Some(time) = time {
                timers.seat(0).set(Some(run.sleep(time)));
            }
        }
    }

    /// Polls an errand of the work's until it is done, or the timer fires.
    fn poll_in_time(
        self: Pin<&mut Self>,
        errand: fn(&mut W, &mut Context<'_>) -> Poll<()>,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        let this = self.project();
        let mut timer = this.timers.seat(0);
        let is_late = has_fired(timer.as_mut(), cx);
        if errand(&mut this.run.work, cx).is_pending() && !is_late {
            return Poll::Pending;
        }
        timer.set(None);
        Poll::Ready(())
    }

    #[inline]
    fn poll_seats<A: Future<Output = W::Returned>>(
        self: Pin<&mut Self>,
        mut attempts: Pin<&mut Seats<A>>,
        won: &mut Option<W::Value>,
        cx: &mut Context<'_>,
    ) -> Poll<Input> {
        let mut this = self.project();
        for seat in 0..*this.seats_used {
            let (flight, mut timer) = (&mut this.flights[seat], this.timers.as_mut().seat(seat));
            if flight.number == 0 {
                if has_fired(timer.as_mut(), cx) {
                    timer.set(None);
                    return Poll::Ready(Input::Timer);
                }
                continue;
            }
            // An attempt that ends at once spares the runtime its timer.
            let is_new = !replace(&mut flight.was_polled, true);
            let is_late = !is_new && has_fired(timer.as_mut(), cx);
            let mut attempt = attempts.as_mut().seat(seat);
            let ended = flight.marks.watch(flight.limit, || {
                match poll_and_drop(attempt.as_mut(), cx) {
                    Poll::Pending if is_late || (is_new && has_fired(timer, cx)) => {
                        attempt.set(None)
                    }
                    polled => return polled.map(Some),
                }
                Poll::Ready(None)
            });
            if let Poll::Ready(returned) = ended {
                let Flight { number, marks, .. } = replace(flight, Flight::EMPTY);
                for seat in (0..*this.seats_used).filter(|&seat| this.flights[seat].number == 0) {
                    this.timers.as_mut().seat(seat).set(None);
                }
                let accepted = this.run.work.accept(number, returned);
                return Poll::Ready(this.run.land(number, accepted, marks, won));
            }
        }
        Poll::Pending
    }
}

/// Ask before polling again what it limits: tokio's timers stay pending once that has used up the
/// task's turn.
#[inline]
fn has_fired(timer: Pin<&mut Option<impl Future>>, cx: &mut Context<'_>) -> bool {
    timer.as_pin_mut().is_some_and(|timer| timer.poll(cx).is_ready())
}

/// Dropping belongs to the attempt: it may cut short a request that is not safe to repeat.
#[inline(always)]
pub(super) fn poll_and_drop<A: Future>(
    mut attempt: Pin<&mut Option<A>>,
    cx: &mut Context<'_>,
) -> Poll<A::Output> {
    let returned = ready!(attempt.as_mut().as_pin_mut().map_or(Poll::Pending, |it| it.poll(cx)));
    attempt.set(None);
    Poll::Ready(returned)
}
