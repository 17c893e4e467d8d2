//! Checks on the whole Cargo workspace.

use crate::step::Step;

pub const STEPS: &[Step] = &[];
