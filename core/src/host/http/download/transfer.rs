//! The attempts of a transfer, which [`HttpRetry`] runs when it finds one in a request's extensions.

use core::time::Duration;
use std::boxed::Box;
use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, IF_RANGE, RANGE};
use http::{Extensions, HeaderValue, StatusCode};
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Next, RequestBuilder};
use tokio::sync::Mutex;

use super::DownloadError;
use super::file::File;
use crate::HttpRetry;
use crate::http::download::{self, Problem, Reply, Setback};

pub(super) type OnProgress = Box<dyn FnMut(u64, Option<u64>) + Send>;

/// Attempts hold the lock in turn, since a transfer is never hedged.
#[derive(Clone)]
pub(in crate::host::http) struct Transfer(pub(super) Arc<Mutex<State>>);

pub(super) struct State {
    pub machine: download::Download,
    pub sink: Sink,
    pub is_whole: bool,
    /// What broke a stream, which is the failure of the first attempt to resume it.
    pub broken: Option<Error>,
    /// What was wrong with the last attempt, if not its connection or its status.
    trouble: Option<DownloadError>,
    was_run: bool,
}

pub(super) enum Sink {
    File(File, Option<OnProgress>),
    /// What the reader has yet to get.
    Stream(VecDeque<Bytes>),
}

impl Transfer {
    pub(super) fn new(machine: download::Download, sink: Sink) -> Self {
        let state =
            State { machine, sink, is_whole: false, broken: None, trouble: None, was_run: false };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Makes one call, and gives the reply that is being read.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, DownloadError> {
        let result = request.with_extension(self.clone()).send().await;
        let mut state = self.0.lock().await;
        match (state.trouble.take(), result) {
            (Some(trouble), _) => Err(trouble),
            (None, Err(error)) => Err(DownloadError::Request(error)),
            _ if !state.was_run => {
                Err(DownloadError::invalid("the client needs the HttpRetry middleware"))
            }
            (None, Ok(reply)) if reply.error_for_status_ref().is_ok() => Ok(reply),
            (None, Ok(reply)) => Err(DownloadError::Status(reply.status())),
        }
    }

    /// `retry`, as it applies to this transfer.
    pub fn under(self, retry: &HttpRetry) -> HttpRetry {
        let mut retry = retry.clone();
        // A response of the user's own is no part of the file.
        (retry.fallback, retry.transfer) = (None, Some(self));
        retry.policy.remove_hedge();
        retry
    }

    /// Sends `request` and reads the reply. `timeout` ends at the headers.
    pub async fn attempt(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
        timeout: Option<Duration>,
    ) -> Result<Response, Error> {
        self.0.lock().await.attempt(request, extensions, next, timeout).await
    }

    pub fn progressed(&self) -> bool {
        self.0.try_lock().is_ok_and(|mut state| state.machine.progressed())
    }
}

impl State {
    async fn attempt(
        &mut self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
        timeout: Option<Duration>,
    ) -> Result<Response, Error> {
        (self.trouble, self.was_run) = (None, true);
        if let Some(error) = self.broken.take() {
            return Err(error);
        }
        if let Some(ask) = self.machine.ask() {
            let value = |text: &[u8]| HeaderValue::from_bytes(text).map_err(Error::middleware);
            let headers = request.headers_mut();
            headers.insert(RANGE, value(std::format!("{ask}").as_bytes())?);
            headers.insert(IF_RANGE, value(ask.validator)?);
        }
        let sent =
            tokio::time::timeout(timeout.unwrap_or(Duration::MAX), next.run(request, extensions));
        let mut reply = sent.await.map_err(|late| Error::middleware(io::Error::from(late)))??;
        match self.read(&mut reply).await {
            Ok(()) => Ok(reply),
            Err(Stop::Broken(error)) => Err(error),
            Err(Stop::Passing(problem)) => {
                self.trouble = Some(DownloadError::Refused(problem));
                Err(interruption(problem))
            }
            // The call ends here, since no attempt would do better.
            Err(Stop::Last(DownloadError::Refused(Problem::Status))) => {
                self.trouble = Some(DownloadError::Status(reply.status()));
                Ok(reply)
            }
            Err(Stop::Last(error)) => {
                self.trouble = Some(error);
                Ok(reply)
            }
        }
    }

    /// Reads a file to its end, and a stream until it has got further.
    async fn read(&mut self, reply: &mut Response) -> Result<(), Stop> {
        let headers = reply.headers();
        match (self.machine.reply(reply.status().into(), |name| headers.get(name))?, &mut self.sink)
        {
            (Reply::Other, _) => return Ok(()),
            (Reply::Restart, Sink::File(file, _)) => {
                file.restart(headers.get(CONTENT_ENCODING)).await.map_err(Stop::Last)?;
            }
            _ => {}
        }
        let is_stream = matches!(self.sink, Sink::Stream(_));
        while !(self.is_whole || (is_stream && self.machine.progressed())) {
            self.pull(reply).await?;
        }
        Ok(())
    }

    /// Moves the reply's next chunk to the sink.
    pub async fn pull(&mut self, reply: &mut Response) -> Result<(), Stop> {
        let chunk = if self.machine.has_enough() { Ok(None) } else { reply.chunk().await };
        // reqwest may have tried to decode a range of a compressed file, and the whole will do.
        let is_unread =
            |machine: &download::Download| machine.can_resume() && machine.ask().is_none();
        let chunk = chunk.map_err(|error| match reply.status() {
            StatusCode::PARTIAL_CONTENT if is_unread(&self.machine) => {
                Stop::Passing(Problem::Range)
            }
            _ => Stop::Broken(error.into()),
        });
        let Some(chunk) = chunk? else {
            self.machine.end()?;
            self.is_whole = true;
            return Ok(());
        };
        let kept = chunk.slice(self.machine.take(chunk.len())?);
        match &mut self.sink {
            _ if kept.is_empty() => {}
            Sink::Stream(unread) => unread.push_back(kept),
            Sink::File(file, on_progress) => {
                file.write(&kept).await.map_err(|error| Stop::Last(error.into()))?;
                if let Some(on_progress) = on_progress {
                    on_progress(self.machine.received(), self.machine.expected());
                }
            }
        }
        Ok(())
    }
}

/// Why a reply is read no further.
pub(super) enum Stop {
    Broken(Error),
    Passing(Problem),
    Last(DownloadError),
}

impl From<Setback> for Stop {
    fn from(Setback { problem, may_pass }: Setback) -> Self {
        if may_pass { Self::Passing(problem) } else { Self::Last(DownloadError::Refused(problem)) }
    }
}

/// A problem, as an error that the rules know to be transient.
pub(super) fn interruption(problem: Problem) -> Error {
    Error::middleware(io::Error::new(io::ErrorKind::UnexpectedEof, problem.message()))
}
