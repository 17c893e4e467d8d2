//! The state machine under every retry loop, for loops of your own.
//!
//! It does no I/O and reads neither a clock nor entropy. `now` is the time since any fixed instant
//! on a monotonic clock, which all users of one budget or breaker must share. Every state is plain
//! data with no pointer in it.
//!
//! A whole call, with every guard in its place:
//!
//! ```
//! use core::time::Duration;
//! use relance::machine::*;
//!
//! let settings = Settings::DEFAULT;
//! let mut budget = BudgetState::default();
//! let mut guards = LocalGuards { budget: Some(&mut budget), breaker: None, bulkhead: None };
//! let mut replies = [Err("reset"), Err("reset"), Ok(42)].into_iter();
//! let mut now = Duration::ZERO;
//!
//! // Without guards or a time limit, the first attempt needs none of this.
//! let mut permit = Permit::first(&mut guards, || now).expect("no breaker or bulkhead refuses");
//! let mut state = None;
//! let result = 'call: loop {
//!     let error = match replies.next().unwrap() {
//!         Ok(value) => {
//!             permit.settle(&mut guards, Outcome::Success, || now);
//!             break Ok(value);
//!         }
//!         Err(error) => error,
//!     };
//!     let failure = Failure::new(Kind::Transient).under(Rule::Default);
//!     permit.settle(&mut guards, failure.outcome(), || now);
//!
//!     let attempts = state.get_or_insert_with(|| Attempts::new(Duration::ZERO, 7));
//!     match attempts.decide(&settings, &mut guards, failure, now) {
//!         Decision::Wait(delay) => now += delay,
//!         Decision::GiveUp(reason) => break Err((error, reason)),
//!     }
//!     permit = loop {
//!         match attempts.admit(&settings, &mut guards, now) {
//!             Admission::Send(permit) => break permit,
//!             Admission::Wait(delay) => now += delay,
//!             Admission::GiveUp(reason) => break 'call Err((error, reason)),
//!         }
//!     };
//! };
//! assert_eq!(result, Ok(42));
//! ```

pub use crate::call::*;
pub use crate::errors::*;
pub use crate::guards::*;
pub use crate::settings::{
    BreakerSettings, Draft, Naming, Setting, Settings, Value, unknown_setting,
};
