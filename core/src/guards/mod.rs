//! What calls share, and ask before each attempt.

mod breaker;
pub(crate) mod budget;
mod budget_table;
mod bulkhead;
mod hedge;
mod latencies;
mod permit;
#[cfg(feature = "std")]
pub(crate) mod shared;
mod window;

pub use breaker::{BreakerState, Circuit};
pub use budget::BudgetState;
pub use budget_table::BudgetTable;
pub use bulkhead::BulkheadState;
pub use hedge::{HedgeState, HedgeTable};
pub use permit::{Guards, LocalGuards, Permit, Refusal};
#[cfg(feature = "std")]
pub use shared::{SharedGuards, fresh_seed, monotonic_now};
