//! The retry loop of one HTTP request, for any client.

use core::convert::Infallible;
use core::error::Error;
use core::future::poll_fn;
use core::pin::pin;
use core::time::Duration;
use std::string::{String, ToString};
use std::time::SystemTime;
use std::vec::Vec;

use http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
use http_body::Body;

use super::body::ResponseBody;
use super::{HttpEvent, HttpRetry};
use crate::host::call::call::{Call, Step};
use crate::host::call::nested::Claim;
use crate::host::call::timer::Runtime;
use crate::host::errors::chain;
use crate::host::observe::log::Subject;
use crate::host::settings::Level;
use crate::http::{FIRST_ERROR_STATUS, Fault, IDEMPOTENCY_KEY, Request};
use crate::machine::{Failure, Kind, Outcome, Rule};
use crate::{Event, GaveUp, RetryInfo, Timer};

/// One request, and the client that sends it.
pub(super) trait Exchange {
    type Response;
    type Body: Body + Unpin;
    type Error;

    fn method(&self) -> &Method;
    fn headers(&self) -> &HeaderMap;
    fn url(&self) -> String;
    fn origin(&self) -> String;
    fn is_replayable(&self) -> bool;
    fn send(&mut self) -> impl Future<Output = Result<Self::Response, Self::Error>> + Send;

    fn status(response: &Self::Response) -> StatusCode;
    fn was_redirected(&self, response: &Self::Response) -> bool;
    /// Takes an error response apart, so that its body can be read ahead.
    fn open(response: Self::Response) -> Response<ResponseBody<Self::Body>>;
    fn close(response: Response<ResponseBody<Self::Body>>) -> Self::Response;

    fn view(error: &Self::Error) -> &(dyn Error + Send + Sync + 'static);
    fn fault(&self, error: &Self::Error) -> Fault {
        chain::fault(Self::view(error))
    }
    fn wrap(gave_up: GaveUp<Infallible>) -> Self::Error;
    /// Publishes why the call gave up, where the client has a place for it besides the response.
    fn publish(&mut self, _: RetryInfo) {}
}

enum Failed<X: Exchange> {
    Response(Response<()>, ResponseBody<X::Body>),
    Error(X::Error),
    /// The attempt timed out, or was refused.
    Nothing,
}

impl<X: Exchange> Failed<X> {
    fn describe<'a>(&'a self, event: HttpEvent<'a>) -> HttpEvent<'a> {
        match self {
            Self::Response(head, _) => Event { result: Some(head), ..event },
            Self::Error(error) => Event { error: Some(X::view(error)), ..event },
            Self::Nothing => event,
        }
    }

    fn subject<'a>(&self, origin: &'a str) -> Subject<'a> {
        let (status, error_type) = match self {
            Self::Response(head, _) => (Some(head.status().as_u16()), None),
            Self::Error(_) => (None, Some(core::any::type_name::<X::Error>())),
            Self::Nothing => (None, Some("timeout")),
        };
        Subject { status, error_type, origin: Some(origin), is_pending: false }
    }

    async fn read_ahead_during(&mut self, sleep: impl Future<Output = ()>) {
        let mut sleep = pin!(sleep);
        poll_fn(|cx| {
            // First, or a body that used up the task's turn would starve the timer.
            let slept = sleep.as_mut().poll(cx);
            if let Self::Response(_, body) = self {
                body.read_ahead(cx);
            }
            slept
        })
        .await;
    }
}

impl HttpRetry {
    pub(super) fn add_key(&self, headers: &mut HeaderMap) {
        if self.idempotency_key && !Request::new("POST", headers.get(IDEMPOTENCY_KEY)).idempotent {
            let key = HeaderValue::try_from(uuid::Uuid::new_v4().to_string());
            headers.insert(IDEMPOTENCY_KEY, key.expect("a UUID is a valid header value"));
        }
    }

    pub(super) fn facts(&self, method: &Method, headers: &HeaderMap) -> Request {
        let request = Request::new(method.as_str(), headers.get(IDEMPOTENCY_KEY));
        Request { idempotent: request.idempotent || self.idempotent, ..request }
    }

    pub(super) async fn run<X: Exchange>(&self, mut exchange: X) -> Result<X::Response, X::Error> {
        let (mut call, settings) = (Call::new(&self.policy, Runtime), self.policy.settings());
        let mut attempt = match call.begin() {
            Ok(attempt) => attempt,
            Err(info) => return self.give_up(&call, exchange, Failed::Nothing, info),
        };
        loop {
            let returned = call.within(attempt.timeout, exchange.send()).await;
            let succeeded =
                matches!(&returned, Some(Ok(it)) if X::status(it).as_u16() < FIRST_ERROR_STATUS);
            if attempt.number == 1 {
                call.use_level(self.level(&exchange, succeeded));
            }
            let (mut failed, failure) = match returned {
                Some(Ok(response)) if succeeded => {
                    call.settle(Outcome::Success);
                    return Ok(response);
                }
                returned => self.classify(&exchange, returned),
            };
            let mut failure = call.explain(failure);
            if let Some(when) = self.when.as_ref().filter(|_| failure.stop_reason().is_none()) {
                let is_wanted = when(&failed.describe(call.event()));
                failure =
                    failure.under(if is_wanted { Rule::Default } else { Rule::Custom(false) });
            }

            let origin = exchange.origin();
            let subject = failed.subject(&origin);
            let mut delay = match call.fail(settings, failure, subject) {
                Ok(delay) => delay,
                Err(info) => return self.give_up(&call, exchange, failed, info),
            };
            if let Some(on_retry) = &self.on_retry {
                on_retry(&failed.describe(call.announcement(Ok(delay))));
            }
            attempt = loop {
                failed.read_ahead_during(call.timer.sleep(delay)).await;
                match call.admit(settings, subject) {
                    Step::Send(attempt) => break attempt,
                    Step::Wait(longer) => delay = longer,
                    Step::Done(info) => return self.give_up(&call, exchange, failed, info),
                }
            };
        }
    }

    /// While every level is full, a success has nothing to add, and its key is not worked out.
    fn level(&self, exchange: &impl Exchange, succeeded: bool) -> Level {
        match self.policy.budget() {
            Some(budget) if !(succeeded && budget.is_full()) => {
                Level::Keyed(budget.key(match &self.budget_key {
                    Some(key) => key(&exchange.url(), exchange.headers()),
                    None => exchange.origin(),
                }))
            }
            _ => Level::None,
        }
    }

    fn classify<X: Exchange>(
        &self,
        exchange: &X,
        returned: Option<Result<X::Response, X::Error>>,
    ) -> (Failed<X>, Failure) {
        let mut request = self.facts(exchange.method(), exchange.headers());
        request.replayable = exchange.is_replayable();
        // An error does not say which hop it came from.
        request.redirected = self.may_redirect;
        match returned {
            Some(Ok(response)) => {
                request.redirected = exchange.was_redirected(&response);
                let (parts, body) = X::open(response).into_parts();
                let header = |name| joined(&parts.headers, name);
                let wall_clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO);
                let failure =
                    request.answered(parts.status.into(), header, &self.statuses, wall_clock);
                let failure = failure.unwrap_or(Failure::new(Kind::Permanent));
                (Failed::Response(Response::from_parts(parts, ()), body), failure)
            }
            Some(Err(error)) => {
                let failure = request.failed(exchange.fault(&error));
                (Failed::Error(error), failure)
            }
            None => (Failed::Nothing, request.failed(Fault::Interrupted)),
        }
    }

    fn give_up<X: Exchange>(
        &self,
        call: &Call<'_, Runtime>,
        mut exchange: X,
        failed: Failed<X>,
        info: RetryInfo,
    ) -> Result<X::Response, X::Error> {
        if let Some(on_give_up) = &self.on_give_up {
            on_give_up(&failed.describe(call.announcement(Err(info))));
        }
        exchange.publish(info);
        Claim::new(info, Kind::Transient).pass_on();
        match failed {
            Failed::Response(mut head, body) => {
                head.extensions_mut().insert(info);
                Ok(X::close(head.map(|()| body)))
            }
            Failed::Error(error) => Err(error),
            Failed::Nothing => Err(X::wrap(GaveUp::without_error(info))),
        }
    }
}

fn joined(headers: &HeaderMap, name: &str) -> Option<Vec<u8>> {
    let values: Vec<_> = headers.get_all(name).iter().map(HeaderValue::as_bytes).collect();
    (!values.is_empty()).then(|| values.join(&b','))
}
