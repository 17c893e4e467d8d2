//! Polls a job until it is done, for up to a minute, and rides out a 503 on the way.

use std::time::Duration;

use relance::{Backoff, Policy};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = relance_examples::stand_in("202:times=3:body=running,503,200:body=done");
    let policy = Policy::builder()
        .backoff(Backoff::Constant)
        .delay(Duration::from_millis(100))
        .deadline(Duration::from_secs(60))
        .build()?;
    let client = reqwest::Client::new();

    let state = policy
        .retry(|| async { client.get(&url).send().await?.error_for_status()?.text().await })
        .until(|state| state == "done")
        .await?;
    println!("the job is {state} after {} polls", policy.stats().retries + 1);
    Ok(())
}
