use core::any::Any;
use core::convert::Infallible;
use core::error::Error;
use core::future::poll_fn;
use core::mem;
use core::pin::Pin;
use core::task::{Context, Poll};
use std::boxed::Box;
use std::format;
use std::string::{String, ToString};
use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::Full;
use tower_layer::Layer;
use tower_service::Service;

use super::exchange::Exchange;
use super::{HttpRetry, ResponseBody};
use crate::GaveUp;
use crate::host::errors::chain;
use crate::http::Fault;

type BoxError = Box<dyn Error + Send + Sync>;

/// The tower service that [`HttpRetry`] makes. It takes each response to be the answer to its own
/// request, so a layer that follows redirects belongs outside it.
///
/// It repeats a request whose body is empty, a `Full<Bytes>` or a `String`, and sends any other
/// once. The inner service's error comes back boxed.
///
/// ```
/// use tower_layer::Layer;
///
/// # let client = ();
/// let service: relance::HttpRetryService<_> = relance::HttpRetry::default().layer(client);
/// ```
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
    R: Body<Data: Send, Error: Send> + Unpin + Send + 'static,
{
    type Response = Response<ResponseBody<R>>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        // Readiness belongs to the instance that was polled, and a clone has none.
        let unready = self.inner.clone();
        let service = mem::replace(&mut self.inner, unready);
        let (mut head, body) = request.into_parts();
        let retry = head.extensions.remove().map_or_else(|| self.retry.clone(), Arc::new);
        retry.add_key(&mut head.headers);
        let sending = Sending { service, is_ready: true, head, body: Some(body) };
        Box::pin(async move { retry.run(sending).await })
    }
}

struct Sending<S, B> {
    service: S,
    is_ready: bool,
    head: Parts,
    /// `None` once a body that has no copy was sent.
    body: Option<B>,
}

impl<S, B, R> Exchange for Sending<S, B>
where
    S: Service<Request<B>, Response = Response<R>, Future: Send, Error: Into<BoxError>> + Send,
    B: Body + Default + Send + 'static,
    R: Body + Unpin,
{
    type Response = Response<ResponseBody<R>>;
    type Body = R;
    type Error = BoxError;

    fn method(&self) -> &Method {
        &self.head.method
    }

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
        self.body.is_some()
    }

    async fn send(&mut self) -> Result<Self::Response, BoxError> {
        if !mem::take(&mut self.is_ready) {
            poll_fn(|cx| self.service.poll_ready(cx)).await.map_err(Into::into)?;
        }
        let body = self.body.take().expect("the rules never repeat a body that has no copy");
        self.body = copy(&body);
        let response = self.service.call(Request::from_parts(self.head.clone(), body));
        Ok(response.await.map_err(Into::into)?.map(ResponseBody::new))
    }

    fn status(response: &Self::Response) -> StatusCode {
        response.status()
    }

    fn was_redirected(&self, _: &Self::Response) -> bool {
        false
    }

    fn open(response: Self::Response) -> Self::Response {
        response
    }

    fn close(response: Self::Response) -> Self::Response {
        response
    }

    fn view(error: &BoxError) -> &(dyn Error + Send + Sync + 'static) {
        &**error
    }

    fn fault(&self, error: &BoxError) -> Fault {
        match (chain::fault(&**error), self.head.uri.scheme_str()) {
            (fault, None | Some("http" | "https")) => fault,
            // hyper has no type for a scheme that it does not speak.
            (Fault::Unknown, _) => Fault::Permanent,
            (fault, _) => fault,
        }
    }

    fn wrap(gave_up: GaveUp<Infallible>) -> BoxError {
        Box::new(gave_up)
    }
}

/// `Clone` would prove nothing: clones of a body can share one stream.
fn copy<B: Body + Default + 'static>(body: &B) -> Option<B> {
    fn clone_as<Known: Clone + 'static, B: Default + 'static>(body: &B) -> Option<B> {
        let known = (body as &dyn Any).downcast_ref::<Known>()?;
        let mut copy = B::default();
        (&mut copy as &mut dyn Any).downcast_mut::<Known>()?.clone_from(known);
        Some(copy)
    }
    if body.is_end_stream() {
        return Some(B::default()).filter(B::is_end_stream);
    }
    clone_as::<Full<Bytes>, B>(body).or_else(|| clone_as::<String, B>(body))
}
