//! One guard's link to its fleet: when to exchange, and what to make of a store that fails.

use core::time::Duration;

use rand::SeedableRng;

use super::notice::{Notice, Outage};
use super::wire::{Command, Reply, Report, View};
use crate::settings::{Random, draw};
use crate::time::{MILLISECOND, Nanos, duration, nanos};

/// The longest time between exchanges. News needs two of them to cross the fleet.
pub(super) const BEAT: Nanos = 400 * MILLISECOND;
/// No news brings an exchange closer than this to the last.
const SHORTEST_GAP: Nanos = 2 * MILLISECOND;
/// The store is lost once this many looks, this far apart, have found no reply. They are counted,
/// so that a process that was itself stalled does not blame the store.
const LOOKS: u8 = 4;
const LOOK: Nanos = 250 * MILLISECOND;

/// What a kind of guard says to its fleet, and does about the answer.
pub trait Role: Default {
    /// The guard's state.
    type Guard;
    /// What its key ends with.
    const SUFFIX: &str;

    /// Takes charge of a guard, which may be a copy of another member's, made by `fork()`.
    #[doc(hidden)]
    fn join(&mut self, guard: &mut Self::Guard, now: Nanos);
    /// When it needs an exchange, if the last ended at `last`.
    #[doc(hidden)]
    fn due(&self, guard: &Self::Guard, last: Nanos) -> Option<Nanos>;
    #[doc(hidden)]
    fn report(&mut self, guard: &mut Self::Guard, now: Nanos) -> Report;
    #[doc(hidden)]
    fn hear(&mut self, guard: &mut Self::Guard, report: &Report, view: &View, now: Nanos);
    /// Goes on without the ledger. `processes` is the fleet's size, if another format holds the key.
    #[doc(hidden)]
    fn go_alone(&mut self, guard: &mut Self::Guard, processes: Option<f64>, now: Nanos);
}

/// What the host of a [`Member`] does next. Then it polls again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Start this on the store without waiting for it, and give its end to [`Member::hear`].
    Send(Command),
    /// Wait this long, or until the command ends or a call uses the guard.
    Wait(Duration),
    /// Log a warning.
    Log(Notice),
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Resting {
        since: Nanos,
        until: Nanos,
    },
    /// One command is out at a time, so that none pile up in a client that has lost its server.
    Asking {
        report: Report,
        with_script: bool,
        looks: u8,
        look_at: Nanos,
    },
    /// The store may only have lost the script. The same serial number makes it count once.
    Repeating(Report),
}

/// One guard's link to its fleet, as plain data. See the [module](super).
#[derive(Clone, Copy, Debug)]
pub struct Member<R> {
    role: R,
    id: u64,
    serial: u64,
    stage: Stage,
    /// The notices that hold now, and those that held when the host was last told.
    holding: u8,
    told: u8,
}

impl<R: Role> Member<R> {
    /// `seed` must differ from that of every other member.
    pub fn new(guard: &mut R::Guard, seed: u64, now: Duration) -> Self {
        let mut role = R::default();
        role.join(guard, nanos(now));
        // Lua's numbers are floats, and the ledger takes 0 for nobody.
        let id = seed % (1 << 48) + 1;
        let stage = Stage::Resting { since: 0, until: 0 };
        Self { role, id, serial: 0, stage, holding: 0, told: 0 }
    }

    /// What to do now. All members of one store in this process share `outage`.
    pub fn poll(&mut self, guard: &mut R::Guard, outage: &mut Outage, now: Duration) -> Step {
        let now = nanos(now);
        if let Stage::Asking { looks, look_at, .. } = &mut self.stage {
            if now >= *look_at {
                (*looks, *look_at) = (looks.saturating_add(1), now + LOOK);
            }
            if *looks >= LOOKS {
                self.lose(guard, now);
            }
        }
        while let Some(notice) = self.next_notice() {
            if outage.admits(notice) {
                return Step::Log(notice);
            }
        }
        match self.stage {
            Stage::Asking { look_at, .. } => Step::Wait(duration(look_at - now)),
            Stage::Repeating(report) => self.send(report, true, now),
            Stage::Resting { since, until } => {
                let is_heard = self.holding & (Notice::Lost.bit() | Notice::Guest.bit()) == 0;
                let sooner = self.role.due(guard, since).filter(|_| is_heard);
                let due = sooner.map_or(until, |due| due.max(since + SHORTEST_GAP).min(until));
                if now < due {
                    return Step::Wait(duration(due - now));
                }
                self.serial += 1;
                let report = self.role.report(guard, now);
                self.send(report, self.serial == 1, now)
            }
        }
    }

    /// The command has ended, with these numbers. A failure has none.
    pub fn hear(&mut self, guard: &mut R::Guard, reply: &[f64], now: Duration) {
        let Stage::Asking { report, with_script, .. } = self.stage else { return };
        let now = nanos(now);
        let mut random = Random::seed_from_u64(self.id ^ now);
        self.stage =
            Stage::Resting { since: now, until: now + draw(&mut random, BEAT / 4 * 3, BEAT) };
        match Reply::read(reply) {
            Some(Reply::Ledger(view)) => {
                self.role.hear(guard, &report, &view, now);
                self.holding = (u8::from(view.guests > 0.0) * Notice::Guests.bit())
                    | (u8::from(view.terms.0 != view.terms.1) * Notice::Settings.bit());
            }
            Some(Reply::Foreign(processes)) => {
                self.role.go_alone(guard, Some(processes), now);
                self.holding = Notice::Guest.bit();
            }
            None if with_script => self.lose(guard, now),
            None => self.stage = Stage::Repeating(report),
        }
    }

    /// It will not be polled again. The guard goes on as if the store were lost.
    pub fn leave(&mut self, guard: &mut R::Guard, outage: &mut Outage, now: Duration) {
        self.role.go_alone(guard, None, nanos(now));
        if core::mem::take(&mut self.told) & Notice::Lost.bit() != 0 {
            outage.admits(Notice::Back);
        }
    }

    fn send(&mut self, report: Report, with_script: bool, now: Nanos) -> Step {
        self.stage = Stage::Asking { report, with_script, looks: 0, look_at: now + LOOK };
        let arguments = report.arguments(self.id as f64, self.serial as f64);
        Step::Send(Command { with_script, arguments })
    }

    fn lose(&mut self, guard: &mut R::Guard, now: Nanos) {
        self.holding |= Notice::Lost.bit();
        self.role.go_alone(guard, None, now);
    }

    /// Each is told when it begins to hold. Only a lost store's end is told too.
    fn next_notice(&mut self) -> Option<Notice> {
        let is_back = self.told & !self.holding & Notice::Lost.bit() != 0;
        self.told &= self.holding;
        if is_back {
            return Some(Notice::Back);
        }
        let notice =
            Notice::ALL.into_iter().find(|it| self.holding & !self.told & it.bit() != 0)?;
        self.told |= notice.bit();
        Some(notice)
    }
}
