use core::pin::Pin;
use core::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::call::{Step, Watch};
use super::gave_up::Last;
use super::hooks::{Goal, Hooks};
use super::judge::{Judge, Setup, Verdict, accept};
use super::retry::Lending;
use super::{Attempt, GaveUp, Retry, Timer};

const POLLED_AFTER_END: &str = "a retried call was polled after it ended";

/// What was watched of it, and how it failed, if it has ended.
type FirstAttempt<E, P> = (Watch, Option<Last<E, P>>);

pin_project! {
    /// An async call. It allocates nothing, and is `Send` if its parts are. Dropping it cancels
    /// the attempt or the wait, and returns what the attempt held of the guards.
    ///
    /// ```
    /// # #[cfg(feature = "tokio")] #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let policy = relance::Policy::default();
    /// let future = policy.retry(|| async { Ok::<_, ()>(7) }).into_future();
    /// assert_eq!(future.await.unwrap(), 7);
    /// # } #[cfg(not(feature = "tokio"))] fn main() {}
    /// ```
    #[must_use = "a future does nothing until it is awaited"]
    pub struct RetryFuture<'p, F, A, T, E, S: Timer, H, U: Goal<T>> {
        // First, so that an attempt is dropped before its slot is given to another.
        #[pin]
        attempt: Option<A>,
        operation: F,
        // A plain policy's first attempt runs on this alone. Anything more turns it into `running`.
        setup: Option<Setup<'p, S, H, U>>,
        #[pin]
        running: Option<Running<Judge<'p, T, E, S, H, U>, S::Sleep>>,
    }
}

pin_project! {
    struct Running<J, Z> {
        // The attempt's timeout, or without an attempt the wait for the next.
        #[pin]
        sleep: Option<Z>,
        judge: J,
    }
}

impl<'p, F, A, T, E: 'static, S, H, U> IntoFuture for Retry<'p, F, T, E, S, H, U>
where
    F: FnMut(Attempt) -> A,
    A: Future<Output = Result<T, E>>,
    S: Timer<Sleep: Future>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    type Output = Result<T, GaveUp<E, U::Pending>>;
    type IntoFuture = RetryFuture<'p, F, A, T, E, S, H, U>;

    #[inline]
    fn into_future(self) -> Self::IntoFuture {
        RetryFuture {
            attempt: None,
            operation: self.operation,
            setup: Some(self.setup),
            running: None,
        }
    }
}

impl<F, A, T, E: 'static, S, H, U> Future for RetryFuture<'_, F, A, T, E, S, H, U>
where
    F: FnMut(Attempt) -> A,
    A: Future<Output = Result<T, E>>,
    S: Timer<Sleep: Future>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    type Output = Result<T, GaveUp<E, U::Pending>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.as_mut().project();
        let Some(setup) = this.setup.as_mut().filter(|setup| setup.policy.is_plain) else {
            return self.drive(None, cx);
        };
        let watch = Watch::start();
        if this.attempt.is_none() {
            setup.policy.count_call();
            this.attempt.set(Some((this.operation)(Attempt::FIRST)));
        }
        let polled = this.attempt.as_mut().as_pin_mut().map(|attempt| attempt.poll(cx));
        let Some(Poll::Ready(returned)) = polled else {
            return if watch.saw_give_up() {
                self.drive(Some((watch, None)), cx)
            } else {
                Poll::Pending
            };
        };
        this.attempt.set(None);
        match accept(&mut setup.goal, returned) {
            Ok(value) => {
                *this.setup = None;
                Poll::Ready(Ok(value))
            }
            Err(last) => self.drive(Some((watch, Some(last))), cx),
        }
    }
}

impl<F, A, T, E: 'static, S, H, U> RetryFuture<'_, F, A, T, E, S, H, U>
where
    F: FnMut(Attempt) -> A,
    A: Future<Output = Result<T, E>>,
    S: Timer<Sleep: Future>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    /// Takes over from `poll`, which passes on what it saw of a plain policy's `first` attempt.
    #[inline(never)]
    fn drive(
        self: Pin<&mut Self>,
        first: Option<FirstAttempt<E, U::Pending>>,
        cx: &mut Context<'_>,
    ) -> Poll<Verdict<T, E, U>> {
        let mut this = self.project();
        let setup = this.setup.take();
        let is_new = setup.is_some();
        if let Some(setup) = setup {
            this.running.set(Some(Running { sleep: None, judge: Judge::new(setup) }));
        }
        let running = this.running.as_pin_mut().expect(POLLED_AFTER_END).project();
        let (judge, mut sleep) = (running.judge, running.sleep);
        let mut step = match first {
            Some((watch, last)) => {
                judge.call.end_watch(watch);
                last.map(|last| judge.fail(Some(last)))
            }
            None => is_new.then(|| judge.begin()),
        };
        loop {
            match step {
                Some(Step::Send(attempt)) => {
                    sleep.set(attempt.timeout.map(|limit| judge.call.timer.sleep(limit)));
                    this.attempt.set(Some(judge.call.watch(|| (this.operation)(attempt))));
                }
                Some(Step::Wait(delay)) => sleep.set(Some(judge.call.timer.sleep(delay))),
                Some(Step::Done(verdict)) => return Poll::Ready(verdict),
                None => {}
            }
            step = Some(if let Some(attempt) = this.attempt.as_mut().as_pin_mut() {
                let returned = ready!(judge.call.poll_attempt(attempt, sleep.as_mut(), cx));
                this.attempt.set(None);
                sleep.set(None);
                judge.end(returned)
            } else {
                ready!(sleep.as_mut().as_pin_mut().expect(POLLED_AFTER_END).poll(cx));
                sleep.set(None);
                judge.admit(true)
            });
        }
    }
}

impl<X: ?Sized, F, T, E: 'static, S, H: Hooks<T, E>, U: Goal<T>>
    Retry<'_, Lending<'_, X, F>, T, E, S, H, U>
where
    F: AsyncFnOnce(&mut X) -> Result<T, E> + Clone,
    S: Timer<Sleep: Future>,
{
    /// Runs the operation of [`Policy::retry_mut`](crate::Policy::retry_mut). Its future has no
    /// name in stable Rust, so `.await` alone cannot.
    ///
    /// ```
    /// # #[cfg(feature = "tokio")] #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let (policy, mut lines) = (relance::Policy::default(), vec!["ready"]);
    /// let line = policy.retry_mut(&mut lines, async |lines| lines.pop().ok_or("empty")).run().await;
    /// assert_eq!(line.unwrap(), "ready");
    /// # } #[cfg(not(feature = "tokio"))] fn main() {}
    /// ```
    pub async fn run(self) -> Result<T, GaveUp<E, U::Pending>> {
        let Lending(state, operation) = self.operation;
        let mut judge = Judge::new(self.setup);
        let mut step = judge.begin();
        loop {
            step = match step {
                Step::Send(attempt) => {
                    let returned =
                        judge.call.within(attempt.timeout, operation.clone()(state)).await;
                    judge.end(returned)
                }
                Step::Wait(delay) => {
                    judge.call.timer.sleep(delay).await;
                    judge.admit(true)
                }
                Step::Done(verdict) => return verdict,
            };
        }
    }
}
