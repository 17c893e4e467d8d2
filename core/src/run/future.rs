use core::pin::Pin;
use core::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::call::Step;
use super::hooks::{Goal, Hooks};
use super::judge::{Judge, Verdict};
use super::retry::Lending;
use super::{Attempt, GaveUp, Retry, Timer};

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
        stage: Stage<A, S::Sleep>,
        operation: F,
        judge: Judge<'p, T, E, S, H, U>,
    }
}

pin_project! {
    #[project = Staged]
    enum Stage<A, S> {
        New,
        Attempting { #[pin] attempt: A, #[pin] timeout: Option<S> },
        Waiting { #[pin] sleep: S },
        Ended,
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
        let judge = Judge::new(self.policy, self.timer, self.hooks, self.goal);
        RetryFuture { stage: Stage::New, operation: self.operation, judge }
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
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.drive(cx)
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
    fn drive(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Verdict<T, E, U>> {
        let mut this = self.project();
        loop {
            let step = match this.stage.as_mut().project() {
                Staged::New => this.judge.begin(),
                Staged::Attempting { attempt, timeout } => {
                    let returned = ready!(this.judge.call.poll_attempt(attempt, timeout, cx));
                    this.stage.set(Stage::Ended);
                    this.judge.end(returned)
                }
                Staged::Waiting { sleep } => {
                    ready!(sleep.poll(cx));
                    this.judge.admit(true)
                }
                Staged::Ended => panic!("a retried call was polled after it ended"),
            };
            let call = &mut this.judge.call;
            match step {
                Step::Send(attempt) => {
                    let timeout = attempt.timeout.map(|limit| call.timer.sleep(limit));
                    let attempt = call.watch(|| (this.operation)(attempt));
                    this.stage.set(Stage::Attempting { attempt, timeout });
                }
                Step::Wait(delay) => {
                    this.stage.set(Stage::Waiting { sleep: call.timer.sleep(delay) })
                }
                Step::Done(verdict) => {
                    this.stage.set(Stage::Ended);
                    return Poll::Ready(verdict);
                }
            }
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
        let mut judge = Judge::new(self.policy, self.timer, self.hooks, self.goal);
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
