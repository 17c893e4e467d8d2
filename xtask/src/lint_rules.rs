//! The ast-grep rules.

use crate::step::Step;

pub const STEPS: &[Step] = &[];
