//! Bounded, jittered, storm-proof retries.
