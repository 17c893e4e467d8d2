//! One call, from start to finish.

mod attempts;

pub use attempts::{Admission, Attempts, Decision, schedule};
