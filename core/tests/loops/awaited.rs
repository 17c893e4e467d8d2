use std::future::{pending, ready};
use std::rc::Rc;

use relance::{Policy, Reason};
use tokio::time::{Instant, sleep};

use crate::{down, exact, ms};

struct Connection {
    policy: Policy,
    sent: u32,
}

impl Connection {
    async fn send(&mut self, message: &str) -> Result<usize, String> {
        tokio::task::yield_now().await;
        self.sent += 1;
        if self.sent < 3 { Err("busy".into()) } else { Ok(message.len()) }
    }

    async fn deliver(&mut self, message: &str) -> Option<usize> {
        let policy = self.policy.clone();
        let call = policy.retry_mut(self, async |this| this.send(message).await);
        call.when(|error| error == "busy").on_retry(|_| ()).run().await.ok()
    }
}

#[tokio::test(start_paused = true)]
async fn retry_of_a_mut_self_method_can_be_spawned() {
    let mut connection = Connection { policy: Policy::default(), sent: 0 };
    let task = tokio::spawn(async move { (connection.deliver("hello").await, connection.sent) });
    assert_eq!(task.await.unwrap(), (Some(5), 3));
}

#[tokio::test(start_paused = true)]
async fn call_with_every_option_can_be_spawned() {
    async fn measure(text: &str) -> Result<usize, std::io::Error> {
        Ok(text.len())
    }
    let task = tokio::spawn(async {
        let (policy, text) = (Policy::default(), String::from("hello"));
        let call = policy.retry(|| measure(&text)).by_source().when(|_| true).until(|n| *n > 9);
        let call = call.hint(|_| None).backoff(|_| ms(1)).on_retry(|_| ()).on_give_up(|_| ());
        call.fallback(|gave_up| gave_up.attempts() as usize).await
    });
    assert_eq!(task.await.unwrap(), 4);
}

#[tokio::test(start_paused = true)]
async fn paused_clock_drives_sleeps_and_deadlines() {
    let (policy, started) = (exact().delay(ms(10_000)).deadline(ms(60_000)), Instant::now());
    let gave_up = policy.build().unwrap().retry(|| ready(down())).await.unwrap_err();
    assert_eq!((gave_up.attempts(), gave_up.reason()), (3, Reason::Deadline));
    assert_eq!(started.elapsed(), ms(30_000));
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_a_fresh_growing_timeout_within_the_deadline() {
    let policy = exact().attempt_timeout(ms(100)).timeout_multiplier(2.0).deadline(ms(600));
    let (policy, started, mut starts) = (policy.build().unwrap(), Instant::now(), Vec::new());
    let hang = || {
        starts.push(started.elapsed());
        pending::<Result<(), String>>()
    };
    let gave_up = policy.retry(hang).await.unwrap_err();
    assert_eq!((starts, started.elapsed()), (vec![ms(0), ms(150), ms(450)], ms(600)));
    assert_eq!(gave_up.to_string(), "gave up after 3 attempts (deadline): timed out");
}

#[tokio::test(start_paused = true)]
async fn borrowing_operation_times_out_too() {
    let (policy, mut started) = (exact().attempt_timeout(ms(100)).build().unwrap(), 0);
    let hang = async |started: &mut u32| {
        *started += 1;
        pending::<Result<(), ()>>().await
    };
    assert!(policy.retry_mut(&mut started, hang).run().await.unwrap_err().timed_out());
    assert_eq!(started, 4);
}

#[tokio::test(start_paused = true)]
async fn timeout_does_not_lose_the_earlier_error() {
    let policy = exact().deadline(ms(1000)).build().unwrap();
    let fail_then_hang = |attempt: relance::Attempt| async move {
        if attempt.number == 1 { down() } else { pending().await }
    };
    let gave_up = policy.retry_with(fail_then_hang).await.unwrap_err();
    assert_eq!((gave_up.timed_out(), gave_up.error()), (true, Some(&"down")));
}

#[tokio::test(start_paused = true)]
async fn error_is_dropped_before_the_next_attempt() {
    let (policy, resource) = (Policy::default(), Rc::new(()));
    let take = || {
        assert_eq!(Rc::strong_count(&resource), 1);
        ready(Err::<(), _>(resource.clone()))
    };
    assert_eq!(policy.retry(take).await.unwrap_err().attempts(), 4);
}

#[tokio::test(start_paused = true)]
async fn dropped_call_makes_no_further_attempt_and_runs_no_fallback() {
    let (policy, mut made) = (exact().build().unwrap(), 0);
    let call = policy.retry(|| ready(down().inspect_err(|_| made += 1)));
    let call = call.fallback(|_| panic!("saw a cancellation"));
    tokio::time::timeout(ms(70), call).await.unwrap_err();
    sleep(ms(10_000)).await;
    assert_eq!(made, 2);
}

#[tokio::test(start_paused = true)]
async fn concurrent_calls_keep_their_own_counts() {
    let policy = Policy::default();
    let succeed_at = |wanted| {
        policy
            .retry_with(move |attempt| ready(Ok::<_, ()>(attempt.number)))
            .until(move |n| *n == wanted)
    };
    let (second, fourth) = tokio::join!(succeed_at(2), succeed_at(4));
    assert_eq!((second.unwrap(), fourth.unwrap(), policy.stats().retries), (2, 4, 4));
}

#[test]
fn any_sleeper_serves_with_no_runtime() {
    let (policy, mut slept) = (exact().build().unwrap(), ms(0));
    let call = policy.retry(|| ready(down())).sleep(|delay| {
        slept += delay;
        ready(())
    });
    let mut cx = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(std::pin::pin!(call.into_future()).poll(&mut cx).is_ready());
    assert_eq!(slept, ms(350));
}

#[tokio::test]
async fn deadline_cuts_an_attempt_that_is_always_busy() {
    let (policy, started) = (exact().deadline(ms(20)).build().unwrap(), Instant::now());
    let busy = || async {
        while started.elapsed() < ms(20_000) {
            tokio::task::coop::consume_budget().await;
        }
        Ok::<_, ()>(())
    };
    assert!(policy.retry(busy).await.unwrap_err().timed_out());
}
