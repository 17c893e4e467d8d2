//! Response bodies, whole and broken.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;

use crate::script::{Fault, Step};

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

static FILLER: [u8; 65536] = [b'x'; 65536];

pub fn whole(text: impl Into<Bytes>) -> Body {
    Full::new(text.into()).map_err(io::Error::other).boxed_unsync()
}

/// The body of `step`, and the length to announce for it.
pub fn scripted(step: &Step) -> (Body, Option<u64>) {
    let text = Bytes::from(step.body.clone().unwrap_or_default());
    let length = step.size.unwrap_or(text.len() as u64);
    let start = |bytes: u64| {
        pause(step.body_delay_ms).chain(match step.size {
            Some(_) => filler(bytes).left_stream(),
            None => stream::iter([Ok(text.slice(..bytes as usize))]).right_stream(),
        })
    };
    match step.fault {
        Some(Fault::Endless) => (streamed(filler(u64::MAX)), None),
        Some(Fault::Stall) => (streamed(start(length / 2).chain(stream::pending())), Some(length)),
        Some(Fault::Cut) => (streamed(start(length / 2).chain(stream::once(cut()))), Some(length)),
        _ => (streamed(start(length)), Some(length)),
    }
}

/// Yields nothing, and ends after `ms`.
fn pause(ms: u64) -> impl Stream<Item = io::Result<Bytes>> {
    let waits = stream::iter((ms > 0).then_some(Duration::from_millis(ms)));
    waits.then(tokio::time::sleep).flat_map(|()| stream::empty())
}

/// Keeps `held` for as long as the body is being sent.
pub fn holding(body: Body, held: impl Send + 'static) -> Body {
    let keep = move |frame| {
        let _ = &held;
        frame
    };
    body.map_frame(keep).boxed_unsync()
}

async fn cut() -> io::Result<Bytes> {
    // hyper discards what it has not flushed when a body fails. And a busy client that reads the
    // headers and the cut together may report no response at all.
    tokio::time::sleep(Duration::from_millis(500)).await;
    Err(io::ErrorKind::ConnectionAborted.into())
}

fn filler(length: u64) -> impl Stream<Item = io::Result<Bytes>> {
    stream::iter((0..length).step_by(FILLER.len()).map(move |sent| {
        Ok(Bytes::from_static(&FILLER[..(length - sent).min(FILLER.len() as u64) as usize]))
    }))
}

pub fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}
