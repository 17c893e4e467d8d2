//! Follows the quota that a server reports in its headers.
//!
//! Calls go freely while the server says that some is left. Once it has run out, they wait for the
//! reset and then go evenly, which is safe under a bucket and under both kinds of window.

use super::rate_limit::Ended;
use crate::http::Quota;
use crate::time::{MILLISECOND, Nanos, SECOND, from_seconds, seconds};

/// Requests do not arrive as evenly as they leave.
const MARGIN: f64 = 0.98;
/// Resets are given in whole seconds, against a clock that is read in whole seconds.
const ROUNDING: Nanos = 2 * SECOND;
const SLACK: Nanos = 5 * MILLISECOND;
/// What a guessed window shrinks to, after one in which the quota was never half used.
const SHRINK: f64 = 0.7;
const BRIEF: f64 = 2.0;
const SMALL: f64 = 32.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Allowance {
    /// The cost of the attempts that the server may not have counted yet.
    in_flight: f64,
    report: Option<Report>,
    /// When calls go evenly from, since the quota ran out.
    even_from: Option<Nanos>,
    last_turn: Nanos,
    last_cost: f64,
    /// When the quota was last seen half used.
    last_low: Nanos,
    is_aligned: bool,
}

#[derive(Clone, Copy, Debug)]
struct Report {
    /// When the attempt that brought it was sent.
    sent: Nanos,
    limit: f64,
    remaining: f64,
    reset_at: Nanos,
    /// When the quota has room again, should it run out.
    room_at: Nanos,
    /// The seconds in which `limit` is given.
    window: f64,
    longest_turn: Nanos,
}

impl Allowance {
    pub(super) fn rate(&self) -> Option<f64> {
        self.report.filter(|_| self.even_from.is_some()).map(|it| MARGIN * it.limit / it.window)
    }

    /// `None` while the server has room for `cost`.
    #[inline]
    pub(super) fn ready_at(&self, cost: f64, now: Nanos) -> Option<Nanos> {
        let report = self.report.as_ref()?;
        let is_even = self.even_from.is_some_and(|from| now >= from);
        if !is_even && report.remaining - self.in_flight >= cost {
            return None;
        }
        let length = from_seconds(self.last_cost * report.window / (MARGIN * report.limit));
        let due = self.last_turn + length.min(report.longest_turn);
        Some(due.max(self.even_from.unwrap_or(report.room_at)))
    }

    #[inline]
    pub(super) fn take(&mut self, cost: f64, now: Nanos) {
        let ready = self.ready_at(cost, now);
        if ready.is_some() && self.even_from.is_none() {
            (self.even_from, self.last_low) = (Some(now), now);
        }
        self.last_turn = ready.map_or(now, |ready| ready.max(now.saturating_sub(SLACK)));
        self.last_cost = cost;
        self.in_flight += cost;
    }

    #[inline]
    pub(super) fn land(&mut self, cost: f64, sent: Nanos) {
        self.in_flight = (self.in_flight - cost).max(0.0);
        if let Some(report) = self.report.as_mut().filter(|report| sent > report.sent) {
            report.remaining -= cost;
        }
    }

    pub(super) fn forget(&mut self) {
        (self.report, self.even_from) = (None, None);
    }

    pub(super) fn forget_flights(&mut self) {
        self.in_flight = 0.0;
    }

    /// Takes in the report that the attempt sent at `sent` brought. Gives the even rate, if calls
    /// go at it from now on.
    pub(super) fn hear(
        &mut self,
        quota: Quota,
        (ended, is_busy): (Ended, bool),
        (sent, now): (Nanos, Nanos),
    ) -> Option<f64> {
        if self.report.is_some_and(|old| sent < old.sent) {
            return None;
        }
        let reset_at = now + from_seconds(quota.reset);
        // A reset never moves closer. If it did, the earlier report was wrong or the limit is new.
        let old = self.report.filter(|old| {
            reset_at + ROUNDING >= old.reset_at && quota.limit.is_none_or(|it| it == old.limit)
        });
        let most_seen = old.map_or(0.0, |old| old.limit).max(quota.remaining + 1.0);
        let limit = quota.limit.unwrap_or(most_seen);
        let is_low = 2.0 * (quota.remaining + 1.0) <= limit.max(2.0);
        if old.is_none() || (!is_busy && !is_low) {
            self.even_from = None;
        }
        // A window that is aligned with the clock has no rounding to take off.
        let mut old_window = old.map_or(0.0, |old| old.window);
        if !self.is_aligned && self.even_from.is_some() && ended.throttled.is_some() {
            self.is_aligned = true;
            old_window += if old_window > quota.rounding { quota.rounding } else { 0.0 };
        }
        let window = quota.window.unwrap_or_else(|| self.guess(&quota, old_window, is_low, now));
        let remaining = match old {
            Some(old) if old.sent == sent => old.remaining.min(quota.remaining),
            _ => quota.remaining,
        };
        let longest_turn = ended.longest_pause;
        let room_at = if quota.refills { now } else { reset_at.min(now + longest_turn) };
        self.report =
            Some(Report { sent, limit, remaining, reset_at, room_at, window, longest_turn });

        // A burst gains little in so short a window, and the wait for its reset costs as much.
        let starts_even = self.even_from.is_none() && is_busy && quota.is_brief(window);
        if starts_even {
            (self.even_from, self.last_low) = (Some(now), now);
        } else if window > 2.0 * old_window && quota.window.is_none() {
            self.even_from = None;
        }
        self.rate().filter(|_| starts_even)
    }

    /// The window is the longest reset, unless going at that rate leaves the quota half unused.
    fn guess(&mut self, quota: &Quota, old: f64, is_low: bool, now: Nanos) -> f64 {
        let rounding = if self.is_aligned { 0.0 } else { quota.rounding };
        let longest = (quota.reset - rounding).max(quota.rounding).max(1e-3).max(old);
        if is_low || self.even_from.is_none() || quota.is_exact() || quota.reset > old + 2.0 {
            self.last_low = now;
            longest
        } else if seconds(now.saturating_sub(self.last_low)) > 2.0 * old {
            self.last_low = now;
            old * SHRINK
        } else {
            old
        }
    }
}

impl Quota {
    fn is_exact(&self) -> bool {
        self.refills && self.rounding == 0.0
    }

    fn is_brief(&self, window: f64) -> bool {
        window <= BRIEF && !self.refills && self.limit.is_some()
    }

    /// Whether whole seconds can describe it. They cannot, for a small bucket that fills quickly.
    pub(super) fn is_legible(&self) -> bool {
        let is_small = self.limit.is_some_and(|limit| limit < SMALL) && self.reset <= BRIEF;
        !is_small || self.window.is_some() || self.is_exact()
    }
}
