//! Without `std` a policy has no name, no guards and no statistics.

use core::task::Waker;

use super::{Keys, Policy};
use crate::http::Quotas;
use crate::machine::{Count, Guards};

pub(crate) struct Costs;

#[derive(Clone, Debug, Default)]
pub(super) struct Attachments {}

impl Attachments {
    pub(super) fn guard_first_attempts(&self) -> bool {
        false
    }
}

impl Policy {
    pub(crate) fn name(&self) -> Option<&str> {
        None
    }

    pub(crate) fn count(&self, _: Count, _: u64) {}

    pub(crate) fn has_guard(&self) -> bool {
        false
    }

    pub(crate) fn wants_success(&self, _: Keys) -> bool {
        false
    }

    pub(crate) fn costs(&self, _: Option<u32>) -> Costs {
        Costs
    }

    pub(crate) fn guards(
        &self,
        _: &Keys,
        _: &Costs,
        _: Option<&Quotas>,
        _: Option<&Waker>,
    ) -> impl Guards + use<> {
    }

    pub(crate) fn refuse_hedge(&self, _: &str) {}
}
