//! One call, from start to finish.

mod admission;
mod delays;
mod failing;
mod hedging;
mod nesting;
mod protocol;
mod state;

pub use delays::{schedule, schedule_with};
pub use failing::{ERROR_BODY_LIMIT, ERROR_BODY_TIME};
pub use nesting::{Report, Tie};
pub use protocol::{Action, Ending, Host, Input, On, Start};
pub use state::Call;
