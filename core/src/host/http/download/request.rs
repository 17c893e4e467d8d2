//! The two ways to send a request whose body may break.

use core::fmt;
use core::pin::Pin;
use std::boxed::Box;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::string::String;
use std::sync::Arc;

use http::Method;
use http::header::{ACCEPT_ENCODING, RANGE};
use reqwest::{Request, Response};
use reqwest_middleware::RequestBuilder;

use super::file::File;
use super::transfer::{OnProgress, Sink, State, Transfer};
use super::{DownloadError, stream};
use crate::http::download::{self, Reply, Target};

/// Downloads that resume, for a client that has the [`HttpRetry`](crate::HttpRetry) middleware.
pub trait DownloadExt {
    /// Saves the answer to this GET as `path`, which is not touched unless the whole file is right.
    ///
    /// ```no_run
    /// use relance::DownloadExt;
    ///
    /// # async fn example(client: reqwest_middleware::ClientWithMiddleware) -> Result<(), relance::DownloadError> {
    /// client
    ///     .get("https://example.com/model.bin")
    ///     .download("model.bin")
    ///     .on_progress(|received, total| eprintln!("{received} of {total:?}"))
    ///     .await
    /// # }
    /// ```
    fn download(self, path: impl Into<PathBuf>) -> Download;

    /// As `send`, but the body of a GET goes on where it broke, if the server shows that it is the
    /// same file. Otherwise reading it fails, with a [`DownloadError`] among the sources.
    fn send_resuming(self) -> impl Future<Output = reqwest_middleware::Result<Response>> + Send;
}

/// A download, which starts when it is awaited.
#[must_use = "a download does nothing until it is awaited"]
pub struct Download {
    request: RequestBuilder,
    path: PathBuf,
    sha256: Option<String>,
    on_progress: Option<OnProgress>,
}

impl DownloadExt for RequestBuilder {
    fn download(self, path: impl Into<PathBuf>) -> Download {
        Download { request: self, path: path.into(), sha256: None, on_progress: None }
    }

    async fn send_resuming(self) -> reqwest_middleware::Result<Response> {
        let spare = self.try_clone().filter(|spare| peek(spare).is_some());
        let first = self.send().await?;
        let mut machine = download::Download::new(Target::Stream, false, None);
        let begun = machine.reply(first.status().into(), |name| first.headers().get(name));
        Ok(match spare {
            Some(spare) if begun == Ok(Reply::Restart) && machine.can_resume() => stream::resuming(
                spare,
                Transfer::new(machine, Sink::Stream(VecDeque::new())),
                first,
            ),
            _ => first,
        })
    }
}

/// What `builder` would send, if that is a GET that can be sent again.
fn peek(builder: &RequestBuilder) -> Option<Request> {
    builder.try_clone()?.build().ok().filter(|request| request.method() == Method::GET)
}

impl Download {
    /// Refuses a file whose SHA-256 is not this one, in hexadecimal.
    pub fn sha256(self, hex: impl Into<String>) -> Self {
        Self { sha256: Some(hex.into()), ..self }
    }

    /// Calls `report` with the bytes so far, and the total if it is known. The count falls if the
    /// download has to start over.
    pub fn on_progress(self, report: impl FnMut(u64, Option<u64>) + Send + 'static) -> Self {
        Self { on_progress: Some(Box::new(report)), ..self }
    }

    async fn run(self) -> Result<(), DownloadError> {
        let Some(asked) = peek(&self.request) else {
            self.request.build().map_err(|error| DownloadError::Request(error.into()))?;
            return Err(DownloadError::invalid("a download must be a GET, with no streamed body"));
        };
        let mut request = self.request;
        if !asked.headers().contains_key(ACCEPT_ENCODING) {
            request = request.header(ACCEPT_ENCODING, "identity");
        }
        let range = asked.headers().get(RANGE).map(|range| range.as_bytes());
        let machine = download::Download::new(Target::File, false, range);
        let file = File::create(&self.path, self.sha256.as_deref())?;
        let transfer = Transfer::new(machine, Sink::File(file, self.on_progress));
        transfer.send(request).await?;
        match Arc::into_inner(transfer.0).map(|state| state.into_inner()) {
            Some(State { sink: Sink::File(file, _), is_whole: true, .. }) => file.publish().await,
            _ => {
                Err(DownloadError::invalid("a middleware outside HttpRetry answered the download"))
            }
        }
    }
}

impl IntoFuture for Download {
    type Output = Result<(), DownloadError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download").field("path", &self.path).finish_non_exhaustive()
    }
}
