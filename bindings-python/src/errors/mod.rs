//! Reads from errors and responses the facts that the core judges.

mod attributes;
mod chain;
mod classify;
mod headers;
mod libraries;
mod report;

pub use chain::{answered, interrupted, raised, transient};
pub use classify::classification;
pub use headers::Headers;
pub use libraries::learn;
pub use report::Report;
