//! The playground page.

use crate::step::Step;

pub const STEPS: &[Step] = &[];
