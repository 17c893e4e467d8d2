use core::convert::Infallible;
use core::error::Error;
use core::fmt;

use super::RetryInfo;
use super::nested::Claim;
use crate::Reason;
use crate::host::errors::View;

/// The error of a call that did not succeed: the last failure, the attempt count and the reason.
///
/// `T` is the result type of a call with [`until`](crate::Retry::until).
///
/// ```
/// let policy = relance::Policy::builder().attempts(2).build()?;
/// let gave_up = policy.retry(|| Err::<(), _>("down")).sleep(|_| ()).call().unwrap_err();
/// assert_eq!(gave_up.to_string(), "gave up after 2 attempts (attempts): down");
/// # Ok::<(), relance::SettingError>(())
/// ```
pub struct GaveUp<E, T = Infallible>(Held<Account<E, T>>);

/// A box keeps the `Result` of a successful call in registers.
#[cfg(feature = "std")]
type Held<T> = std::boxed::Box<T>;
#[cfg(not(feature = "std"))]
type Held<T> = T;

pub(super) struct Account<E, T> {
    pub(super) last: Option<Last<E, T>>,
    pub(super) timed_out: bool,
    pub(super) info: RetryInfo,
    pub(super) view: View<E>,
    pub(super) claim: Claim,
}

/// What the operation last returned.
#[derive(Debug)]
pub(super) enum Last<E, T> {
    Error(E),
    Pending(T),
}

impl<E, T> GaveUp<E, T> {
    pub(super) fn new(account: Account<E, T>) -> Self {
        Self(Held::from(account))
    }

    /// Why there were no more attempts.
    pub fn reason(&self) -> Reason {
        self.0.info.reason
    }

    /// How many attempts were made.
    pub fn attempts(&self) -> u32 {
        self.0.info.attempts
    }

    /// The attempts and the reason, with the time waited and the last hint.
    pub fn info(&self) -> RetryInfo {
        self.0.info
    }

    /// Whether a time limit cut the last attempt short. The error or result is then that of the
    /// last attempt that ended by itself.
    pub fn timed_out(&self) -> bool {
        self.0.timed_out
    }

    /// The error that the operation last returned. There is none if every attempt timed out, the
    /// first was refused, or polling ran out.
    pub fn error(&self) -> Option<&E> {
        match &self.0.last {
            Some(Last::Error(error)) => Some(error),
            _ => None,
        }
    }

    /// Takes the [`error`](Self::error) out.
    pub fn into_error(self) -> Option<E> {
        let Some(Last::Error(error)) = self.0.last else { return None };
        self.0.claim.pass_on();
        Some(error)
    }

    /// The last value that `until` did not accept.
    ///
    /// ```
    /// let policy = relance::Policy::default();
    /// let poll = policy.retry(|| Ok::<_, ()>("queued")).until(|state| *state == "done");
    /// assert_eq!(poll.sleep(|_| ()).call().unwrap_err().result(), Some(&"queued"));
    /// ```
    pub fn result(&self) -> Option<&T> {
        match &self.0.last {
            Some(Last::Pending(result)) => Some(result),
            _ => None,
        }
    }

    /// Takes the [`result`](Self::result) out.
    pub fn into_result(self) -> Option<T> {
        let Some(Last::Pending(result)) = self.0.last else { return None };
        Some(result)
    }
}

#[cfg(feature = "std")]
impl<E: From<std::io::Error>, T> GaveUp<E, T> {
    pub(super) fn into_own(self) -> E {
        let Account { last, timed_out, info, claim, .. } = *self.0;
        claim.pass_on();
        match last {
            Some(Last::Error(error)) => error,
            _ => GaveUp::without_error(info, timed_out).into_io().into(),
        }
    }
}

#[cfg(feature = "std")]
impl GaveUp<Infallible> {
    /// For a call that timed out or was refused, and so has no error of its own.
    pub(crate) fn without_error(info: RetryInfo, timed_out: bool) -> Self {
        Self::new(Account { last: None, timed_out, info, view: |_| None, claim: Claim::default() })
    }
}

#[cfg(feature = "std")]
impl<E: fmt::Debug + fmt::Display + Send + Sync + 'static> GaveUp<E> {
    pub(crate) fn into_io(self) -> std::io::Error {
        use std::io::ErrorKind::{Other, TimedOut};

        std::io::Error::new(if self.timed_out() { TimedOut } else { Other }, self)
    }
}

impl<E: fmt::Debug, T: fmt::Debug> fmt::Debug for GaveUp<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GaveUp")
            .field("last", &self.0.last)
            .field("timed_out", &self.0.timed_out)
            .field("info", &self.0.info)
            .finish()
    }
}

impl<E: fmt::Display, T> fmt::Display for GaveUp<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RetryInfo { attempts, reason, .. } = self.0.info;
        match attempts {
            0 => write!(f, "refused before the first attempt ({reason})")?,
            1 => write!(f, "gave up after 1 attempt ({reason})")?,
            _ => write!(f, "gave up after {attempts} attempts ({reason})")?,
        }
        match (&self.0.last, self.0.timed_out) {
            (Some(Last::Error(error)), false) => write!(f, ": {error}"),
            (Some(Last::Error(error)), true) => write!(f, ": timed out, and before that: {error}"),
            (Some(Last::Pending(_)), _) => f.write_str(": the result is still pending"),
            (None, true) => f.write_str(": timed out"),
            (None, false) => Ok(()),
        }
    }
}

/// `E` need not be an [`Error`], so that `?` also works on a `String`, a boxed error or anyhow's.
impl<E: fmt::Debug + fmt::Display, T: fmt::Debug> Error for GaveUp<E, T> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        (self.0.view)(self.error()?)
    }
}

/// Gives the operation's own error back, so that `?` works in a function that returns `io::Result`.
#[cfg(feature = "std")]
impl From<GaveUp<std::io::Error>> for std::io::Error {
    fn from(gave_up: GaveUp<Self>) -> Self {
        if gave_up.timed_out() || gave_up.error().is_none() {
            gave_up.into_io()
        } else {
            gave_up.into_own()
        }
    }
}
