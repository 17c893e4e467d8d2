//! The verdicts on the errors of sqlx and tonic. `cargo xtask run rust-drivers` provides the servers.

mod grpc;
mod mysql;
mod postgres;
mod server;

use std::error::Error;

use relance::machine::Circuit;
use relance::{Breaker, Policy, Reason};

/// What becomes of a call that keeps failing with one error.
#[derive(Debug, PartialEq)]
enum Verdict {
    /// Transient, and it opens a breaker.
    Unavailable,
    /// Transient, and a breaker ignores it.
    Blameless,
    Unknown,
    NotIdempotent,
    Permanent,
}

fn verdict_on<E: Error + 'static>(error: E) -> Verdict {
    let breaker = Breaker::builder().consecutive_failures(1).build().unwrap();
    let policy = Policy::builder().attempts(1).breaker(breaker.clone()).build().unwrap();
    let mut error = Some(error);
    let gave_up = policy.retry(|| Err::<(), _>(error.take().unwrap())).by_source().call();
    let gave_up = gave_up.unwrap_err();
    match gave_up.reason() {
        Reason::Permanent => return Verdict::Permanent,
        Reason::NotIdempotent => return Verdict::NotIdempotent,
        reason => assert_eq!(reason, Reason::Attempts),
    }
    let (once, mut error) = (Policy::builder().attempts(1).build().unwrap(), gave_up.into_error());
    let call = once.retry(|| Err::<(), _>(error.take().unwrap())).by_source().when_transient();
    match (call.call().unwrap_err().reason(), breaker.state()) {
        (Reason::Permanent, _) => Verdict::Unknown,
        (_, Circuit::Closed) => Verdict::Blameless,
        _ => Verdict::Unavailable,
    }
}
