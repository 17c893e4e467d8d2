use core::error::Error;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use std::boxed::Box;
use std::collections::VecDeque;
use std::io;

use bytes::{Buf, Bytes};
use http_body::{Body, Frame, SizeHint};

use crate::host::call::nested::Claim;
use crate::machine::{ERROR_BODY_LIMIT, Report};

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

const CLOSED: &str = "the rest of this body was too long or too slow to keep through a backoff";

/// A response's body, with the same content as the one that it wraps. Its errors hold that one's.
///
/// An error's body is read before a backoff, which frees its connection. If that would take more
/// than 1 MiB or 250 ms it is closed instead, and reading past the cut fails.
pub struct ResponseBody<B> {
    frames: VecDeque<io::Result<Frame<Bytes>>>,
    buffered: usize,
    rest: Option<B>,
    effect: Effect,
}

/// An attempt around a request that is not safe to repeat must hear if the answer breaks off.
#[derive(Default)]
struct Effect {
    is_applied: bool,
    is_broken: bool,
}

impl Drop for Effect {
    fn drop(&mut self) {
        if self.is_applied && self.is_broken {
            drop(Claim::new(Some(Report::MAY_BE_APPLIED)));
        }
    }
}

impl<B> ResponseBody<B> {
    pub(super) fn new(body: B) -> Self {
        Self { frames: VecDeque::new(), buffered: 0, rest: Some(body), effect: Effect::default() }
    }

    pub(super) fn after(first: io::Result<Frame<Bytes>>, rest: Option<B>) -> Self {
        let buffered = first.as_ref().map_or(0, length);
        Self { frames: [first].into(), buffered, rest, effect: Effect::default() }
    }

    /// The answer to a request that is not safe to repeat.
    pub(super) fn of_an_effect(mut self) -> Self {
        self.effect.is_applied = true;
        self
    }

    /// What has been read ahead.
    pub(super) fn start(&self) -> impl Iterator<Item = &u8> {
        self.frames.iter().flatten().filter_map(Frame::data_ref).flatten()
    }

    /// Gives up whatever has not been read ahead.
    pub(super) fn close(&mut self) {
        if self.rest.take().is_some() {
            self.frames.push_back(Err(io::Error::other(CLOSED)));
        }
    }
}

impl<B: Body<Error: Into<BoxError>> + Unpin> ResponseBody<B> {
    /// Reads up to the end, or the limit.
    pub(super) fn read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // The count bounds a body of empty frames.
        while self.rest.is_some() && self.buffered.max(self.frames.len()) <= ERROR_BODY_LIMIT {
            let frame = ready!(self.poll_rest(cx));
            match &frame {
                Some(Ok(frame)) => self.buffered += length(frame),
                _ => self.rest = None,
            }
            self.frames.extend(frame);
        }
        Poll::Ready(())
    }

    fn poll_rest(&mut self, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Some(rest) = &mut self.rest else { return Poll::Ready(None) };
        let bytes = |mut data: B::Data| data.copy_to_bytes(data.remaining());
        Pin::new(rest).poll_frame(cx).map_ok(|it| it.map_data(bytes)).map_err(io::Error::other)
    }
}

impl<B: Body<Error: Into<BoxError>> + Unpin> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(frame) = self.frames.pop_front() {
            self.buffered -= frame.as_ref().map_or(0, length);
            return Poll::Ready(Some(frame));
        }
        let polled = self.poll_rest(cx);
        // A read that is dropped while it waits was cut off too, by a time limit.
        self.effect.is_broken = !matches!(polled, Poll::Ready(None | Some(Ok(_))));
        if let Poll::Ready(Some(Err(_))) = polled {
            self.effect = Effect::default();
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.frames.is_empty() && self.rest.as_ref().is_none_or(B::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let rest = match (&self.rest, self.frames.back()) {
            (Some(rest), _) => rest.size_hint(),
            // An exact size would pass a body that was cut short off as whole.
            (None, Some(Err(_))) => SizeHint::new(),
            (None, _) => SizeHint::with_exact(0),
        };
        let mut hint = SizeHint::new();
        hint.set_lower(rest.lower().saturating_add(self.buffered as u64));
        if let Some(upper) = rest.upper() {
            hint.set_upper(upper.saturating_add(self.buffered as u64));
        }
        hint
    }
}

impl<B> core::fmt::Debug for ResponseBody<B> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}

fn length(frame: &Frame<Bytes>) -> usize {
    frame.data_ref().map_or(0, Bytes::len)
}
