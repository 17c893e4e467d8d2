//! Which HTTP requests are repeated, and after how long. Every client adapter asks here.
//!
//! ```
//! use relance::Reason;
//! use relance::http::{Request, Statuses};
//!
//! let no_headers = |_| None::<&str>;
//! let answered = |method: &str| {
//!     let request = Request::new(method, None::<&str>);
//!     request.answered(503, no_headers, &Statuses::DEFAULT, Default::default()).unwrap()
//! };
//! assert_eq!(answered("GET").stop_reason(), None);
//! assert_eq!(answered("POST").stop_reason(), Some(Reason::NotIdempotent));
//! ```

mod date;
pub mod download;
mod hint;
mod quota;
mod rules;
mod statuses;
mod text;

pub use hint::{HEADER_LIMIT, hint};
pub(crate) use quota::Quota;
pub use quota::{CREDENTIAL_HEADERS, Quotas, quotas};
pub use rules::{ERROR_BODY_LIMIT, Fault, IDEMPOTENCY_KEY, Request};
pub use statuses::{FIRST_ERROR_STATUS, Statuses};
