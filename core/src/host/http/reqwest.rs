use core::convert::Infallible;
use core::future::poll_fn;
use std::boxed::Box;
use std::string::String;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use http::{Extensions, HeaderMap, Method, StatusCode};
use reqwest::{Body, Request, Response, ResponseBuilderExt};
use reqwest_middleware::{Error, Middleware, Next, Result};

use super::HttpRetry;
use super::body::ResponseBody;
use super::exchange::Exchange;
use crate::{GaveUp, RetryInfo};

#[async_trait::async_trait]
impl Middleware for HttpRetry {
    async fn handle(
        &self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        // The caller may use these extensions for one request after another.
        extensions.remove::<RetryInfo>();
        let own = extensions.get::<Self>().cloned();
        let retry = own.as_ref().unwrap_or(self);
        retry.add_key(request.headers_mut());
        let stream = request.body_mut().take_if(|body| body.as_bytes().is_none());
        let is_replayable = stream.is_none();
        let watches_body =
            retry.may_redirect && !retry.facts(request.method(), request.headers()).idempotent;
        let lost_body = false;
        retry
            .run(Sending {
                request,
                stream,
                is_replayable,
                watches_body,
                lost_body,
                extensions,
                next,
            })
            .await
    }
}

struct Sending<'a, 'n> {
    /// Without its body, if that is a stream.
    request: Request,
    stream: Option<Body>,
    is_replayable: bool,
    watches_body: bool,
    /// The client went on working after it had dropped the [`Watched`] body, or may have.
    lost_body: bool,
    extensions: &'a mut Extensions,
    next: Next<'n>,
}

impl Exchange for Sending<'_, '_> {
    type Response = Response;
    type Body = Body;
    type Error = Error;

    fn method(&self) -> &Method {
        self.request.method()
    }

    fn headers(&self) -> &HeaderMap {
        self.request.headers()
    }

    fn url(&self) -> String {
        self.request.url().as_str().into()
    }

    fn origin(&self) -> String {
        self.request.url().origin().ascii_serialization()
    }

    fn is_replayable(&self) -> bool {
        self.is_replayable
    }

    async fn send(&mut self) -> Result<Response> {
        let mut request = self.request.try_clone().expect("only a stream cannot be cloned");
        let mut body_in_use = None;
        if let Some(stream) = self.stream.take() {
            *request.body_mut() = Some(stream);
        } else if self.watches_body {
            body_in_use = request.body_mut().as_mut().and_then(Watched::install);
        }
        let mut response = self.next.clone().run(request, self.extensions);
        let lost_body = &mut self.lost_body;
        // With no body to watch, a redirect cannot be ruled out.
        *lost_body = self.watches_body && self.is_replayable && body_in_use.is_none();
        poll_fn(|cx| {
            let polled = response.as_mut().poll(cx);
            let is_dropped = body_in_use.as_ref().is_some_and(|body| body.strong_count() == 0);
            *lost_body |= polled.is_pending() && is_dropped;
            polled
        })
        .await
    }

    fn status(response: &Response) -> StatusCode {
        response.status()
    }

    fn was_redirected(&self, response: &Response) -> bool {
        let (asked, answered) = (self.request.url(), response.url());
        self.lost_body
            || (asked.origin(), asked.path(), asked.query())
                != (answered.origin(), answered.path(), answered.query())
    }

    fn open(response: Response) -> http::Response<ResponseBody<Body>> {
        // The conversion drops the URL. The way back looks for it in an extension.
        let mut with_url = http::Response::builder().url(response.url().clone());
        let mut response = http::Response::from(response);
        response
            .extensions_mut()
            .extend(with_url.extensions_mut().map(core::mem::take).unwrap_or_default());
        response.map(ResponseBody::new)
    }

    fn close(response: http::Response<ResponseBody<Body>>) -> Response {
        response.map(Body::wrap).into()
    }

    fn view(error: &Error) -> &(dyn core::error::Error + Send + Sync + 'static) {
        match error {
            Error::Reqwest(error) => error,
            Error::Middleware(error) => &**error,
        }
    }

    fn wrap(gave_up: GaveUp<Infallible>) -> Error {
        Error::middleware(gave_up)
    }

    fn publish(&mut self, info: RetryInfo) {
        self.extensions.insert(info);
    }
}

/// A body that shows when the client lets go of it.
///
/// A POST that is redirected to its own URL was applied, yet its response looks like any other.
/// reqwest keeps the body for a 307 until the last response, and drops it when it follows a 303.
struct Watched(Arc<Body>);

impl Watched {
    fn install(body: &mut Body) -> Option<Weak<Body>> {
        body.as_bytes().filter(|bytes| !bytes.is_empty())?;
        let original = Arc::new(core::mem::take(body));
        let in_use = Arc::downgrade(&original);
        *body = Bytes::from_owner(Self(original)).into();
        Some(in_use)
    }
}

impl AsRef<[u8]> for Watched {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes().unwrap_or_default()
    }
}
