//! Follows the quota that a server reports in its headers.
//!
//! Calls go freely while the server says that some is left. Once it has run out, they wait for the
//! reset and then go evenly, which is safe under a bucket and under both kinds of window.

use crate::http::Quota;
use crate::time::{MILLISECOND, Nanos, SECOND, from_seconds, seconds};

/// Requests do not arrive as evenly as they leave.
const MARGIN: f64 = 0.98;
/// Resets are given in whole seconds, against a clock that is read in whole seconds.
const ROUNDING: Nanos = 2 * SECOND;
const SLACK: Nanos = 5 * MILLISECOND;
/// What a guessed window shrinks to, after one in which the quota was never half used.
const SHRINK: f64 = 0.7;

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

    /// `longest` is the most that a header can make a call wait.
    pub(super) fn hear(
        &mut self,
        quota: Quota,
        (sent, now): (Nanos, Nanos),
        longest: Nanos,
        is_busy: bool,
    ) {
        let old = self.report;
        if old.is_some_and(|old| sent < old.sent) {
            return;
        }
        let reset_at = now + from_seconds(quota.reset);
        // A reset never moves closer. If it did, the earlier report was wrong or the limit is new.
        let old = old.filter(|old| reset_at + ROUNDING >= old.reset_at.min(now + longest * 1440));
        let old = old.filter(|old| quota.limit.is_none_or(|limit| limit == old.limit));
        let limit =
            quota.limit.unwrap_or(old.map_or(0.0, |it| it.limit).max(quota.remaining + 1.0));
        let is_low = 2.0 * (quota.remaining + 1.0) <= limit;

        let guess = (quota.reset - quota.rounding).max(quota.rounding).max(1e-3);
        let mut window = match old {
            Some(old) if self.even_from.is_some() && !is_low => old.window,
            _ => guess.max(old.map_or(0.0, |old| old.window)),
        };
        if is_low || !is_busy {
            self.last_low = now;
        } else if self.even_from.is_some() && seconds(now - self.last_low.min(now)) > 2.0 * window {
            (window, self.last_low) = (window * SHRINK, now);
        }
        let window = quota.window.unwrap_or(window);

        if old.is_none() || (!is_busy && !is_low) {
            self.even_from = None;
        }
        let room_at = if quota.refills { now } else { reset_at.min(now + longest) };
        let remaining = match old {
            Some(old) if old.sent == sent => old.remaining.min(quota.remaining),
            _ => quota.remaining,
        };
        let longest_turn = longest;
        self.report =
            Some(Report { sent, limit, remaining, reset_at, room_at, window, longest_turn });
    }
}
