use core::convert::Infallible;
use core::error::Error;
use std::string::String;

use http::{HeaderMap, Response, StatusCode};
use http_body::Body;

use super::body::{BoxError, ResponseBody};
use crate::{GaveUp, RetryInfo};

/// One request, in the terms of the library that sends it.
pub(super) trait Client {
    /// What an attempt gives.
    type Reply;
    type Response;
    type Body: Body<Error: Into<BoxError>> + Unpin;
    type Error;

    /// Whether the library follows redirects below us, unless it is told not to.
    const MAY_REDIRECT: bool;

    fn headers(&self) -> &HeaderMap;
    fn url(&self) -> String;
    fn origin(&self) -> String;
    fn is_replayable(&self) -> bool;

    fn receive(&mut self, reply: Self::Reply) -> Result<Self::Response, Self::Error>;
    fn head(response: &Self::Response) -> (StatusCode, &HeaderMap);
    fn was_redirected(&self, response: &Self::Response) -> bool;
    /// Takes a response apart, to get at its body.
    fn open(response: Self::Response) -> Response<ResponseBody<Self::Body>>;
    fn close(&self, response: Response<ResponseBody<Self::Body>>) -> Self::Response;

    fn view(error: &Self::Error) -> &(dyn Error + Send + Sync + 'static);
    fn wrap(&self, gave_up: GaveUp<Infallible>) -> Self::Error;
    /// Publishes why the call gave up, where the library has a place for it besides the response.
    fn publish(&mut self, _: RetryInfo) {}
}
