//! A policy, its builder and its document.

mod builder;
#[cfg(feature = "serde")]
mod document;
mod policy;
#[cfg(feature = "std")]
mod shared;

pub use builder::PolicyBuilder;
pub(super) use policy::Level;
pub use policy::Policy;
