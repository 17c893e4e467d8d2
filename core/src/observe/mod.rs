//! What a call tells about itself. The core decides what is reported, and how loudly.

mod count;
mod event;

pub use count::Count;
pub use event::{Event, Info, Level};
