//! The same worker as `worker.py`.

use std::env;
use std::time::Duration;

use futures_util::future::try_join_all;
use redis::AsyncCommands;
use relance::{Breaker, HttpRetry, Policy, RateLimit, redis::Store};
use reqwest_middleware::ClientBuilder;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let connection = redis::Client::open(env::var("REDIS_URL")?)?.get_connection_manager().await?;
    let store = Store::new(connection.clone(), "invoices")?;
    let policy = Policy::builder()
        .rate_limit(RateLimit::builder().limit(50, Duration::from_secs(1)).build_shared(&store)?)
        .breaker(Breaker::builder().build_shared(&store)?)
        .build()?;

    #[allow(deprecated, reason = "the usual provider is slow to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = ClientBuilder::new(reqwest::Client::new()).with(HttpRetry::new(policy)).build();
    let api = env::var("API_URL")?;
    let work = async |_| {
        let (mut connection, mut sent) = (connection.clone(), 0);
        while let Some(invoice) = connection.lpop::<_, Option<String>>("invoices", None).await? {
            client.put(format!("{api}/invoices/{invoice}")).send().await?.error_for_status()?;
            sent += 1;
        }
        anyhow::Ok(sent)
    };
    println!("Rust sent {}", try_join_all((0..4).map(work)).await?.iter().sum::<u32>());
    Ok(())
}
