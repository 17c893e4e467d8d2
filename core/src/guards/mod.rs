//! What calls share, and ask before each attempt.

mod allowance;
mod breaker;
pub(crate) mod budget;
mod budget_table;
mod bulkhead;
mod crowd;
mod hedge;
mod latencies;
mod learner;
pub(crate) mod line;
pub(crate) mod permit;
pub(crate) mod rate_limit;
mod reach;
pub(crate) mod share;
#[cfg(feature = "std")]
pub(crate) mod shared;
mod strain;
pub(crate) mod turns;
mod window;

pub use breaker::{BreakerState, Circuit};
pub use budget::BudgetState;
pub use budget_table::BudgetTable;
pub use bulkhead::BulkheadState;
pub use hedge::{HedgeState, HedgeTable};
pub use line::{Line, Ticket};
pub(crate) use permit::{Permit, Refusal};
pub use rate_limit::{MOST_RATE_LIMITS, RateLimitState};
pub use reach::{Guards, LocalGuards};
#[cfg(feature = "std")]
pub use shared::{SharedGuards, fresh_seed, monotonic_now};
