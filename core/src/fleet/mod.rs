//! One quota and one breaker for many processes, through Redis or Valkey.
//!
//! Calls decide locally. Beside each shared guard runs a [`Member`], which exchanges a few numbers
//! with the fleet's ledger a few times a second, and keeps the guard in step. The ledger is one key,
//! kept by one [`SCRIPT`] on the server's clock. Only lengths of time cross, so the processes'
//! clocks need not agree.
//!
//! A member does no I/O. Its host polls it, runs each [`Command`] on the user's client, and gives
//! it the reply:
//!
//! ```
//! use core::time::Duration;
//! use relance::fleet::{Member, Notice, Opening, Outage, Step};
//! use relance::machine::{BreakerSettings, BreakerState};
//!
//! let (mut breaker, now) = (BreakerState::new(BreakerSettings::DEFAULT, 1)?, Duration::ZERO);
//! let mut member = Member::<Opening>::new(&mut breaker, 7, now);
//! let mut outage = Outage::default();
//! assert!(matches!(member.poll(&mut breaker, &mut outage, now), Step::Send(_)));
//! member.hear(&mut breaker, &[], now); // The client raised an error.
//! assert_eq!(member.poll(&mut breaker, &mut outage, now), Step::Log(Notice::Lost));
//! # Ok::<(), relance::SettingError>(())
//! ```

mod division;
#[cfg(feature = "std")]
mod link;
mod member;
mod notice;
mod opening;
mod quota;
mod wire;

#[cfg(feature = "std")]
pub use link::Link;
pub use member::{Member, Role, Step};
pub use notice::{Notice, Outage};
pub use opening::Opening;
pub use quota::Quota;
pub use wire::{ARGUMENTS, Command, NameError, PREFIX, REPLY, SCRIPT, check_name};
