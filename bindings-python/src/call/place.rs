//! Where one call stands among the guards, and what the machine asks of the platform.

use std::hash::Hash;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use pyo3::prelude::*;
use relance::http::Quotas;
use relance::machine::{Count, HedgeState, Host, SharedGuards, fresh_seed};

use super::Engine;
use crate::clock;

#[derive(Default)]
pub struct Place {
    budget_key: Option<u64>,
    breaker_key: Option<u64>,
    credential: u64,
    hedge_key: u64,
    pub never_hedges: bool,
    pub costs: Vec<f64>,
    pub quotas: Option<Box<Quotas>>,
    pub waker: Option<Waker>,
}

impl Place {
    /// `share` chooses the budget's level, and is the origin unless the user has a key.
    pub fn locate(&mut self, engine: &Engine, origin: &str, share: &str, credential: impl Hash) {
        let guards = engine.guards();
        self.budget_key = guards.budget.map(|budget| budget.key(share));
        self.credential = guards.budget.map_or(0, |budget| budget.key(credential));
        self.breaker_key = guards.breaker.map(|breaker| breaker.key(origin));
        self.hedge_key = engine.hedge().map_or(0, |hedge| hedge.key(origin));
    }

    #[inline]
    pub fn guards<'a>(&'a self, engine: &'a Engine) -> SharedGuards<'a> {
        SharedGuards {
            budget_key: self.budget_key,
            breaker_key: self.breaker_key,
            credential: self.credential,
            costs: &self.costs,
            quotas: self.quotas.as_deref(),
            waker: self.waker.as_ref(),
            ..engine.guards()
        }
    }

    #[inline]
    pub fn platform<'a>(&self, engine: &'a Engine) -> Platform<'a> {
        Platform { engine, hedge_key: (!self.never_hedges).then_some(self.hedge_key), now: None }
    }
}

/// Calls a function of Python's, which only has to note the call and return.
pub struct Bell(pub Py<PyAny>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        Python::try_attach(|py| {
            if let Err(error) = self.0.call0(py) {
                error.write_unraisable(py, None);
            }
        });
    }
}

pub struct Platform<'a> {
    engine: &'a Engine,
    hedge_key: Option<u64>,
    pub now: Option<Duration>,
}

impl Host for Platform<'_> {
    fn now(&mut self) -> Duration {
        *self.now.get_or_insert_with(clock::read)
    }

    fn seed(&mut self) -> u64 {
        fresh_seed()
    }

    fn count(&mut self, count: Count, amount: u64) {
        self.engine.count(count, amount);
    }

    fn hedge<R>(&mut self, update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        Some(self.engine.hedge()?.update(self.hedge_key?, update))
    }
}
