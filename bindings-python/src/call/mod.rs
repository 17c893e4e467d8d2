//! The core's call machine, stepped for the drivers in `python/relance/_call`.
//!
//! Code of the user's is never called from here, but named as a step for Python to take. Before
//! 3.14 a daemon thread that wants the GIL back at exit is unwound, and Rust's frames abort that.

mod engine;
mod limit;
mod nesting;
mod outcomes;
mod place;
mod steps;

pub use engine::{Engine, cap_attempts};
pub use limit::Limit;
pub use steps::Call;
