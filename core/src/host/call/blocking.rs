use super::call::{Step, Watch};
use super::gave_up::Last;
use super::hooks::{Goal, Hooks};
use super::judge::{Judge, Verdict, accept};
use super::{Attempt, GaveUp, Retry, Timer};

impl<F, T, E: 'static, S, H: Hooks<T, E>, U: Goal<T>> Retry<'_, F, T, E, S, H, U>
where
    F: FnMut(Attempt) -> Result<T, E>,
    S: Timer<Sleep = ()>,
{
    /// Runs a blocking operation, and sleeps on this thread between its attempts.
    ///
    /// ```
    /// let port = relance::Policy::default().retry(|| "8080".parse::<u16>()).call()?;
    /// assert_eq!(port, 8080);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn call(mut self) -> Result<T, GaveUp<E, U::Pending>> {
        if !self.setup.policy.is_plain {
            return self.drive(None);
        }
        self.setup.policy.count_call();
        let watch = Watch::start();
        match accept(&mut self.setup.goal, (self.operation)(Attempt::FIRST)) {
            Ok(value) => Ok(value),
            Err(last) => self.drive(Some((watch, last))),
        }
    }

    /// Runs the whole call, or what follows a plain policy's `first` failure.
    #[inline(never)]
    fn drive(self, first: Option<(Watch, Last<E, U::Pending>)>) -> Verdict<T, E, U> {
        let mut operation = self.operation;
        let mut judge = Judge::new(self.setup);
        let mut step = match first {
            Some((watch, last)) => {
                judge.call.end_watch(watch);
                judge.fail(Some(last))
            }
            None => judge.begin(),
        };
        loop {
            step = match step {
                Step::Send(attempt) => {
                    let returned = judge.call.watch(|| operation(attempt));
                    judge.end(Some(returned))
                }
                Step::Wait(delay) => {
                    judge.call.timer.sleep(delay);
                    judge.admit(false)
                }
                Step::Done(verdict) => return verdict,
            };
        }
    }
}
