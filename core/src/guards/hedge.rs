//! When to send a copy of a slow attempt, and whether one can be afforded.

use super::latencies::Latencies;
use crate::settings::{Setting, SettingError, Value};
use crate::time::Nanos;

/// Tokens are kept in tenths, which is what a call earns.
const TOKEN: u16 = 10;
const CAPACITY: u16 = 10 * TOKEN;
/// While hedges do not win they are only load, and just enough are sent to notice a change.
const LOSING_COST: u16 = 5 * TOKEN;
/// The share of recent hedges that must have won, out of `ALL_WON`.
const WINNING: u16 = ALL_WON / 3;
const ALL_WON: u16 = 4096;
/// About this many hedges count as recent.
const MEMORY: u16 = 64;
const ORIGINS: usize = 64;

/// What a hedge has learnt of one origin, as plain data.
#[derive(Clone, Copy, Debug)]
pub struct HedgeState {
    after: Option<Nanos>,
    latencies: Latencies,
    tokens: u16,
    wins: u16,
}

impl HedgeState {
    /// With `after`, a copy is due after that fixed time. Without it, the time is learnt.
    pub fn new(after: Option<Value<'_>>) -> Result<Self, SettingError> {
        let after = after.map(|after| Setting::After.time_limit(after)).transpose()?;
        Ok(Self { after, ..Self::default() })
    }

    /// How long an attempt may run before its copy is due. A first attempt earns its share.
    pub(crate) fn delay(&mut self, is_first: bool) -> Option<Nanos> {
        self.tokens = (self.tokens + u16::from(is_first)).min(CAPACITY);
        // When more than 5% stall, the 95th percentile is itself a stall.
        self.after.or_else(|| {
            Some(self.latencies.percentile(95)?.min(3 * self.latencies.percentile(50)?))
        })
    }

    pub(crate) fn can_pay(&self) -> bool {
        self.tokens >= self.cost()
    }

    /// Whether the copy is paid for. It counts as lost until it has [`won`](Self::won).
    pub(crate) fn pay(&mut self) -> bool {
        let can_pay = self.can_pay();
        if can_pay {
            self.tokens -= self.cost();
            self.wins -= self.wins / MEMORY;
        }
        can_pay
    }

    fn cost(&self) -> u16 {
        if self.wins >= WINNING { TOKEN } else { LOSING_COST }
    }

    pub(crate) fn won(&mut self) {
        self.wins = (self.wins + ALL_WON / MEMORY).min(ALL_WON);
    }

    /// An attempt took this long, or would have taken longer.
    pub(crate) fn took(&mut self, time: Nanos) {
        self.latencies.record(time);
    }

    /// A server that throttles one call, or lets it time out, can bear no copies of the others.
    pub(crate) fn stand_down(&mut self) {
        // One copy that wins shows that they help again.
        (self.tokens, self.wins) = (0, self.wins.min(WINNING - 1));
    }
}

impl Default for HedgeState {
    fn default() -> Self {
        Self {
            after: None,
            latencies: Latencies::default(),
            tokens: CAPACITY,
            wins: ALL_WON / 5 * 2,
        }
    }
}

/// A hedge's state for each of the 64 origins that it served last.
#[derive(Clone, Debug)]
pub struct HedgeTable {
    fresh: HedgeState,
    uses: u64,
    /// The key, its last use, and its state.
    origins: [Option<(u64, u64, HedgeState)>; ORIGINS],
}

impl HedgeTable {
    /// Every origin starts as `fresh`.
    #[inline]
    pub fn new(fresh: HedgeState) -> Self {
        Self { fresh, uses: 0, origins: [None; ORIGINS] }
    }

    /// The state of `key`: a hash of the origin, or 0 for a plain retry.
    pub fn state(&mut self, key: u64) -> &mut HedgeState {
        self.uses += 1;
        let mut chosen = (0, u64::MAX);
        for (index, origin) in self.origins.iter().enumerate() {
            match origin {
                Some((other, used, _)) if *other != key => {
                    if *used < chosen.1 {
                        chosen = (index, *used);
                    }
                }
                // Places fill in order, so the key is not behind an empty one.
                _ => {
                    chosen = (index, 0);
                    break;
                }
            }
        }
        let place = &mut self.origins[chosen.0 % ORIGINS];
        place.take_if(|(other, ..)| *other != key);
        let (_, used, state) = place.get_or_insert((key, 0, self.fresh));
        *used = self.uses;
        state
    }
}
