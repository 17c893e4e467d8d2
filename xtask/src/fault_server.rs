//! The fault server, and the measurements that cross languages.

use crate::step::Step;

pub const STEPS: &[Step] = &[];
