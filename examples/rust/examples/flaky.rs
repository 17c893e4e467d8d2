//! Rides out a 503, a reset connection and a 429 that asks for a wait.

use relance::HttpRetry;
use reqwest_middleware::ClientBuilder;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = relance_examples::stand_in("503,reset,429:retry-after=1,200");
    let retry = HttpRetry::default().on_retry(|event| {
        let failure = event.response().map_or("no response".into(), |it| it.status().to_string());
        let delay = event.delay.unwrap_or_default();
        println!("Rust: attempt {} got {failure}; waiting {delay:.0?}", event.attempt);
    });
    let client = ClientBuilder::new(reqwest::Client::new()).with(retry).build();

    let response = client.get(url).send().await?.error_for_status()?;
    println!("Rust: {} {}", response.status(), response.text().await?);
    Ok(())
}
