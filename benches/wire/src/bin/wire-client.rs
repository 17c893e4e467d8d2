//! Usage: wire-client CLIENT bare|relance JOB URL AMOUNT SPREAD_MS. `client.rs` explains the jobs.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use futures_util::{future, stream};
use http_body_util::BodyExt;
use hyper::body::Body;
use hyper::{Request, Response};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use relance::{DownloadExt, HttpRetry};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use tokio::io::AsyncWriteExt;
use tower::{BoxError, Layer, ServiceExt};

const CHUNK: usize = 50_000;

fn request(job: &str, url: &str, bytes: usize) -> Result<Request<reqwest::Body>, BoxError> {
    let chunks = (0..bytes / CHUNK).map(|_| Ok::<_, Infallible>(Bytes::from(vec![1; CHUNK])));
    Ok(match job {
        "upload" => Request::put(url).body(reqwest::Body::wrap_stream(stream::iter(chunks)))?,
        _ => Request::get(url).body(Bytes::new().into())?,
    })
}

async fn result<B>(job: &str, response: Response<B>) -> Result<usize, BoxError>
where
    B: Body<Error: Into<BoxError>> + Unpin,
{
    let (head, mut body) = response.into_parts();
    let mut length = 0;
    while let Some(frame) = body.frame().await {
        length += frame.map_err(Into::into)?.data_ref().map_or(0, Buf::remaining);
    }
    Ok(if job == "upload" { head.status.as_u16().into() } else { length })
}

async fn calls(client: &ClientWithMiddleware, url: &str, count: u32, spread: Duration) -> usize {
    let call = async |index| {
        tokio::time::sleep(spread * index / count).await;
        client.get(url).send().await.is_ok_and(|response| response.status().is_success())
    };
    future::join_all((0..count).map(call)).await.into_iter().filter(|&ok| ok).count()
}

async fn save(retry: Option<HttpRetry>, url: &str) -> Result<usize, BoxError> {
    let (client, path) = (reqwest::Client::new(), std::env::var("SAVE_AS")?);
    let began = Instant::now();
    if let Some(retry) = retry {
        ClientBuilder::new(client).with(retry).build().get(url).download(path).await?;
    } else {
        let mut response = client.get(url).send().await?;
        let mut file = tokio::fs::File::create(path).await?;
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk).await?;
        }
        file.sync_all().await?;
    }
    Ok(began.elapsed().as_millis().try_into()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [client, flavour, job, url, amount, spread_ms] = <&[String; 6]>::try_from(&*arguments)?;
    let retry = (flavour == "relance").then(HttpRetry::default);
    let request = request(job, url, amount.parse()?)?;

    let printed = if job == "save" {
        save(retry, url).await?
    } else if client == "tower" {
        let bare = Client::builder(TokioExecutor::new()).build_http();
        match retry {
            Some(retry) => result(job, retry.layer(bare).oneshot(request).await?).await?,
            None => result(job, bare.oneshot(request).await?).await?,
        }
    } else {
        let bare = ClientBuilder::new(reqwest::Client::new());
        let client = retry.into_iter().fold(bare, ClientBuilder::with).build();
        if job == "calls" {
            calls(&client, url, amount.parse()?, Duration::from_millis(spread_ms.parse()?)).await
        } else {
            result(job, client.execute(request.try_into()?).await?.into()).await?
        }
    };
    println!("{printed}");
    Ok(())
}
