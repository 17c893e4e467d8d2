//! A rate limit's part of a fleet's quota. Calls read it; the fleet's member keeps it up to date.
//!
//! A call that is small against the quota goes at the pace of this process's share, and asks
//! nobody. A larger one needs a turn that was booked in the store, since shares would let every
//! process send one at the same moment.

use super::RateLimitState;
use crate::time::{MILLISECOND, Nanos, SECOND, from_seconds, seconds};

/// A call waits this long for a booking's answer, and then goes by the share.
const PATIENCE: Nanos = 75 * MILLISECOND;
/// How soon a call looks again, for that answer and for a larger share.
const GLANCE: Nanos = 3 * MILLISECOND;
const LOOK: Nanos = 50 * MILLISECOND;

/// The call at the front of the line has no booked turn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub(crate) cost: f64,
    pub(crate) since: Nanos,
    /// How long it can wait for its turn.
    pub(crate) patience: Nanos,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Share {
    /// Cost a second.
    pub(crate) rate: f64,
    /// A bucket, as it was at `filled`. A call goes while it is not in debt.
    pub(crate) level: f64,
    pub(crate) depth: f64,
    pub(crate) filled: Nanos,
    /// When its last debt was paid off.
    pub(crate) cleared: Nanos,
    /// The largest cost that needs no booking.
    pub(crate) small: f64,
    /// The cost that is booked. With none, `from` is the soonest that a booking can start.
    pub(crate) booked: f64,
    pub(crate) from: Nanos,
    pub(crate) need: Option<Need>,
    /// The last need came right after a turn, so the time until its own turn is no idleness.
    pub(crate) is_busy: bool,
    pub(crate) last_turn: Nanos,
    /// A server asked the fleet to wait until then, and this process.
    pub(crate) paused_until: Nanos,
    pub(crate) hinted_until: Nanos,
    /// The cost of all turns since the last exchange, and of those that were not booked.
    pub(crate) spent: f64,
    pub(crate) unpaid: f64,
}

impl Share {
    pub(crate) fn level_at(&self, now: Nanos) -> f64 {
        (self.level + self.rate * seconds(now.saturating_sub(self.filled))).min(self.depth)
    }

    fn clears_at(&self) -> Nanos {
        self.filled + from_seconds(-self.level / self.rate)
    }

    /// Brings the bucket up to `now`, so that its rate can change.
    pub(crate) fn fill(&mut self, now: Nanos) {
        let level = self.level_at(now);
        if self.level < 0.0 && level >= 0.0 {
            self.cleared = self.clears_at().min(now);
        }
        (self.level, self.filled) = (level, now);
    }

    fn awaits_store(&self, cost: f64, now: Nanos) -> bool {
        cost > self.small.max(self.booked) && self.need.is_none_or(|it| now < it.since + PATIENCE)
    }

    pub(super) fn ready_at(&self, cost: f64, now: Nanos) -> Nanos {
        let ready = if self.awaits_store(cost, now) {
            self.from.max(now + GLANCE)
        } else if cost > self.small && cost <= self.booked {
            if self.from > now || self.is_busy { self.from } else { 0 }
        } else if self.level < 0.0 {
            self.clears_at().min(now + LOOK)
        } else {
            // A time in the past counts too: the learner takes what follows it for idleness.
            self.cleared
        };
        ready.max(self.paused_until)
    }

    /// Nothing else holds the call at the front back. Gives whether it waits for the store.
    pub(super) fn ask(&mut self, cost: f64, patience: Nanos, now: Nanos) -> bool {
        let asks = self.awaits_store(cost, now)
            && self.from < now.saturating_add(patience)
            && self.paused_until <= now;
        if asks && self.need.is_none() {
            self.need = Some(Need { cost, since: now, patience });
            self.is_busy = self.last_turn > 0 && now < self.last_turn + 2 * LOOK;
        }
        asks && self.from <= now
    }

    /// `Retry-After` cannot say less than one second, so that tells nothing of the other calls.
    pub(super) fn hear_hint(&mut self, hint: Nanos, now: Nanos) {
        if hint != SECOND {
            self.hinted_until = self.hinted_until.max(now + hint);
        }
    }

    pub(super) fn take(&mut self, cost: f64, now: Nanos) {
        (self.spent, self.last_turn) = (self.spent + cost, now);
        if cost <= self.booked {
            self.booked -= cost;
        } else {
            self.unpaid += cost;
        }
        // Booked turns can outrun the share, and must not leave a debt that grows without end.
        (self.level, self.filled) = (self.level_at(now).max(0.0) - cost, now);
    }
}

/// What a rate limit tells its fleet's member.
pub(crate) struct Survey {
    /// Each a cost a second.
    pub(crate) stated: Option<f64>,
    pub(crate) learnt: Option<f64>,
    pub(crate) burst: f64,
    /// When 429s last cut the learnt rate, and whether they are about to.
    pub(crate) cut_at: Nanos,
    pub(crate) is_closed: bool,
    /// The cost of the calls in line.
    pub(crate) waiting: f64,
}

impl RateLimitState {
    pub(crate) fn survey(&self) -> Survey {
        let (cut_at, is_closed) = self.learner.last_cut();
        Survey {
            stated: self.settings.limit.map(|limit| limit * 1e9 / self.settings.per() as f64),
            learnt: self.learner.rate(),
            burst: self.settings.burst(),
            cut_at,
            is_closed,
            waiting: self.queue.cost,
        }
    }

    pub(crate) fn share(&mut self) -> &mut Share {
        self.share.get_or_insert_default()
    }

    /// Whether a call waits for a booking.
    #[inline]
    pub(crate) fn needs_store(&self) -> bool {
        self.share.as_ref().is_some_and(|share| share.need.is_some())
    }

    /// Each call stands for this many of the fleet's, so that what it learns is the fleet's rate.
    pub(crate) fn stand_for(&mut self, calls: f64) {
        self.learner.weight = calls;
    }

    pub(crate) fn adopt(&mut self, rate: f64, is_cut: bool, now: Nanos) {
        self.learner.adopt(rate, is_cut, now);
    }
}
