//! The state machine under every retry loop, for loops of your own.
//!
//! It does no I/O and reads neither a clock nor entropy. `now` is the time since any fixed instant
//! on a monotonic clock, which all users of one budget or breaker must share. Every state is plain
//! data with no pointer in it.
//!
//! A [`Call`] takes each [`Input`] and answers with an [`Action`]:
//!
//! ```
//! use core::time::Duration;
//! use relance::machine::*;
//!
//! struct Clock(Duration);
//!
//! impl Host for Clock {
//!     fn now(&mut self) -> Duration { self.0 }
//!     fn seed(&mut self) -> u64 { 7 }
//! }
//!
//! let mut budget = BudgetState::default();
//! let mut guards = LocalGuards { budget: Some(&mut budget), ..Default::default() };
//! let (mut clock, mut replies) = (Clock(Duration::ZERO), [false, false, true].into_iter());
//!
//! let (mut call, mut input) = (Call::new(Start::default()), Input::Start);
//! let ending = loop {
//!     input = match call.step(input, &Settings::DEFAULT, &mut guards, &mut clock) {
//!         Action::Send { attempt, .. } => match replies.next().unwrap() {
//!             true => Input::Succeeded(attempt),
//!             false => Input::Failed(attempt, Failure::new(Kind::Transient)),
//!         },
//!         Action::Sleep(delay) => {
//!             clock.0 += delay;
//!             Input::Timer
//!         }
//!         Action::Finish(ending) => break ending,
//!         _ => Input::Next,
//!     };
//! };
//! assert_eq!(ending, Ending::Success(3));
//! ```

pub use crate::call::*;
pub use crate::errors::*;
pub use crate::guards::*;
pub use crate::observe::*;
pub use crate::settings::{
    BreakerSettings, Draft, Naming, RateLimitSettings, Setting, Settings, Value, unknown_setting,
};
