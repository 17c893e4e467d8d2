//! A body that goes on where it broke.

use core::pin::Pin;
use core::task::{Context, Poll, ready};
use std::boxed::Box;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use reqwest::{Body, Response, ResponseBuilderExt};
use reqwest_middleware::RequestBuilder;

use super::DownloadError;
use super::transfer::{Sink, Stop, Transfer, interruption};

struct Resuming {
    request: RequestBuilder,
    transfer: Transfer,
    reply: Response,
}

/// `first`, with a body that sends `request` again whenever it breaks.
pub(super) fn resuming(
    request: RequestBuilder,
    transfer: Transfer,
    mut first: Response,
) -> Response {
    let head = http::Response::builder().status(first.status()).version(first.version());
    let mut head = head.url(first.url().clone()).body(()).expect("its parts were a response's");
    head.headers_mut().clone_from(first.headers());
    head.extensions_mut().extend(core::mem::take(first.extensions_mut()));

    let left = first.content_length();
    let reading = Mutex::new(Some(Resuming { request, transfer, reply: first }.read()));
    head.map(|()| Body::wrap(Frames { reading, left })).into()
}

type Reading =
    Pin<Box<dyn Future<Output = Option<Result<(Bytes, Resuming), DownloadError>>> + Send>>;

struct Frames {
    /// The lock is never taken: a body must be `Sync`, which a request under way is not.
    reading: Mutex<Option<Reading>>,
    left: Option<u64>,
}

impl http_body::Body for Frames {
    type Data = Bytes;
    type Error = DownloadError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, DownloadError>>> {
        let Self { reading, left } = self.get_mut();
        let reading = reading.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Some(future) = reading else { return Poll::Ready(None) };
        let read = ready!(future.as_mut().poll(cx));
        *reading = None;
        Poll::Ready(read).map_ok(|(chunk, body)| {
            *left = left.map(|left| left.saturating_sub(chunk.len() as u64));
            *reading = Some(body.read());
            Frame::data(chunk)
        })
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

impl Resuming {
    fn read(mut self) -> Reading {
        Box::pin(async { Some(self.next().await.transpose()?.map(|chunk| (chunk, self))) })
    }

    async fn next(&mut self) -> Result<Option<Bytes>, DownloadError> {
        loop {
            let mut state = self.transfer.0.lock().await;
            let Sink::Stream(unread) = &mut state.sink else {
                unreachable!("it began as a stream")
            };
            match unread.pop_front() {
                None if !state.is_whole => {}
                chunk => return Ok(chunk),
            }
            state.broken = Some(match state.pull(&mut self.reply).await {
                Ok(()) => continue,
                Err(Stop::Broken(error)) => error,
                Err(Stop::Passing(problem)) => interruption(problem),
                Err(Stop::Last(error)) => return Err(error),
            });
            drop(state);
            let request = self.request.try_clone().expect("it was cloned before");
            self.reply = self.transfer.send(request).await?;
        }
    }
}
