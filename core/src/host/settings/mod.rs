//! A policy, its builder and its document.

mod builder;
#[cfg(feature = "serde")]
mod document;
#[cfg(feature = "std")]
mod lazy;
mod policy;
#[cfg_attr(not(feature = "std"), path = "unshared.rs")]
mod shared;
#[cfg(feature = "std")]
pub mod testing;

pub use builder::PolicyBuilder;
#[cfg(feature = "std")]
pub use lazy::LazyPolicy;
pub use policy::Policy;
pub(super) use policy::{Adjustment, Keys};
pub(super) use shared::Costs;
