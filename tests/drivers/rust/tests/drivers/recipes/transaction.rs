async fn deposit(pool: &PgPool, amount: i32) -> Result<(), GaveUp<sqlx::Error>> {
    let policy = Policy::builder().attempts(50).delay(Duration::from_millis(10));
    let policy = policy.max_delay(Duration::from_secs(1)).build().unwrap();
    let prepare = || async {
        let mut tx = pool.begin_with("BEGIN ISOLATION LEVEL SERIALIZABLE").await?;
        let balance: i32 = query_scalar("SELECT balance FROM account").fetch_one(&mut *tx).await?;
        query("UPDATE account SET balance = $1").bind(balance + amount).execute(&mut *tx).await?;
        Ok::<_, sqlx::Error>(tx)
    };
    let commit = || async {
        // Until the commit is sent nothing is applied, however the connection fails.
        let tx = policy.retry(prepare).when_transient().idempotent().own_error().await?;
        tx.commit().await
    };
    policy.retry(commit).when_transient().await
}
