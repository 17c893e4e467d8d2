//! A discrete-event simulator that drives the real core on a virtual clock.
//!
//! [`simulate`] plays a [`Workload`] and gives a [`Run`]. The manual's tables come from [`table`],
//! [`jobs`] and [`contention`]; its charts, and the playground's, from [`comparison`].

#![forbid(unsafe_code)]

mod agenda;
pub mod comparison;
pub mod contention;
mod engine;
mod guards;
pub mod hedging;
pub mod jobs;
mod limiter;
pub mod quota;
mod run;
mod server;
pub mod table;
mod workload;

pub use engine::simulate;
pub use limiter::Limiter;
pub use run::{Call, Run};
pub use server::Fault;
pub use workload::{Arrivals, Workload};

/// Gives the same numbers on every platform, so the browser draws what the manual shows.
type Random = rand::rngs::Xoshiro256PlusPlus;
