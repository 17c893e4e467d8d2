use core::fmt;
use core::hash::{BuildHasher, Hash};
use core::time::Duration;
use std::hash::RandomState;
use std::sync::Arc;

use super::sync::{Mutex, lock};
use crate::SettingError;
use crate::guards::{HedgeState, HedgeTable};

/// Sends one copy of an async attempt that is slow, and takes the first success. Clones share what
/// it has learnt, and its allowance.
///
/// The default learns for each origin how slow that is. It adds at most a tenth to the requests,
/// and a fiftieth while its copies do not win.
#[derive(Clone)]
pub struct Hedge(Arc<Inner>);

struct Inner {
    hasher: RandomState,
    table: Mutex<HedgeTable>,
}

impl Hedge {
    /// A hedge whose copy is due after this fixed time.
    pub fn after(after: Duration) -> Result<Self, SettingError> {
        HedgeState::new(Some(after.into())).map(Self::from)
    }

    /// The key of an origin, for [`update`](Self::update).
    pub fn key(&self, origin: impl Hash) -> u64 {
        self.0.hasher.hash_one(origin)
    }

    /// Runs `update` on the state of `key`, as [`Host::hedge`](crate::machine::Host::hedge) asks.
    /// A plain retry uses the key 0.
    pub fn update<R>(&self, key: u64, update: impl FnOnce(&mut HedgeState) -> R) -> R {
        update(lock(&self.0.table).state(key))
    }
}

impl From<HedgeState> for Hedge {
    fn from(fresh: HedgeState) -> Self {
        Self(Arc::new(Inner {
            hasher: RandomState::new(),
            table: Mutex::new(HedgeTable::new(fresh)),
        }))
    }
}

impl Default for Hedge {
    fn default() -> Self {
        HedgeState::default().into()
    }
}

impl fmt::Debug for Hedge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hedge").finish_non_exhaustive()
    }
}
