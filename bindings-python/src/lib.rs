//! `relance._native`: the core's decisions, for the loops in `python/relance`.

mod clock;
mod engine;
pub mod errors;
mod failure;
mod guards;
mod run;
mod settings;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        clock::{advance_to, now},
        engine::{Engine, is_coroutine},
        errors::{Report, learn, transient},
        failure::{Failure, Statuses},
        guards::{Breaker, Budget, Bulkhead},
        run::Run,
        settings::seconds,
    };

    #[pymodule_export]
    const ERROR_BODY_LIMIT: usize = relance::http::ERROR_BODY_LIMIT;
    #[pymodule_export]
    const FIRST_ERROR_STATUS: u16 = relance::http::FIRST_ERROR_STATUS;
    #[pymodule_export]
    const IDEMPOTENCY_KEY: &str = relance::http::IDEMPOTENCY_KEY;
}
