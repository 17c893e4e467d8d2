use std::error::Error;
use std::io::{self, ErrorKind};

use relance::{Breaker, Policy};

use crate::down;

/// The attempts by default, and when only transient errors are retried.
fn attempts<E: 'static>(error: impl Fn() -> E) -> [u32; 2] {
    let policy = Policy::default();
    let call = || policy.retry(|| Err::<(), _>(error())).sleep(|_| ());
    [call().call(), call().when_transient().call()].map(|result| result.unwrap_err().attempts())
}

#[test]
fn io_errors_are_told_apart_by_kind() {
    use ErrorKind::*;
    for kind in [ConnectionRefused, ConnectionReset, TimedOut, Interrupted, HostUnreachable] {
        assert_eq!(attempts(|| io::Error::from(kind)), [4, 4], "{kind}");
    }
    for kind in [NotFound, PermissionDenied, InvalidInput, InvalidData, Unsupported] {
        assert_eq!(attempts(|| io::Error::from(kind)), [1, 1], "{kind}");
    }
    assert_eq!(attempts(|| io::Error::other("unheard of")), [4, 1]);
}

#[test]
fn wrapped_io_error_is_found() {
    let missing = || io::Error::from(ErrorKind::NotFound);
    assert_eq!(attempts(|| io::Error::other(missing())), [1, 1]);
    assert_eq!(attempts(|| Box::<dyn Error>::from(missing())), [1, 1]);
    assert_eq!(attempts(|| Box::<dyn Error + Send + Sync>::from(missing())), [1, 1]);
}

#[test]
fn predicate_replaces_the_rule() {
    let policy = Policy::default();
    let call = policy.retry(|| std::fs::read("")).when(|error| error.kind() == ErrorKind::NotFound);
    assert_eq!(call.sleep(|_| ()).call().unwrap_err().attempts(), 4);
}

#[test]
fn error_that_is_its_own_source_is_unknown() {
    #[derive(Debug)]
    struct Endless;
    impl std::fmt::Display for Endless {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("endless")
        }
    }
    impl Error for Endless {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(self)
        }
    }
    assert_eq!(attempts(|| Box::<dyn Error>::from(Endless)), [4, 1]);
}

#[test]
fn give_up_converts_to_a_boxed_error_whatever_it_holds() {
    let policy = Policy::builder().attempts(1).build().unwrap();
    let boxed: Box<dyn Error + Send + Sync> = policy.retry(down).call().unwrap_err().into();
    assert_eq!(boxed.to_string(), "gave up after 1 attempt (attempts): down");
    let boxed: Box<dyn Error> = policy.retry(|| std::fs::read("")).call().unwrap_err().into();
    assert!(boxed.source().unwrap().is::<io::Error>());
}

#[test]
fn give_up_converts_to_the_original_io_error() {
    let breaker = Breaker::builder().build().unwrap();
    let policy = Policy::builder().breaker(breaker.clone()).build().unwrap();
    let read = || io::Error::from(policy.retry(|| std::fs::read("")).call().unwrap_err());
    assert!(read().raw_os_error().is_some());
    breaker.force_open();
    assert_eq!(read().to_string(), "refused before the first attempt (circuit_open)");
}
