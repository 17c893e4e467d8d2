use core::fmt;
use core::task::Waker;
use core::time::Duration;
use std::sync::Arc;

use super::line::{Lined, Wakeups};
use super::sync::{Mutex, lock};
use super::watcher::Watcher;
use crate::SettingError;
use crate::machine::{Line, RateLimitSettings, RateLimitState, Setting, Value};

/// Makes every attempt wait for its turn. Clones share it. The default learns the limit from 429s
/// and quota headers; a stated quota can only be lowered by them.
///
/// ```
/// use core::time::Duration;
///
/// assert_eq!(relance::RateLimit::default().rate(), None);
/// assert_eq!(relance::RateLimit::new(600, Duration::from_secs(60))?.rate(), Some(10.0));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone)]
pub struct RateLimit(Arc<Inner>);

struct Inner {
    lined: Mutex<Lined<RateLimitState>>,
    watcher: Watcher,
}

impl RateLimit {
    /// A stated quota of `limit` in each `per`, evenly spaced. See [`RateLimit`].
    pub fn new(limit: u32, per: Duration) -> Result<Self, SettingError> {
        Self::builder().limit(limit, per).build()
    }

    /// Starts from a limit that is learnt. See [`RateLimitBuilder`].
    pub fn builder() -> RateLimitBuilder {
        RateLimitSettings::DEFAULT.into()
    }

    /// The cost that it admits in a second. `None` until it knows of a limit.
    pub fn rate(&self) -> Option<f64> {
        lock(&self.0.lined).state.rate()
    }

    /// How many calls wait for a turn.
    pub fn waiting(&self) -> usize {
        lock(&self.0.lined).waiters.len()
    }

    /// Whether its calls have a cost.
    pub fn is_weighted(&self) -> bool {
        lock(&self.0.lined).state.is_weighted()
    }

    /// Forgets all that it has learnt, and every turn taken.
    pub fn reset(&self) {
        self.dismiss(true, RateLimitState::reset);
    }

    /// In a forked child, forgets the parent's calls and keeps what was learnt.
    pub fn after_fork(&self) {
        self.dismiss(false, RateLimitState::forget_calls);
    }

    fn dismiss(&self, are_woken: bool, update: fn(&mut RateLimitState)) {
        let mut wakeups = Wakeups::default();
        let mut lined = lock(&self.0.lined);
        update(&mut lined.state);
        lined.dismiss(are_woken, &mut wakeups);
    }

    #[inline]
    pub(super) fn update<R>(
        &self,
        waker: Option<&Waker>,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> R {
        let mut wakeups = Wakeups::default();
        let mut lined = lock(&self.0.lined);
        let result = lined.update(waker, &mut wakeups, update);
        let has_news = lined.state.needs_store();
        drop(lined);
        self.0.watcher.tell(has_news);
        result
    }

    /// For its link to a fleet, which need not be woken.
    pub(crate) fn update_quietly<R>(&self, update: impl FnOnce(&mut RateLimitState) -> R) -> R {
        update(&mut lock(&self.0.lined).state)
    }

    pub(crate) fn watcher(&self) -> &Watcher {
        &self.0.watcher
    }

    pub(crate) fn is_last(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl From<RateLimitState> for RateLimit {
    fn from(state: RateLimitState) -> Self {
        Self(Arc::new(Inner { lined: Mutex::new(Lined::new(state)), watcher: Watcher::default() }))
    }
}

impl Default for RateLimit {
    fn default() -> Self {
        RateLimitState::unused(RateLimitSettings::DEFAULT).into()
    }
}

impl fmt::Debug for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimit").field("rate", &self.rate()).finish_non_exhaustive()
    }
}

/// Collects a rate limit's settings.
///
/// ```
/// let minute = core::time::Duration::from_secs(60);
/// let tokens = relance::RateLimit::builder().limit(90_000, minute).weighted().queue(500).build()?;
/// assert_eq!(tokens.rate(), Some(1500.0));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[must_use]
pub struct RateLimitBuilder(Result<RateLimitSettings, SettingError>);

impl RateLimitBuilder {
    fn set(self, setting: Setting, value: Value<'_>) -> Self {
        Self(self.0.and_then(|mut it| it.set(setting, value).map(|()| it)))
    }

    /// States the quota: `limit` in each `per`.
    pub fn limit(self, limit: u32, per: Duration) -> Self {
        self.set(Setting::Limit, limit.into()).set(Setting::Per, per.into())
    }

    /// How much of a stated quota may go at once, after idleness: 1.
    pub fn burst(self, burst: u32) -> Self {
        self.set(Setting::Burst, burst.into())
    }

    /// How many calls may wait. Without it, any number may.
    pub fn queue(self, queue: u32) -> Self {
        self.set(Setting::Queue, queue.into())
    }

    /// Counts each call's cost, and follows the server's quota of tokens, not that of requests.
    pub fn weighted(mut self) -> Self {
        if let Ok(settings) = &mut self.0 {
            settings.is_weighted = true;
        }
        self
    }

    /// The rate limit, or the first bad setting.
    pub fn build(self) -> Result<RateLimit, SettingError> {
        RateLimitState::new(self.0?).map(RateLimit::from)
    }
}

impl From<RateLimitSettings> for RateLimitBuilder {
    fn from(settings: RateLimitSettings) -> Self {
        Self(Ok(settings))
    }
}
