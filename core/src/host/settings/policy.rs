//! A policy: the settings, and with `std` what the calls through it share.

use core::time::Duration;

use super::PolicyBuilder;
use super::shared::Attachments;
#[cfg(feature = "std")]
use crate::host::observe::stats;
use crate::machine::{self, Settings};

/// How often, how soon and for how long to retry. Make it once and share it: clones count into the
/// same statistics and use the same guards.
///
/// ```
/// let policy = relance::Policy::builder().attempts(5).build()?;
/// assert_eq!(policy.schedule(1).count(), 4);
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Policy {
    pub(super) settings: Settings,
    pub(super) attachments: Attachments,
    /// Neither a guard nor a time limit bears on a first attempt, so that needs no state.
    pub(crate) is_plain: bool,
    #[cfg(feature = "std")]
    pub(crate) counters: std::sync::Arc<stats::Counters>,
}

/// How a call departs from its policy's settings.
#[derive(Clone, Copy)]
pub(crate) struct Adjustment {
    polls: bool,
    cap: Option<u32>,
}

/// Which part of each guard a call uses, where a guard has one for each origin.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "std"), expect(dead_code))]
pub(crate) struct Keys {
    pub budget: Option<u64>,
    pub credential: u64,
    pub breaker: Option<u64>,
    pub hedge: u64,
    /// They are not worked out yet, so the budget is left alone.
    pub are_unknown: bool,
}

impl Keys {
    pub const NONE: Self =
        Self { budget: None, credential: 0, breaker: None, hedge: 0, are_unknown: false };
}

impl Policy {
    pub(super) fn new(settings: Settings, attachments: Attachments) -> Self {
        Self {
            is_plain: !settings.has_time_limit() && !attachments.guard_first_attempts(),
            settings,
            attachments,
            #[cfg(feature = "std")]
            counters: Default::default(),
        }
    }

    /// Starts from the defaults.
    #[inline]
    pub fn builder() -> PolicyBuilder {
        PolicyBuilder { draft: Ok(Settings::DEFAULT.draft()), attachments: Default::default() }
    }

    /// Starts from this policy. The new one shares its guards, and has statistics of its own.
    pub fn to_builder(&self) -> PolicyBuilder {
        PolicyBuilder { draft: Ok(self.settings.draft()), attachments: self.attachments.clone() }
    }

    /// The settings, as the [state machine](crate::machine) takes them.
    pub const fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What a call changes of the settings, if anything.
    #[inline]
    pub(crate) fn adjustment(&self, polls: bool) -> Option<Adjustment> {
        #[cfg(feature = "std")]
        let cap = super::testing::cap();
        #[cfg(not(feature = "std"))]
        let cap = None;
        (polls != self.settings.polls || cap.is_some()).then_some(Adjustment { polls, cap })
    }

    #[cold]
    pub(crate) fn adjusted(&self, Adjustment { polls, cap }: Adjustment) -> Settings {
        let settings = self.settings.polling(polls);
        cap.map_or(settings, |most| settings.capped(most))
    }

    /// The delays that a call with this seed would sleep, within the limits of
    /// [`machine::schedule`].
    ///
    /// ```
    /// let policy = relance::Policy::builder().jitter(relance::Jitter::None).build()?;
    /// assert!(policy.schedule(1).map(|delay| delay.as_millis()).eq([500, 1000, 2000]));
    /// # Ok::<(), relance::SettingError>(())
    /// ```
    pub fn schedule(&self, seed: u64) -> impl Iterator<Item = Duration> + use<> {
        machine::schedule(self.settings, seed)
    }

    /// Like [`schedule`](Self::schedule), for a call with this [`backoff`](crate::Retry::backoff).
    pub fn schedule_with<F: FnMut(u32) -> Duration>(
        &self,
        seed: u64,
        mut backoff: F,
    ) -> impl Iterator<Item = Duration> + use<F> {
        machine::schedule_with(self.settings, seed, move |attempt| Some(Some(backoff(attempt))))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Settings::DEFAULT.into()
    }
}

impl From<Settings> for Policy {
    fn from(settings: Settings) -> Self {
        Self::new(settings, Default::default())
    }
}
