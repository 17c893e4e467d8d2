//! `relance._native`: the core's decisions, for the drivers in `python/relance`.

mod call;
mod clock;
mod download;
mod errors;
mod guards;
mod once;
mod settings;
mod store;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        call::{Call, Engine, Limit, cap_attempts},
        clock::{advance_to, now},
        download::Download,
        errors::{Report, learn, transient},
        guards::{Breaker, Budget, Bulkhead, Hedge, RateLimit},
        settings::{Statuses, seconds},
        store::{Ledger, Link},
    };

    #[pymodule_export]
    const ERROR_BODY_LIMIT: usize = relance::machine::ERROR_BODY_LIMIT;
    #[pymodule_export]
    const FIRST_ERROR_STATUS: u16 = relance::http::FIRST_ERROR_STATUS;
    #[pymodule_export]
    const IDEMPOTENCY_KEY: &str = relance::machine::IDEMPOTENCY_KEY;
}
