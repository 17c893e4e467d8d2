//! The crate beside its rivals.
