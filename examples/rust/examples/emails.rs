//! Sends 20 e-mails at once through an API that takes 10 a second. A 429 with `Retry-After` invites
//! the POST again, so none is lost and none is sent twice.

use futures_util::future::try_join_all;
use relance::{HttpRetry, Policy};
use reqwest_middleware::ClientBuilder;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = relance_examples::stand_in("rate_limit=10");
    let policy = Policy::builder().name("e-mail").attempts(6).build()?;
    let retry = HttpRetry::new(policy.clone());
    let client = ClientBuilder::new(reqwest::Client::new()).with(retry).build();

    let send = async |customer: u32| {
        let response = client.post(&url).form(&[("customer", customer)]).send().await?;
        anyhow::Ok(response.error_for_status()?)
    };
    let sent = try_join_all((0..20).map(send)).await?;
    println!("sent {} e-mails with {} retries", sent.len(), policy.stats().retries);
    Ok(())
}
