//! The common uses, as short as a user would write them.

use std::cell::Cell;
use std::future::{pending, ready};
use std::io::{self, ErrorKind};

use relance::Classification::{Permanent, RetryAfter, Transient};
use relance::{Breaker, Budget, LazyPolicy, Policy, Reason};
use tokio::time::{Instant, sleep};

use crate::{down, exact, ms};

#[derive(Debug, thiserror::Error)]
enum AppError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("busy")]
    Busy,
}

static QUICK: LazyPolicy = LazyPolicy::new(|policy| policy.attempts(2).delay(ms(1)));

#[tokio::test(start_paused = true)]
async fn call_through_a_static_policy_is_a_future_to_spawn() {
    assert_eq!(
        tokio::spawn(QUICK.retry(|| ready(down()))).await.unwrap().unwrap_err().attempts(),
        2
    );
}

#[test]
#[should_panic = "attempts must be at least 1"]
fn static_policy_with_a_bad_setting_names_it() {
    LazyPolicy::new(|policy| policy.attempts(0)).stats();
}

#[tokio::test(start_paused = true)]
async fn own_error_is_the_operations_or_else_an_io_error() {
    let busy = QUICK.retry(|| ready(Err::<(), _>(AppError::Busy))).own_error().await;
    assert!(matches!(busy, Err(AppError::Busy)));

    let policy = exact().deadline(ms(10)).build().unwrap();
    let late = policy.retry(pending::<Result<(), AppError>>).own_error().await;
    assert!(matches!(late, Err(AppError::Io(error)) if error.kind() == ErrorKind::TimedOut));
}

#[test]
fn own_error_is_not_retried_again_outside() {
    let inner = || QUICK.retry(|| Err::<(), _>(AppError::Busy)).own_error().call();
    assert_eq!(QUICK.retry(inner).call().unwrap_err().attempts(), 1);
}

#[test]
fn missing_file_is_seen_through_a_transparent_error() {
    let read = || Ok::<_, AppError>(std::fs::read("no-such-file")?);
    assert_eq!(QUICK.retry(read).by_source().call().unwrap_err().attempts(), 1);

    let made = || Err::<(), _>(AppError::Io(ErrorKind::NotFound.into()));
    let call =
        QUICK.retry(made).by_cause(|it| if let AppError::Io(it) = it { Some(it) } else { None });
    assert_eq!(call.call().unwrap_err().attempts(), 1);
}

#[test]
fn classify_adds_knowledge_and_keeps_the_rest() {
    let policy = exact().attempts(2).build().unwrap();
    let waited = |error: ErrorKind, answer| {
        let call = policy.retry(|| Err::<(), _>(io::Error::from(error))).when_transient();
        call.classify(|_| answer).sleep(drop).call().unwrap_err().info().waited
    };
    assert_eq!(waited(ErrorKind::Other, None), ms(0));
    assert_eq!(waited(ErrorKind::ConnectionReset, None), ms(50));
    assert_eq!(waited(ErrorKind::Other, Some(Transient)), ms(50));
    assert_eq!(waited(ErrorKind::NotFound, Some(RetryAfter(ms(1000)))), ms(1050));
    assert_eq!(waited(ErrorKind::ConnectionReset, Some(Permanent)), ms(0));
}

#[tokio::test(start_paused = true)]
async fn async_hook_ends_before_the_retry_and_its_time_is_part_of_the_delay() {
    for (refreshing, took) in [(30, 50), (200, 200)] {
        let (policy, is_fresh, started) =
            (exact().build().unwrap(), Cell::new(false), Instant::now());
        let call = policy.retry(|| ready(if is_fresh.get() { Ok(()) } else { down() }));
        let refresh = call.on_retry_async(|_| async {
            sleep(ms(refreshing)).await;
            is_fresh.set(true);
        });
        refresh.await.unwrap();
        assert_eq!((policy.stats().retries, started.elapsed()), (1, ms(took)));
    }
}

#[tokio::test(start_paused = true)]
async fn async_hook_that_hangs_does_not_lift_the_deadline() {
    let (policy, started) = (exact().deadline(ms(500)).build().unwrap(), Instant::now());
    let gave_up = policy.retry(|| ready(down())).on_retry_async(|_| pending()).await.unwrap_err();
    assert_eq!((gave_up.reason(), gave_up.error()), (Reason::Deadline, Some(&"down")));
    assert_eq!(started.elapsed(), ms(500));
}

#[test]
fn on_event_hears_of_the_guards_too() {
    let heard = |policy: relance::PolicyBuilder, calls| {
        let (policy, mut heard) = (policy.build().unwrap(), Vec::new());
        for _ in 0..calls {
            let call =
                policy.retry(down).sleep(drop).on_event(|it| heard.push((it.kind, it.state)));
            call.call().unwrap_err();
        }
        heard
    };
    let breaker = Breaker::builder().consecutive_failures(2).build().unwrap();
    let opened = ("breaker", Some(relance::machine::Circuit::Open));
    assert_eq!(heard(exact().breaker(breaker), 1), [("retry", None), opened, ("give_up", None)]);
    let drained = heard(Policy::builder().budget(Budget::new(2).unwrap()), 20);
    assert_eq!(drained.iter().filter(|it| it.0 == "dry_spell").count(), 1);
}
