use std::io::{self, Write};
use std::sync::{LazyLock, Mutex};

use relance::{Budget, HttpRetry, PolicyBuilder};
use serde_json::json;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::{client, quick, serve};

/// One subscriber for the process: tracing caches across threads whether anybody listens.
static LOG: LazyLock<Mutex<Vec<u8>>> = LazyLock::new(|| {
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(|| Sink);
    let only_ours = Targets::new().with_target("relance", LevelFilter::WARN);
    tracing_subscriber::registry().with(lines).with(only_ours).init();
    Mutex::default()
});

struct Sink;

impl Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn logged(name: &str) -> PolicyBuilder {
    LazyLock::force(&LOG);
    quick().name(name).attempts(2).jitter(relance::Jitter::None)
}

fn lines(name: &str) -> Vec<String> {
    let log = String::from_utf8(LOG.lock().unwrap().clone()).unwrap();
    let named = format!("name=\"{name}\"");
    log.lines().filter(|line| line.contains(&named)).map(|line| line.trim().into()).collect()
}

#[test]
fn log_has_the_errors_type_and_not_its_message() {
    let policy = logged("plain").build().unwrap();
    policy.retry(|| Err::<(), _>("secret")).call().unwrap_err();
    let expected = [
        r#"WARN relance: retrying name="plain" error_type="&str" attempt=1 delay_ms=1.0"#,
        r#"WARN relance: giving up name="plain" error_type="&str" attempt=2 reason="attempts""#,
    ];
    assert_eq!(lines("plain"), expected);
}

#[tokio::test]
async fn log_has_the_origin_and_nothing_else_of_a_request() {
    let script = serve(json!([{ "status": 503, "body": "secret" }, { "fault": "reset" }]));
    let url = format!("{}/secret?secret", script.url.replace("://", "://secret:secret@"));
    let client = client(HttpRetry::new(logged("http").build().unwrap()));
    client.put(url).header("x-token", "secret").body("secret").send().await.unwrap_err();
    let lines = lines("http");
    assert!(lines[0].contains(&format!("status=503 origin=\"{}\"", script.url)), "{lines:?}");
    assert!(lines.len() == 2 && !lines.concat().contains("secret"), "{lines:?}");
}

#[test]
fn permanent_first_failure_and_pending_poll_are_no_warnings() {
    let policy = logged("quiet").build().unwrap();
    policy.retry(|| std::fs::read("")).call().unwrap_err();
    policy.retry_with(|attempt| Ok::<_, ()>(attempt.number)).until(|n| *n == 2).call().unwrap();
    assert_eq!(lines("quiet"), [""; 0]);
}

#[test]
fn dry_spell_is_reported_once() {
    let policy = logged("dry").budget(Budget::new(2).unwrap()).build().unwrap();
    for _ in 0..20 {
        policy.retry(|| Err::<(), _>(())).sleep(|_| ()).call().unwrap_err();
    }
    assert_eq!(lines("dry").iter().filter(|line| line.contains("budget is dry")).count(), 1);
}

#[tokio::test]
async fn timeout_of_a_first_attempt_and_permanent_failure_of_a_retry_are_logged() {
    let policy = logged("late").deadline(std::time::Duration::from_millis(5)).build().unwrap();
    policy.retry(std::future::pending::<Result<(), ()>>).await.unwrap_err();
    let expected = r#"giving up name="late" error_type="timeout" attempt=1 reason="deadline""#;
    assert_eq!(lines("late"), [format!("WARN relance: {expected}")]);

    let policy = logged("turned").build().unwrap();
    policy.retry_with(|attempt| Err::<(), _>(attempt.number)).when(|n| *n == 1).call().unwrap_err();
    assert!(lines("turned")[1].ends_with(r#"attempt=2 reason="permanent""#));
}
