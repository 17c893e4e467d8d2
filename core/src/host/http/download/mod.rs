//! Bodies that arrive over several replies, through reqwest.

mod error;
mod file;
mod request;
mod stream;
mod transfer;

pub use error::DownloadError;
pub use request::{Download, DownloadExt};
pub(super) use transfer::Transfer;
