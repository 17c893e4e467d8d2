//! HTTP clients that repeat a request only when the [rules](crate::http) allow it.

mod body;
mod client;
mod exchange;
mod options;
#[cfg(feature = "tower")]
mod replay;
#[cfg(feature = "reqwest")]
mod reqwest;
#[cfg(feature = "tower")]
mod tower;

#[cfg(feature = "tower")]
pub use body::ResponseBody;
pub use options::{HttpEvent, HttpRetry};
#[cfg(feature = "tower")]
pub use tower::HttpRetryService;
