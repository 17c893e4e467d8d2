//! Runnable Rust examples.
