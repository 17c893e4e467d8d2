//! From the facts about a failed attempt to its verdict.

mod failure;
mod reason;

pub use failure::{Failure, Kind, Outcome, Rule};
pub use reason::Reason;
