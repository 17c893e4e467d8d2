use core::convert::Infallible;
use core::future::poll_fn;
use core::pin::pin;
use core::task::{Context, Poll, Waker};
use std::boxed::Box;
use std::string::String;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use http::{Extensions, HeaderMap, StatusCode};
use http_body::Body as _;
use reqwest::{Body, Request, Response, ResponseBuilderExt, Url};
use reqwest_middleware::{Error, Middleware, Next, Result};

use super::HttpRetry;
use super::body::ResponseBody;
use super::client::Client;
use crate::{Attempt, GaveUp, RetryInfo};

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
        let own = extensions.get::<Self>().map(|own| Box::new(own.over(self)));
        #[cfg(feature = "download")]
        let own = match extensions.remove::<super::download::Transfer>() {
            Some(transfer) => Some(Box::new(transfer.under(own.as_deref().unwrap_or(self)))),
            None => own,
        };
        let retry = own.as_deref().unwrap_or(self);
        let facts = retry.prepare(&request.method().clone(), request.headers_mut());
        let stream = request.body_mut().take_if(|body| body.as_bytes().is_none());
        let is_replayable = stream.is_none();
        let watches_body = is_replayable && retry.may_redirect && !retry.is_safe(facts);
        let mut sending = Sending { request, stream, is_replayable, lost_body: false, extensions };
        retry
            .run(&mut sending, facts, |sending, attempt| {
                sending.send(retry, attempt, next.clone(), watches_body)
            })
            .await
    }
}

struct Sending<'a> {
    /// Without its body, if that is a stream.
    request: Request,
    stream: Option<Body>,
    is_replayable: bool,
    lost_body: bool,
    extensions: &'a mut Extensions,
}

struct Reply {
    result: Result<Response>,
    /// The client went on working after it had dropped the [`Watched`] body, or may have.
    lost_body: bool,
    /// Each attempt has a copy, since two may be in flight.
    extensions: Extensions,
}

impl Sending<'_> {
    #[cfg_attr(not(feature = "download"), expect(unused_variables))]
    fn send<'n>(
        &mut self,
        retry: &'n HttpRetry,
        attempt: Attempt,
        next: Next<'n>,
        watches_body: bool,
    ) -> impl Future<Output = Reply> + use<'n> {
        let mut request = self.request.try_clone().expect("only a stream cannot be cloned");
        if let Some(stream) = self.stream.take() {
            *request.body_mut() = Some(stream);
        }
        let body_in_use =
            request.body_mut().as_mut().filter(|_| watches_body).and_then(Watched::install);
        let mut extensions = self.extensions.clone();
        async move {
            // With no body to watch, a redirect cannot be ruled out.
            let mut lost_body = watches_body && body_in_use.is_none();
            let mut response = match retry {
                #[cfg(feature = "download")]
                HttpRetry { transfer: Some(transfer), .. } => {
                    Box::pin(transfer.attempt(request, &mut extensions, next, attempt.timeout))
                }
                _ => next.run(request, &mut extensions),
            };
            let result = poll_fn(|cx| {
                let polled = response.as_mut().poll(cx);
                let is_dropped = body_in_use.as_ref().is_some_and(|body| body.strong_count() == 0);
                lost_body |= polled.is_pending() && is_dropped;
                polled
            })
            .await;
            drop(response);
            Reply { result, lost_body, extensions }
        }
    }
}

impl Client for Sending<'_> {
    type Reply = Reply;
    type Response = Response;
    type Body = Body;
    type Error = Error;

    const MAY_REDIRECT: bool = true;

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

    fn receive(&mut self, reply: Reply) -> Result<Response> {
        (self.lost_body, *self.extensions) = (reply.lost_body, reply.extensions);
        reply.result
    }

    fn head(response: &Response) -> (StatusCode, &HeaderMap) {
        (response.status(), response.headers())
    }

    fn was_redirected(&self, response: &Response) -> bool {
        let (asked, answered) = (self.request.url(), response.url());
        self.lost_body
            || (asked.origin(), asked.path(), asked.query())
                != (answered.origin(), answered.path(), answered.query())
    }

    fn open(response: Response) -> http::Response<ResponseBody<Body>> {
        let url = AnsweredUrl(response.url().clone());
        let mut response = http::Response::from(response);
        response.extensions_mut().insert(url);
        response.map(ResponseBody::new)
    }

    fn close(&self, mut response: http::Response<ResponseBody<Body>>) -> Response {
        let answered = response.extensions_mut().remove::<AnsweredUrl>();
        let url = answered.map_or_else(|| self.request.url().clone(), |answered| answered.0);
        // The way back looks for the URL in an extension that only a builder can make.
        let mut with_url = http::Response::builder().url(url);
        response
            .extensions_mut()
            .extend(with_url.extensions_mut().map(core::mem::take).unwrap_or_default());
        response.map(Body::wrap).into()
    }

    fn view(error: &Error) -> &(dyn core::error::Error + Send + Sync + 'static) {
        match error {
            Error::Reqwest(error) => error,
            Error::Middleware(error) => &**error,
        }
    }

    fn wrap(&self, gave_up: GaveUp<Infallible>) -> Error {
        if !gave_up.timed_out() {
            return Error::middleware(gave_up);
        }
        // Only reqwest's own errors answer `is_timeout`, and only a body lets others make one.
        let body = pin!(Body::wrap(ResponseBody::<Body>::after(Err(gave_up.into_io()), None)));
        match body.poll_frame(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(Err(error))) => error.with_url(self.request.url().clone()).into(),
            _ => unreachable!("the body is nothing but its error"),
        }
    }

    fn publish(&mut self, info: RetryInfo) {
        self.extensions.insert(info);
    }
}

/// reqwest drops the URL of a response that it converts.
#[derive(Clone)]
struct AnsweredUrl(Url);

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
