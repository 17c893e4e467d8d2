//! A rate limit: a stated quota, the server's quota headers and its 429s, of which the strictest
//! gives the next turn.

use core::time::Duration;

use super::allowance::Allowance;
use super::crowd::Crowd;
use super::learner::{Learner, Throttle};
use super::line::{Line, Queue, Waiter};
use super::permit::Stop;
use super::share::Share;
use super::turns::Pacing;
use crate::errors::Reason;
use crate::http::{Quota, Quotas};
use crate::settings::{Problem, RateLimitSettings, Setting, SettingError, Value};
use crate::time::{MILLISECOND, Nanos, SECOND, duration, from_seconds, nanos};

/// The most rate limits that one call can have.
pub const MOST_RATE_LIMITS: usize = 8;
/// A pace is forgotten this long after its last 429.
const REST: Nanos = 60 * SECOND;
/// How late a timer may be, at most, without costing turns.
const LATENESS: f64 = 10.0 * MILLISECOND as f64;

/// Requests do not arrive as evenly as they leave. Once that has cost a 429, turns are this long,
/// and a late one is no longer made up for in full.
const MARGIN: f64 = 1.02;

/// A stated quota, as a bucket that is empty at `due`.
#[derive(Clone, Copy, Debug)]
struct Stated {
    limit: f64,
    burst: f64,
    /// The nanoseconds that one unit of cost takes.
    length: f64,
    /// How much of a late turn's lateness the next turns make up for.
    slack: Nanos,
    margin: f64,
    due: Nanos,
}

impl Stated {
    fn new(limit: f64, per: Nanos, burst: f64) -> Self {
        // Turns that catch up crowd a window, so the slack and the turns together must fit in it.
        let per = per as f64;
        let slack = (per / limit).max(LATENESS.min(per / 100.0));
        let length = (per + slack) / (limit + 1.0);
        Self { limit, burst, length, slack: (0.9 * slack) as Nanos, margin: 1.0, due: 0 }
    }

    #[inline]
    fn ready_at(&self, cost: f64) -> Nanos {
        self.due.saturating_sub(((self.burst - cost) * self.length) as Nanos)
    }

    #[inline]
    fn take(&mut self, cost: f64, has_waited: bool, now: Nanos) {
        let earliest = now.saturating_sub(self.slack);
        if self.due < earliest || self.due == 0 {
            self.due = if has_waited { earliest } else { now };
        }
        self.due += (cost * self.length * self.margin + 0.5) as Nanos;
    }
}

/// How an attempt ended, for a rate limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ended {
    pub(crate) succeeded: bool,
    /// It got a 429, with this hint or 0.
    pub(crate) throttled: Option<Nanos>,
    /// The most that the server can make other calls wait.
    pub(crate) longest_pause: Nanos,
}

/// A rate limit, as plain data. The calls that wait for it are in a [`Line`].
///
/// ```
/// use relance::machine::{RateLimitSettings, RateLimitState, Setting};
///
/// let mut settings = RateLimitSettings::DEFAULT;
/// settings.set(Setting::Limit, 50.into())?;
/// assert_eq!(RateLimitState::new(settings)?.rate(), Some(50.0));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RateLimitState {
    pub(super) settings: RateLimitSettings,
    stated: Option<Stated>,
    allowance: Allowance,
    pub(super) learner: Learner,
    /// With a store, its part of the fleet's quota.
    pub(super) share: Option<Share>,
    pub(super) queue: Queue,
    last_throttled: Nanos,
    /// Only a pace uses it.
    pub(super) crowd: Crowd,
    has_lost_a_call: bool,
}

impl RateLimitState {
    /// A limit that no call has used. See [`RateLimitState`].
    pub fn new(settings: RateLimitSettings) -> Result<Self, SettingError> {
        settings.check()?;
        Ok(Self::unused(settings))
    }

    pub(super) fn unused(settings: RateLimitSettings) -> Self {
        let stated = settings.limit.map(|it| Stated::new(it, settings.per(), settings.burst()));
        Self {
            settings,
            stated,
            allowance: Allowance::default(),
            learner: if stated.is_some() { Learner::SILENT } else { Learner::STARTING },
            share: None,
            queue: Queue::new(settings.queue.unwrap_or(u32::MAX)),
            last_throttled: 0,
            crowd: Crowd::default(),
            has_lost_a_call: false,
        }
    }

    /// A new pace, for [`Guards::pace`](super::Guards::pace).
    pub fn pace() -> Self {
        Self { learner: Learner::SILENT, ..Self::unused(RateLimitSettings::DEFAULT) }
    }

    /// Checks what the user's `cost` function gave.
    pub fn cost(value: Value<'_>) -> Result<f64, SettingError> {
        Setting::Cost.within(value, (0.0, 1e15), Problem::Cost)
    }

    /// Checks how many rate limits a policy was given.
    pub fn count(limits: usize) -> Result<(), SettingError> {
        let (value, range) = (Value::Number(limits as f64), (0.0, MOST_RATE_LIMITS as f64));
        Setting::RateLimit.within(value, range, Problem::RateLimits).map(drop)
    }

    /// The cost that it admits in a second. `None` until it knows of a limit.
    pub fn rate(&self) -> Option<f64> {
        let stated = self.settings.limit.map(|limit| limit * 1e9 / self.settings.per() as f64);
        [stated, self.allowance.rate(), self.learner.rate()].into_iter().flatten().reduce(f64::min)
    }

    /// Whether its calls have a cost.
    pub const fn is_weighted(&self) -> bool {
        self.settings.is_weighted
    }

    /// Whether a pace in whose line nobody waits can be forgotten.
    pub fn is_at_rest(&self, now: Duration) -> bool {
        nanos(now) >= self.last_throttled.max(self.learner.paused_until()) + REST
    }

    /// Forgets all that it has learnt, and every turn taken. Empty its line too.
    pub fn reset(&mut self) {
        *self = Self { share: self.share, ..Self::unused(self.settings) };
    }

    /// After `fork()`, the attempts in flight are the parent's. Empty its line too.
    pub fn forget_calls(&mut self) {
        self.allowance.forget_flights();
        self.queue = Queue::new(self.queue.limit);
    }

    /// The seconds that `cost` takes.
    pub(super) fn length(&self, cost: f64) -> f64 {
        self.rate().map_or(0.0, |rate| cost / rate)
    }

    #[inline]
    fn ready_at(&self, cost: f64, now: Nanos) -> Nanos {
        if self.crowd.has_pass() {
            return 0;
        }
        let share = self.share.as_ref().map_or(0, |share| share.ready_at(cost, now));
        share.max(self.ready_alone_at(cost, now))
    }

    #[inline]
    fn ready_alone_at(&self, cost: f64, now: Nanos) -> Nanos {
        let stated = self.stated.as_ref().map_or(0, |stated| stated.ready_at(cost));
        stated.max(self.learner.ready_at()).max(self.allowance.ready_at(cost, now).unwrap_or(0))
    }

    /// Passes if it is the turn of `waiter`, and else puts it in the line.
    #[inline]
    pub(super) fn ask(
        &mut self,
        line: &mut dyn Line,
        waiter: &mut Waiter,
        cost: f64,
        now: Nanos,
    ) -> Result<(), Stop> {
        if !(0.0..=self.stated.as_ref().map_or(f64::MAX, |stated| stated.limit)).contains(&cost) {
            return Err(Stop::refused(Reason::RateLimited, None));
        }
        let wait = self.ready_at(cost, now).saturating_sub(now);
        let is_front = self.queue.is_front(line, waiter, wait == 0, now);
        if is_front && wait == 0 {
            return Ok(());
        }
        let is_next = is_front && self.ready_alone_at(cost, now) <= now;
        let share = self.share.as_mut().filter(|_| is_next);
        let awaits_store = share.is_some_and(|share| share.ask(cost, waiter.patience, now));
        let is_last = !is_front && !waiter.has_waited() && !waiter.is_ahead;
        let turn_in = wait + if is_last { from_seconds(self.length(self.queue.cost)) } else { 0 };
        if turn_in >= waiter.patience || (!awaits_store && self.queue.is_full(line, waiter, 0)) {
            return Err(Stop::refused(Reason::RateLimited, Some(duration(turn_in))));
        }
        Err(Stop::Wait(self.queue.stand(line, waiter, (cost, Some(wait)), now)))
    }

    /// Takes the turn, unless another thread has just done so.
    #[inline]
    pub(super) fn take(&mut self, cost: f64, has_waited: bool, now: Nanos) -> bool {
        let is_ready = self.ready_at(cost, now) <= now;
        if is_ready {
            self.force(cost, has_waited, now);
        }
        is_ready
    }

    #[inline]
    pub(super) fn force(&mut self, cost: f64, has_waited: bool, now: Nanos) {
        let ready = self.ready_at(cost, now);
        if let Some(stated) = &mut self.stated {
            stated.take(cost, has_waited, now);
        }
        if let Some(share) = &mut self.share {
            share.take(cost, now);
        }
        self.allowance.take(cost, now);
        self.learner.take(cost, ready, has_waited, now);
    }

    /// Records the end of an attempt that took its turn at `sent`, and gives whether that was a
    /// probe that failed.
    #[inline]
    pub(super) fn record(
        &mut self,
        line: &mut dyn Line,
        (cost, sent): (f64, Nanos),
        (ended, quotas): (Ended, Option<&Quotas>),
        now: Nanos,
    ) -> bool {
        let was_ready = (line.waiting() > 0).then(|| self.front_ready_at(line, now));
        self.allowance.land(cost, sent);
        let quota =
            quotas.and_then(|it| if self.settings.is_weighted { it.tokens } else { it.requests });
        // A server that gives more than the stated quota has nothing to add to it.
        let stated = self.stated.as_ref().map_or(f64::INFINITY, |it| 0.95e9 / it.length);
        let was_probe = self.learn(cost, Some(sent), ended, now);
        match quota.filter(Quota::is_legible) {
            Some(quota) if quota.rate().is_some_and(|rate| rate >= stated) => {
                self.allowance.forget()
            }
            Some(quota) => {
                let even = self.allowance.hear(quota, (ended, was_ready.is_some()), (sent, now));
                even.inspect(|&rate| self.learner.expect(rate));
            }
            None => {}
        }
        if was_ready.is_some_and(|was| was > now && self.front_ready_at(line, now) < was) {
            self.queue.wake_front(line);
        }
        was_probe
    }

    fn front_ready_at(&self, line: &dyn Line, now: Nanos) -> Nanos {
        self.ready_at(self.queue.cost / line.waiting() as f64, now)
    }

    #[inline]
    fn learn(&mut self, cost: f64, sent: Option<Nanos>, ended: Ended, now: Nanos) -> bool {
        if let Some(hint) = ended.throttled {
            // On a coarse clock, two calls must not both take the latest 429 for their own.
            self.last_throttled = now.max(self.last_throttled + 1);
            if let Some(stated) = &mut self.stated {
                (stated.margin, stated.slack) = (MARGIN, stated.slack.min(LATENESS as Nanos));
            }
            let throttle = Throttle { sent, hint: hint.min(ended.longest_pause) };
            if let Some(share) = &mut self.share {
                share.hear_hint(throttle.hint, now);
            }
            return self.learner.refused(cost, throttle, now);
        }
        if let Some(sent) = sent.filter(|_| ended.succeeded) {
            self.learner.admitted(sent);
        }
        false
    }

    /// Records the end of an attempt that took no turn of this pace.
    pub(super) fn record_unpaced(&mut self, line: &mut dyn Line, ended: Ended, now: Nanos) {
        self.learner.use_up(ended.succeeded, now);
        self.learn(1.0, None, ended, now);
        self.crowd.count(line.waiting(), now);
        if self.crowd.overtaken(ended.succeeded, now) {
            self.queue.wake_front(line);
        }
    }

    /// What a call that got its 429 at `throttled` does about this pace.
    pub(super) fn advise(&mut self, line: &dyn Line, pacing: Pacing, now: Nanos) -> Advice {
        let left = (pacing.since + pacing.patience).saturating_sub(now);
        self.crowd.count(line.waiting(), now);
        if self.crowd.is_swamped(left == 0, now) || self.learner.shut_for() >= pacing.patience {
            Advice::Leave
        } else if line.waiting() == 0 && self.last_throttled <= pacing.throttled {
            Advice::Go
        } else {
            Advice::Wait(Some(left).filter(|&left| left > 0))
        }
    }

    /// Whether this is the first call that the pace could not save.
    pub(crate) fn lose_call(&mut self) -> bool {
        !core::mem::replace(&mut self.has_lost_a_call, true)
    }
}

pub(super) enum Advice {
    /// It is alone, so its own backoff is all the pace that it needs.
    Go,
    /// It takes its turn, and asks again after this long.
    Wait(Option<Nanos>),
    /// It goes on with ordinary retries.
    Leave,
}
