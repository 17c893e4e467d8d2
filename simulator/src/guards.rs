//! One client's guards, and the lines in which its calls wait.

use std::collections::BTreeMap;
use std::time::Duration;

use relance::http::Quotas;
use relance::machine::{BudgetState, Guards, Line, RateLimitState, Ticket};

use crate::Limiter;

pub struct Client {
    pub limiter: Limiter,
    pace: Option<RateLimitState>,
    /// Of the rate limit, or else of the pace.
    line: BTreeMap<Ticket, usize>,
    numbers: u64,
}

impl Client {
    pub const fn new(limiter: Limiter) -> Self {
        Self { limiter, pace: None, line: BTreeMap::new(), numbers: 0 }
    }

    pub fn waiting(&self) -> usize {
        self.line.len()
    }
}

/// The guards, as one call sees them for one step.
pub struct Step<'a> {
    pub client: &'a mut Client,
    pub call: usize,
    pub quotas: Option<Quotas>,
    pub woken: &'a mut Vec<usize>,
}

impl Step<'_> {
    fn with_line<R>(
        &mut self,
        state: fn(&mut Client) -> Option<&mut RateLimitState>,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        let mut copy = *state(self.client)?;
        let result = update(&mut copy, self);
        *state(self.client)? = copy;
        Some(result)
    }
}

impl Guards for Step<'_> {
    fn budget_is_low(&self) -> bool {
        self.has_budget()
    }

    fn has_budget(&self) -> bool {
        matches!(self.client.limiter, Limiter::Relance(_) | Limiter::Paced(..))
    }

    fn budget<R>(&mut self, _: Duration, update: impl FnOnce(&mut BudgetState) -> R) -> Option<R> {
        match &mut self.client.limiter {
            Limiter::Relance(budget) | Limiter::Paced(budget, _) => Some(update(budget)),
            _ => None,
        }
    }

    fn rate_limits(&self) -> usize {
        matches!(self.client.limiter, Limiter::Paced(..)).into()
    }

    fn rate_limit<R>(
        &mut self,
        _: usize,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        self.with_line(|client| client.limiter.rate_limit(), update)
    }

    fn quotas(&self) -> Option<&Quotas> {
        self.quotas.as_ref()
    }

    fn pace<R>(
        &mut self,
        create: bool,
        now: Duration,
        update: impl FnOnce(&mut RateLimitState, &mut dyn Line) -> R,
    ) -> Option<R> {
        let (create, client) = (create && self.has_budget(), &mut *self.client);
        client.pace.take_if(|pace| client.line.is_empty() && pace.is_at_rest(now));
        if create {
            client.pace.get_or_insert_with(RateLimitState::pace);
        }
        self.with_line(|client| client.pace.as_mut(), update)
    }
}

impl Line for Step<'_> {
    fn number(&mut self) -> u64 {
        self.client.numbers += 1;
        self.client.numbers
    }

    fn waiting(&self) -> usize {
        self.client.waiting()
    }

    fn front(&self) -> Option<Ticket> {
        self.client.line.keys().next().copied()
    }

    fn join(&mut self, ticket: Ticket) {
        self.client.line.insert(ticket, self.call);
    }

    fn leave(&mut self, ticket: Ticket) {
        self.client.line.remove(&ticket);
    }

    fn wake(&mut self, ticket: Ticket) {
        self.woken.extend(self.client.line.get(&ticket));
    }
}
