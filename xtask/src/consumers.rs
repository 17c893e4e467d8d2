//! Installs the packages as their users do, outside the checkout.

use crate::step::Step;

pub const STEPS: &[Step] = &[];
