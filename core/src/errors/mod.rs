//! From the facts about a failed attempt to its verdict.

mod class;
mod codes;
mod facts;
mod failure;
mod link;
mod operations;
mod reason;
mod request;
mod table;

pub use class::Class;
pub use codes::Vendor;
pub use facts::{Facts, LONGEST_CHAIN};
pub use failure::{Classification, Failure, Kind, Outcome, Rule};
pub use operations::Operation;
pub use reason::Reason;
pub use request::{IDEMPOTENCY_KEY, Request};
