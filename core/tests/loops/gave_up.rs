use std::future::pending;
use std::io;

use relance::Bulkhead;

use crate::{down, exact, ms};

#[test]
fn plain_failure_has_no_hint_and_did_not_time_out() {
    let gave_up = exact().build().unwrap().retry(down).sleep(|_| ()).call().unwrap_err();
    assert_eq!((gave_up.timed_out(), gave_up.info().retry_after), (false, None));
    assert!(format!("{gave_up:?}").contains("down"));
}

#[test]
fn poll_that_runs_out_shows_its_last_result() {
    let policy = exact().build().unwrap();
    let call = policy.retry_with(|attempt| Ok::<_, ()>(attempt.number)).until(|_| false);
    assert_eq!(call.sleep(|_| ()).call().unwrap_err().result(), Some(&4));
}

#[tokio::test(start_paused = true)]
async fn time_limit_becomes_an_io_timeout() {
    let policy = exact().deadline(ms(10)).build().unwrap();
    let gave_up = policy.retry(pending::<io::Result<()>>).await.unwrap_err();
    assert_eq!(io::Error::from(gave_up).kind(), io::ErrorKind::TimedOut);
}

#[test]
fn refused_first_attempt_is_announced_as_attempt_zero() {
    let policy = exact().bulkhead(Bulkhead::new(1).unwrap()).build().unwrap();
    let mut announced = None;
    let crowded = || policy.retry(down).on_give_up(|event| announced = Some(event.attempt)).call();
    policy.retry(crowded).call().unwrap_err();
    assert_eq!(announced, Some(0));
}
