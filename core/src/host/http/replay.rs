//! Copies of a request's body, for tower, where a body is of any type.

use core::any::Any;
use core::mem::take;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use std::string::String;

use bytes::Bytes;
use http_body::Body;
use http_body_util::Full;

use super::ResponseBody;

type AxumBody = axum_core::body::Body;

pub(super) enum Replay<B> {
    /// `Clone` would prove nothing, since clones of a body can share one stream. So only known
    /// types are copied.
    Copied(B, fn(&B) -> B),
    Axum(Bytes),
    Once(Option<B>),
}

impl<B> Replay<B> {
    pub fn is_possible(&self) -> bool {
        !matches!(self, Self::Once(_))
    }
}

impl<B: Body + Default + 'static> Replay<B> {
    pub fn new(mut body: B) -> Self {
        let known = &mut body as &mut dyn Any;
        if known.is::<Full<Bytes>>() {
            Self::Copied(body, copy::<Full<Bytes>, B>)
        } else if known.is::<String>() {
            Self::Copied(body, copy::<String, B>)
        } else if let Some(content) = known.downcast_mut().and_then(in_memory) {
            Self::Axum(content)
        } else if body.is_end_stream() && B::default().is_end_stream() {
            Self::Copied(body, |_| B::default())
        } else {
            Self::Once(Some(body))
        }
    }

    pub fn next(&mut self) -> B {
        match self {
            Self::Copied(body, copy) => copy(body),
            Self::Axum(content) => cast(AxumBody::from(content.clone())),
            Self::Once(body) => {
                body.take().expect("the rules never repeat a body that has no copy")
            }
        }
    }
}

fn copy<Known: Clone + 'static, B: Default + 'static>(body: &B) -> B {
    cast((body as &dyn Any).downcast_ref::<Known>().expect("`new` checked the type").clone())
}

fn cast<Known: 'static, B: Default + 'static>(known: Known) -> B {
    let mut body = B::default();
    *(&mut body as &mut dyn Any).downcast_mut().expect("`new` checked the type") = known;
    body
}

/// axum hides what its body holds, but one in memory gives it all at once. Any other gets back
/// what was read of it.
fn in_memory(body: &mut AxumBody) -> Option<Bytes> {
    body.size_hint().exact()?;
    let Poll::Ready(first) =
        Pin::new(&mut *body).poll_frame(&mut Context::from_waker(Waker::noop()))
    else {
        return None;
    };
    match first? {
        Ok(frame) if frame.is_data() && body.is_end_stream() => frame.into_data().ok(),
        first => {
            *body = AxumBody::new(ResponseBody::after(
                first.map_err(std::io::Error::other),
                Some(take(body)),
            ));
            None
        }
    }
}
