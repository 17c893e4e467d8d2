//! What the fleet's tests and its benchmark share. `cargo xtask run fleet-test` provides the servers.

pub mod crew;
pub mod simulation;
mod talker;
mod valkey;

pub use talker::Talker;
pub use valkey::Valkey;
