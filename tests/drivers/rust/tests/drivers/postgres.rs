use std::sync::Arc;
use std::time::Duration;

use relance::{GaveUp, Policy, Reason};
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool, query, query_scalar};
use tokio::task::{JoinSet, spawn_blocking};

use crate::Verdict::*;
use crate::server::Server;
use crate::verdict_on;

include!("recipes/transaction.rs");

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct AppError(sqlx::Error);

async fn bank() -> (Server, PgPool) {
    let server = Server::start("postgres");
    let pool = PgPool::connect(server.address("url")).await.unwrap();
    query("CREATE TABLE account AS SELECT 0 AS balance").execute(&pool).await.unwrap();
    (server, pool)
}

async fn number(pool: &PgPool, statement: &'static str) -> i32 {
    query_scalar(statement).fetch_one(pool).await.unwrap()
}

async fn balance(pool: &PgPool) -> i32 {
    number(pool, "SELECT balance FROM account").await
}

#[tokio::test]
async fn two_hundred_contending_serializable_transactions_all_commit() {
    let (_server, pool) = bank().await;
    let deposits = (0..200).map(|_| pool.clone()).map(|it| async move { deposit(&it, 1).await });
    assert!(deposits.collect::<JoinSet<_>>().join_all().await.iter().all(Result::is_ok));
    assert_eq!(balance(&pool).await, 200);
}

#[tokio::test]
async fn sqlstate_decides_also_through_a_transparent_wrapper() {
    let (_server, pool) = bank().await;
    for (states, verdict) in [
        ("40001 40P01 55P03", Blameless),
        ("53300 57P01 57P02 57P03 08006", Unavailable),
        ("23505 42601", Permanent),
    ] {
        for state in states.split(' ') {
            // A message that starts as MySQL's deadlock does must not mislead.
            let raise =
                format!("DO $$ BEGIN RAISE SQLSTATE '{state}' USING MESSAGE = '1213 '; END $$");
            let fail = || query(AssertSqlSafe(raise.clone())).execute(&pool);
            assert_eq!(verdict_on(fail().await.unwrap_err()), verdict, "{state}");
            assert_eq!(verdict_on(AppError(fail().await.unwrap_err())), verdict, "{state}");
        }
    }
    let missing = query("SELECT 1 WHERE false").fetch_one(&pool).await;
    assert_eq!(verdict_on(missing.unwrap_err()), Permanent);
}

#[tokio::test]
async fn commit_whose_answer_is_lost_is_applied_once() {
    let (server, pool) = bank().await;
    let lossy = PgPool::connect(server.address("lossy_url")).await.unwrap();
    let gave_up = deposit(&lossy, 1).await.unwrap_err();
    assert_eq!((gave_up.reason(), balance(&pool).await), (Reason::NotIdempotent, 1));
    assert_eq!(verdict_on(AppError(gave_up.into_error().unwrap())), NotIdempotent);

    let policy = Policy::builder().delay(Duration::from_millis(1)).build().unwrap();
    let commit = || async { lossy.begin().await?.commit().await };
    assert_eq!(policy.retry(commit).idempotent().await.unwrap_err().attempts(), 4);
}

#[tokio::test]
async fn server_that_is_down_is_unavailable() {
    let mut server = Server::start("postgres");
    server.tell("stop");
    let url = server.address("url");
    assert_eq!(verdict_on(PgConnection::connect(url).await.unwrap_err()), Unavailable);
    let impatient = PgPoolOptions::new().acquire_timeout(Duration::from_millis(30));
    assert_eq!(verdict_on(impatient.connect(url).await.unwrap_err()), Unavailable);
}

#[tokio::test]
async fn restart_in_the_middle_of_a_transaction_is_ridden_out() {
    let (mut server, pool) = bank().await;
    // The deposit waits at its update, and in the first attempt only.
    let sleep_once = "CREATE SEQUENCE updates; \
        CREATE FUNCTION sleep_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
        PERFORM pg_sleep(60) WHERE nextval('updates') = 1; RETURN NEW; END $$; \
        CREATE TRIGGER sleep_once BEFORE UPDATE ON account EXECUTE FUNCTION sleep_once()";
    sqlx::raw_sql(sleep_once).execute(&pool).await.unwrap();
    let restart = async {
        let sleepers = "SELECT count(*)::int FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        while number(&pool, sleepers).await == 0 {}
        let restart = move || {
            server.tell("restart");
            server
        };
        spawn_blocking(restart).await.unwrap()
    };
    let (deposited, _server) = tokio::join!(deposit(&pool, 1), restart);
    deposited.unwrap();
    assert_eq!(balance(&pool).await, 1);
}

#[tokio::test]
async fn restarts_under_load_apply_nothing_twice_and_lose_only_commits_in_flight() {
    const WORKERS: i32 = 4;
    const RESTARTS: i32 = 3;
    let (mut server, pool) = bank().await;
    let restarting = Arc::new(spawn_blocking(move || {
        (0..RESTARTS).for_each(|_| server.tell("restart"));
        server
    }));
    let workers = (0..WORKERS).map(|_| (pool.clone(), restarting.clone())).map(
        |(pool, restarting)| async move {
            let mut reasons = Vec::new();
            while !restarting.is_finished() {
                reasons.push(deposit(&pool, 1).await.err().map(|gave_up| gave_up.reason()));
            }
            reasons
        },
    );
    let reasons = workers.collect::<JoinSet<_>>().join_all().await.concat();
    let count = |reason| reasons.iter().filter(|it| **it == reason).count() as i32;
    let (committed, in_doubt) = (count(None), count(Some(Reason::NotIdempotent)));
    assert_eq!(committed + in_doubt, reasons.len() as i32, "{reasons:?}");
    assert!(in_doubt <= WORKERS * RESTARTS);
    assert!((committed..=committed + in_doubt).contains(&balance(&pool).await));
}
