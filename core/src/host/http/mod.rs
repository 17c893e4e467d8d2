//! HTTP clients that repeat a request only when the [rules](crate::http) allow it.

mod body;
mod client;
#[cfg(feature = "download")]
mod download;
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
#[cfg(feature = "download")]
pub use download::{Download, DownloadError, DownloadExt};
pub use options::{HttpEvent, HttpRetry};
#[cfg(feature = "tower")]
pub use tower::HttpRetryService;
