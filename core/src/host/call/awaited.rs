//! The ways into the async driver. Each leaves it out while a plain first attempt may succeed.

use core::future::poll_fn;
use core::ops::ControlFlow::{self, Break, Continue};
use core::pin::{Pin, pin};
use core::task::{Context, Poll};

use super::driver::{Driver, Seats, poll_and_drop};
use super::function::{Checked, Function, Setup, Verdict};
use super::hooks::{Goal, Hooks};
use super::nested::{Marks, Watch};
use super::retry::{Lending, NeedsRun, Operation, POLLED};
use super::timer::Sleep;
use super::work::Work;
use super::{Attempt, GaveUp, Retry, Timer};
use crate::Policy;
use crate::host::settings::Keys;
use crate::machine::{Count, Failure};

/// What was watched of a plain first attempt, and what it gave, if it has ended.
type First<T, E, U> = (Watch, Option<Checked<T, E, U>>);

impl<F, A, T, E: 'static, S, H, U> Future for Retry<'_, F, A, T, E, S, H, U>
where
    F: Operation<A>,
    A: Future<Output = Result<T, E>>,
    S: Timer<Sleep: Sleep>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    type Output = Result<T, GaveUp<E, U::Pending>>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.as_mut().project();
        let mut attempt = this.attempts.seat(0);
        let is_plain =
            |setup: &&mut Setup<'_, S, H, U>| attempt.is_some() || setup.awaits_plainly();
        let Some(setup) = this.setup.as_mut().filter(is_plain) else {
            return self.drive(None, cx);
        };
        let watch = Watch::start();
        if attempt.is_none() {
            setup.policy.count(Count::Calls, 1);
            attempt.set(Some(this.operation.begin(Attempt::FIRST)));
        }
        let Poll::Ready(returned) = poll_and_drop(attempt, cx) else {
            return if watch.saw_mark() {
                self.drive(Some((watch, None)), cx)
            } else {
                Poll::Pending
            };
        };
        match setup.check(returned) {
            Ok(value) if !setup.policy.wants_success(Keys::NONE) => {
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
        first: Option<First<T, E, U>>,
        cx: &mut Context<'_>,
    ) -> Poll<Verdict<T, E, U>> {
        let (mut this, mut won) = (self.project(), None);
        if let Some(Setup { policy, timer, hooks, goal, .. }) = this.setup.take() {
            this.driver.set(Some(Driver::new(policy, timer, Function::new(hooks, goal))));
        }
        let mut driver = this.driver.as_pin_mut().expect(POLLED);
        if let Some((watch, checked)) = first {
            let accepted = checked.map(|it| driver.as_mut().work().judge(1, Some(it)));
            won = driver.as_mut().adopt(Marks::since(watch), accepted);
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
        let (Lending(state, operation), setup) = self.into_parts();
        let is_plain = setup.awaits_plainly();
        let Setup { policy, timer, hooks, goal, .. } = setup;
        policy.refuse_hedge("`retry_mut` lends its state to one attempt at a time");
        let (mut work, mut first) = (Function::new(hooks, goal), None);
        if is_plain {
            match plainly(policy, pin!(Some(operation.clone()(state))), &mut work).await {
                Continue(seen) => first = Some(seen),
                Break(verdict) => return verdict,
            }
        }
        let mut driver = pin!(Driver::new(policy, timer, work));
        let mut won = first.and_then(|(marks, it)| driver.as_mut().adopt(marks, Some(it)));
        loop {
            let (mut attempts, state) = (pin!(Seats::empty()), &mut *state);
            driver.as_mut().launch(attempts.as_mut(), |_, _| operation.clone()(state));
            let due =
                poll_fn(|cx| driver.as_mut().poll_until_due(attempts.as_mut(), won.take(), cx));
            if let Some(verdict) = due.await {
                return verdict;
            }
        }
    }
}

/// Runs a whole call of `work`, whose attempts `send` begins.
#[cfg(feature = "_http")]
pub(crate) async fn drive<W: Work, A: Future<Output = W::Returned>>(
    policy: &Policy,
    mut work: W,
    mut send: impl FnMut(&mut W, Attempt) -> A,
) -> W::Output {
    let rest = {
        let first = if policy.is_plain && !super::nested::has_limit() {
            let unanswered = Unanswered(policy, work.describe());
            let attempt = pin!(Some(send(&mut work, Attempt::FIRST)));
            let ended = plainly(policy, attempt, &mut work).await;
            core::mem::forget(unanswered);
            match ended {
                Continue(seen) => Some(seen),
                Break(output) => return output,
            }
        } else {
            None
        };
        // Boxed, or every call would be as large, and as slow to allocate and to move.
        std::boxed::Box::pin(async move {
            let mut driver = pin!(Driver::new(policy, super::timer::Runtime, work));
            let mut won = first.and_then(|(marks, it)| driver.as_mut().adopt(marks, Some(it)));
            let mut attempts = pin!(Seats::empty());
            poll_fn(|cx| driver.as_mut().poll(attempts.as_mut(), &mut send, won.take(), cx)).await
        })
    };
    rest.await
}

/// A request that is dropped in flight may have been applied, which only a call can report.
#[cfg(feature = "_http")]
struct Unanswered<'p>(&'p Policy, crate::machine::Start);

#[cfg(feature = "_http")]
impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        super::run::cancel(self.0, super::timer::Runtime, self.1);
    }
}

/// Makes a first attempt without a call. That ends the call, or else the driver adopts it.
#[inline]
async fn plainly<W: Work>(
    policy: &Policy,
    mut attempt: Pin<&mut Option<impl Future<Output = W::Returned>>>,
    work: &mut W,
) -> ControlFlow<W::Output, (Marks, Result<W::Value, Failure>)> {
    policy.count(Count::Calls, 1);
    let mut marks = Marks::NONE;
    let ended = |cx: &mut Context<'_>| marks.watch(None, || poll_and_drop(attempt.as_mut(), cx));
    let returned = poll_fn(ended).await;
    match work.accept(1, Some(returned)) {
        Ok(value) if !policy.wants_success(work.keys().unwrap_or(Keys::NONE)) => {
            Break(work.succeed(value))
        }
        accepted => Continue((marks, accepted)),
    }
}
