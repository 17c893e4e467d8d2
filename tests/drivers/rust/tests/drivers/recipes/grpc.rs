async fn get_price(client: &PricesClient, item: u32) -> Result<Response<u32>, GaveUp<Status>> {
    let limits = Policy::builder().attempt_timeout(Duration::from_secs(2));
    let policy = limits.deadline(Duration::from_secs(10)).build().unwrap();
    policy.retry(|| async { client.clone().get_price(item).await }).when_transient().await
}
