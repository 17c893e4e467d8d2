use core::convert::Infallible;
use std::boxed::Box;
use std::string::String;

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
        retry.run(Sending { request, stream, is_replayable, extensions, next }).await
    }
}

struct Sending<'a, 'n> {
    /// Without its body, if that is a stream.
    request: Request,
    stream: Option<Body>,
    is_replayable: bool,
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

    fn send(&mut self) -> impl Future<Output = Result<Response>> + Send {
        let mut request = self.request.try_clone().expect("only a stream cannot be cloned");
        if let Some(stream) = self.stream.take() {
            *request.body_mut() = Some(stream);
        }
        self.next.clone().run(request, self.extensions)
    }

    fn status(response: &Response) -> StatusCode {
        response.status()
    }

    fn was_redirected(&self, response: &Response) -> bool {
        let (asked, answered) = (self.request.url(), response.url());
        (asked.origin(), asked.path(), asked.query())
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
