//! The server takes the payment, and the connection drops before it can say so. The idempotency
//! key makes the request safe to repeat, and the customer is charged once.

use relance::HttpRetry;
use reqwest_middleware::ClientBuilder;
use serde_json::Value;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = relance_examples::stand_in("payments,reset,200");
    let retry = HttpRetry::default().idempotency_key(true);
    let client = ClientBuilder::new(reqwest::Client::new()).with(retry).build();

    let response = client.post(url).form(&[("cents", 1999)]).send().await?.error_for_status()?;
    let receipt: Value = serde_json::from_slice(&response.bytes().await?)?;
    println!("receipt: {receipt}");
    assert!(receipt["charge"] == 1 && receipt["replayed"] == true);
    Ok(())
}
