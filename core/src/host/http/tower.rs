use core::convert::Infallible;
use core::error::Error;
use core::future::poll_fn;
use core::marker::PhantomData;
use core::mem;
use core::pin::Pin;
use core::task::{Context, Poll};
use std::boxed::Box;
use std::format;
use std::string::{String, ToString};
use std::sync::Arc;

use http::request::Parts;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body::Body;
use tower_layer::Layer;
use tower_service::Service;

use super::body::BoxError;
use super::client::Client;
use super::replay::Replay;
use super::{HttpRetry, ResponseBody};
use crate::GaveUp;

/// The tower service that [`HttpRetry`] makes. It takes each response to be the answer to its own
/// request, so a layer that follows redirects belongs outside it.
///
/// It repeats a request whose body is empty, a `Full<Bytes>`, a `String` or axum's in memory, and
/// sends any other once. The inner service's error comes back boxed.
#[derive(Clone, Debug)]
pub struct HttpRetryService<S> {
    retry: Arc<HttpRetry>,
    inner: S,
}

impl<S> Layer<S> for HttpRetry {
    type Service = HttpRetryService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        HttpRetryService { retry: Arc::new(self.clone()), inner }
    }
}

impl<S, B, R> Service<Request<B>> for HttpRetryService<S>
where
    S: Service<Request<B>, Response = Response<R>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Into<BoxError>,
    B: Body + Default + Send + 'static,
    R: Body<Error: Into<BoxError>> + Unpin + Send + 'static,
{
    type Response = Response<ResponseBody<R>>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        // Readiness belongs to the instance that was polled, and a clone has none.
        let (unready, spare) = (self.inner.clone(), self.inner.clone());
        let mut ready = Some(mem::replace(&mut self.inner, unready));
        let (mut head, body) = request.into_parts();
        let own = head.extensions.remove::<HttpRetry>();
        let retry = own.map_or_else(|| self.retry.clone(), |own| Arc::new(own.over(&self.retry)));
        let facts = retry.prepare(&head.method, &mut head.headers);
        let send = move |sending: &mut Sending<B, R>, _| {
            let request = Request::from_parts(sending.head.clone(), sending.body.next());
            let is_ready = ready.is_some();
            let mut service = ready.take().unwrap_or_else(|| spare.clone());
            async move {
                if !is_ready {
                    poll_fn(|cx| service.poll_ready(cx)).await.map_err(Into::into)?;
                }
                service.call(request).await.map_err(Into::into)
            }
        };
        let mut sending = Sending { head, body: Replay::new(body), answer: PhantomData };
        Box::pin(async move { retry.run(&mut sending, facts, send).await })
    }
}

struct Sending<B, R> {
    head: Parts,
    body: Replay<B>,
    answer: PhantomData<fn() -> R>,
}

impl<B, R: Body<Error: Into<BoxError>> + Unpin> Client for Sending<B, R> {
    type Reply = Result<Response<R>, BoxError>;
    type Response = Response<ResponseBody<R>>;
    type Body = R;
    type Error = BoxError;

    const MAY_REDIRECT: bool = false;

    fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    fn url(&self) -> String {
        self.head.uri.to_string()
    }

    fn origin(&self) -> String {
        let uri = &self.head.uri;
        let (scheme, host) = (uri.scheme_str().unwrap_or("http"), uri.host().unwrap_or_default());
        match (scheme, uri.port_u16()) {
            (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
            (_, Some(port)) => format!("{scheme}://{host}:{port}"),
        }
        .to_ascii_lowercase()
    }

    fn is_replayable(&self) -> bool {
        self.body.is_possible()
    }

    fn receive(&mut self, reply: Self::Reply) -> Result<Self::Response, BoxError> {
        Ok(reply?.map(ResponseBody::new))
    }

    fn head(response: &Self::Response) -> (StatusCode, &HeaderMap) {
        (response.status(), response.headers())
    }

    fn was_redirected(&self, _: &Self::Response) -> bool {
        false
    }

    fn open(response: Self::Response) -> Self::Response {
        response
    }

    fn close(&self, response: Self::Response) -> Self::Response {
        response
    }

    fn view(error: &BoxError) -> &(dyn Error + Send + Sync + 'static) {
        &**error
    }

    fn wrap(&self, gave_up: GaveUp<Infallible>) -> BoxError {
        Box::new(gave_up)
    }
}
