//! The blocking driver.

use super::function::{Checked, Function, Setup, Verdict};
use super::hooks::{Goal, Hooks};
use super::nested::{Marks, Watch};
use super::run::Run;
use super::work::Work;
use super::{Attempt, GaveUp, Retry, Timer};
use crate::host::settings::Keys;
use crate::machine::{Action, Count, Input};

impl<F, T, E: 'static, S, H, U> Retry<'_, F, Result<T, E>, T, E, S, H, U>
where
    F: FnMut(Attempt) -> Result<T, E>,
    S: Timer<Sleep = ()>,
    H: Hooks<T, E>,
    U: Goal<T>,
{
    /// Runs a blocking operation, and sleeps on this thread between its attempts.
    ///
    /// ```
    /// let port = relance::Policy::default().retry(|| "8080".parse::<u16>()).call()?;
    /// assert_eq!(port, 8080);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn call(self) -> Result<T, GaveUp<E, U::Pending>> {
        const { assert!(!H::IS_ASYNC, "a blocking call takes `on_retry`, not `on_retry_async`") }
        let (mut operation, mut setup) = self.into_parts();
        if !setup.starts_plainly() {
            return drive(operation, setup, None);
        }
        setup.policy.count(Count::Calls, 1);
        let watch = Watch::start();
        match setup.check(operation(Attempt::FIRST)) {
            Ok(value) if !setup.policy.wants_success(Keys::NONE) => Ok(value),
            checked => drive(operation, setup, Some((watch, checked))),
        }
    }
}

#[inline(never)]
fn drive<T, E: 'static, S: Timer<Sleep = ()>, H: Hooks<T, E>, U: Goal<T>>(
    mut operation: impl FnMut(Attempt) -> Result<T, E>,
    Setup { policy, timer, hooks, goal, .. }: Setup<'_, S, H, U>,
    first: Option<(Watch, Checked<T, E, U>)>,
) -> Verdict<T, E, U> {
    policy.refuse_hedge("a blocking call makes one attempt at a time");
    let (mut run, mut won) = (Run::new(policy, timer, Function::new(hooks, goal)), None);
    run.inherit();
    let mut input = first.map_or(Input::Start, |(watch, checked)| {
        let accepted = run.work.judge(1, Some(checked));
        run.land(1, accepted, Marks::since(watch), &mut won)
    });
    loop {
        let action = run.advance(input);
        #[cfg(feature = "std")]
        let action =
            if let Action::Park(_) = action { super::parking::park(&mut run) } else { action };
        input = match action {
            Action::Send { attempt: number, timeout, .. } => {
                run.work.forget(false);
                let (mut marks, limit) = (Marks::NONE, run.limit(timeout, false));
                let returned = marks.watch(limit, || operation(Attempt { number, timeout }));
                let accepted = run.work.accept(number, Some(returned));
                run.land(number, accepted, marks, &mut won)
            }
            Action::Sleep(delay) => {
                run.sleep(delay);
                Input::Timer
            }
            Action::Finish(ending) => return run.finish(ending, won),
            _ => Input::Next,
        };
    }
}
