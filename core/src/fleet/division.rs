//! How a quota is divided: each member gets what it wants, up to an equal part of what the modest
//! ones leave. All amounts are fractions of the quota.

use super::wire::View;
use crate::time::{Nanos, SECOND};

/// What a process takes before it has ever heard of its fleet.
const BLIND: f64 = 0.1;
/// The ledger's shares divide this much. Turns of different processes can fall together, so a
/// fleet stays a little under its quota.
const DIVIDED: f64 = 0.95;
/// This much more is divided equally, so that an idle process can go on if the store is lost.
const FLOOR: f64 = 0.03;
/// A ledger that has forgotten this member has forgotten the others. They get this long to return.
const SETTLING: Nanos = 6 * SECOND;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Division {
    /// 0 until the first reply.
    members: f64,
    guests: f64,
    wants: f64,
    hungers: f64,
    share: f64,
    settling_until: Nanos,
}

impl Division {
    pub(super) fn hear(&mut self, view: &View, now: Nanos) {
        if !view.is_known && self.members > 0.0 {
            self.settling_until = now + SETTLING;
        }
        if view.is_known && view.members >= self.members || now >= self.settling_until {
            (self.members, self.settling_until) = (view.members, 0);
        }
        (self.guests, self.wants, self.hungers) = (view.guests, view.wants, view.hungers);
        self.share = view.share;
    }

    /// Takes one part in `processes`, outside the ledger.
    pub(super) fn stand_apart(&mut self, processes: f64) {
        *self = Self { members: 1.0, guests: processes - 1.0, share: 1.0, ..Self::default() };
    }

    pub(super) fn processes(&self) -> f64 {
        self.members + self.guests
    }

    /// The most that a member can fairly have.
    pub(super) fn fair(&self) -> f64 {
        ((1.0 - self.wants) / (self.hungers + 1.0)).max(1.0 / self.members.max(1.0))
    }

    /// The share to ask for. What nobody wants is divided equally, to be there when calls come.
    pub(super) fn claim(&self, want: f64) -> f64 {
        if self.members == 0.0 {
            return 0.0;
        }
        let spare = if self.hungers > 0.0 { 0.0 } else { (1.0 - self.wants - want).max(0.0) };
        let claim = (want + spare / self.members).min(self.fair());
        if self.settling_until > 0 { claim.min(self.share) } else { claim }
    }

    /// Gives up at once what it no longer claims, since another may be granted that.
    pub(super) fn lower_to(&mut self, claim: f64) {
        self.share = self.share.min(claim);
    }

    pub(super) fn share(&self) -> f64 {
        self.share
    }

    /// What this format's members use together.
    pub(super) fn whole(&self) -> f64 {
        if self.processes() > 1.0 {
            (DIVIDED + FLOOR) * self.members / self.processes()
        } else {
            1.0
        }
    }

    /// What this member uses.
    pub(super) fn part(&self) -> f64 {
        if self.members == 0.0 {
            return BLIND;
        }
        self.whole() * (DIVIDED * self.share + FLOOR / self.members) / (DIVIDED + FLOOR)
    }
}
