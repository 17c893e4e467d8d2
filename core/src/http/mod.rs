//! What HTTP responses say: which statuses may pass, how long to wait, what quota is left, and how
//! the parts of a download fit. [`Facts`](crate::machine::Facts) makes a verdict of them.

mod date;
pub mod download;
mod hint;
mod quota;
mod statuses;
mod text;

pub(crate) use hint::wait_in_millis;
pub use hint::{HEADER_LIMIT, hint};
pub(crate) use quota::Quota;
pub use quota::{CREDENTIAL_HEADERS, Quotas, quotas};
pub use statuses::{FIRST_ERROR_STATUS, Statuses};
