use core::pin::Pin;
use core::task::{Context, Poll};
use std::collections::VecDeque;

use bytes::Buf;
use http_body::{Body, Frame, SizeHint};

use crate::http::ERROR_BODY_LIMIT;

/// A response's body, with the same content as the one that it wraps. Its start may have been read
/// during a backoff, which frees the connection of a short one.
pub struct ResponseBody<B: Body> {
    frames: VecDeque<Result<Frame<B::Data>, B::Error>>,
    buffered: usize,
    rest: Option<B>,
}

// Nothing is pinned in place: `rest` is `Unpin` wherever it is polled.
impl<B: Body> Unpin for ResponseBody<B> {}

impl<B: Body + Unpin> ResponseBody<B> {
    pub(super) fn new(body: B) -> Self {
        Self { frames: VecDeque::new(), buffered: 0, rest: Some(body) }
    }

    /// Reads what has arrived, up to the limit, and asks to be woken for more.
    pub(super) fn read_ahead(&mut self, cx: &mut Context<'_>) {
        // The count bounds a body of empty frames.
        while self.buffered.max(self.frames.len()) <= ERROR_BODY_LIMIT {
            let Some(rest) = &mut self.rest else { return };
            let Poll::Ready(frame) = Pin::new(rest).poll_frame(cx) else { return };
            match &frame {
                Some(Ok(frame)) => self.buffered += length(frame),
                _ => self.rest = None,
            }
            self.frames.extend(frame);
        }
    }
}

impl<B: Body + Unpin> Body for ResponseBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        if let Some(frame) = self.frames.pop_front() {
            self.buffered -= frame.as_ref().map_or(0, length);
            return Poll::Ready(Some(frame));
        }
        self.rest.as_mut().map_or(Poll::Ready(None), |rest| Pin::new(rest).poll_frame(cx))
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

impl<B: Body> core::fmt::Debug for ResponseBody<B> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}

fn length(frame: &Frame<impl Buf>) -> usize {
    frame.data_ref().map_or(0, Buf::remaining)
}
