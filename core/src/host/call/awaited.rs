//! An async function's way into the driver.

use core::future::poll_fn;
use core::pin::{Pin, pin};
use core::task::{Context, Poll};

use super::driver::{Driver, Seats};
use super::function::{Function, Setup, Verdict};
use super::gave_up::Last;
use super::hooks::{Goal, Hooks};
use super::nested::Watch;
use super::retry::{Lending, NeedsRun, Operation, POLLED};
use super::timer::Sleep;
use super::{Attempt, GaveUp, Retry, Timer};
use crate::machine::Count;

/// What was watched of a first attempt that began without a call, and what it gave, if it has ended.
type First<T, E, P> = (Watch, Option<Result<T, Last<E, P>>>);

impl<F, A, T, E: 'static, S, H, U> Future for Retry<'_, F, A, T, E, S, H, U>
where
    F: Operation<A>,
    A: Future<Output = Result<T, E>>,
    S: Timer<Sleep: Sleep>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    type Output = Result<T, GaveUp<E, U::Pending>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.as_mut().project();
        let mut attempt = this.attempts.seat(0);
        let is_plain =
            |setup: &&mut Setup<'_, S, H, U>| attempt.is_some() || setup.starts_plainly();
        let Some(setup) = this.setup.as_mut().filter(is_plain) else {
            return self.drive(None, cx);
        };
        let watch = Watch::start();
        if attempt.is_none() {
            setup.policy.count(Count::Calls, 1);
            attempt.set(Some(this.operation.begin(Attempt::FIRST)));
        }
        let Some(Poll::Ready(returned)) = attempt.as_mut().as_pin_mut().map(|it| it.poll(cx))
        else {
            return if watch.saw_mark() {
                self.drive(Some((watch, None)), cx)
            } else {
                Poll::Pending
            };
        };
        attempt.set(None);
        match setup.check(returned) {
            Ok(value) if !setup.policy.wants_successes() => {
                *this.setup = None;
                Poll::Ready(Ok(value))
            }
            checked => self.drive(Some((watch, Some(checked))), cx),
        }
    }
}

impl<F, A, T, E: 'static, S, H, U> Retry<'_, F, A, T, E, S, H, U>
where
    F: Operation<A>,
    A: Future<Output = Result<T, E>>,
    S: Timer<Sleep: Sleep>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    #[inline(never)]
    fn drive(
        self: Pin<&mut Self>,
        first: Option<First<T, E, U::Pending>>,
        cx: &mut Context<'_>,
    ) -> Poll<Verdict<T, E, U>> {
        let (mut this, mut won) = (self.project(), None);
        if let Some(Setup { policy, timer, hooks, goal, .. }) = this.setup.take() {
            this.driver.set(Some(Driver::new(policy, timer, Function::new(hooks, goal))));
        }
        let mut driver = this.driver.as_pin_mut().expect(POLLED);
        if let Some((watch, checked)) = first {
            let judge = checked.map(|it| |work: &mut Function<T, E, H, U>| work.judge(1, Some(it)));
            won = driver.as_mut().adopt(watch, judge);
        }
        driver.poll(this.attempts, |_, attempt| this.operation.begin(attempt), won, cx)
    }
}

impl<X: ?Sized, F, T, E: 'static, S, H: Hooks<T, E>, U: Goal<T>>
    Retry<'_, Lending<'_, X, F>, NeedsRun<T, E>, T, E, S, H, U>
where
    F: AsyncFnOnce(&mut X) -> Result<T, E> + Clone,
    S: Timer<Sleep: Sleep>,
{
    /// Runs the operation of [`Policy::retry_mut`](crate::Policy::retry_mut). Its future has no
    /// name in stable Rust, so `.await` alone cannot.
    pub async fn run(self) -> Result<T, GaveUp<E, U::Pending>> {
        let (Lending(state, operation), Setup { policy, timer, hooks, goal, .. }) =
            self.into_parts();
        policy.refuse_hedge("`retry_mut` lends its state to one attempt at a time");
        let mut driver = pin!(Driver::new(policy, timer, Function::new(hooks, goal)));
        loop {
            let (mut attempts, state) = (pin!(Seats::EMPTY), &mut *state);
            driver.as_mut().launch(attempts.as_mut(), |_, _| operation.clone()(state));
            let due = poll_fn(|cx| driver.as_mut().poll_until_due(attempts.as_mut(), None, cx));
            if let Some(verdict) = due.await {
                return verdict;
            }
        }
    }
}
