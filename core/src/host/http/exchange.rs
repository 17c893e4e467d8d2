//! An HTTP request as the work of a call, for any client.

use core::task::{Context, Poll};
use core::time::Duration;
use std::boxed::Box;
use std::string::ToString;
use std::time::SystemTime;
use std::vec::Vec;

use http::{HeaderMap, HeaderValue, Method, Response};

use super::body::ResponseBody;
use super::client::Client;
use super::{HttpEvent, HttpRetry};
use crate::host::call::nested::Claim;
use crate::host::call::{Work, drive};
use crate::host::errors;
use crate::host::observe::log::Subject;
use crate::host::settings::Keys;
use crate::http::{CREDENTIAL_HEADERS, FIRST_ERROR_STATUS, Quotas, Statuses, quotas};
use crate::machine::{
    self, Class, Facts, Failure, IDEMPOTENCY_KEY, Kind, On, Report, Request, Start,
};
use crate::{Attempt, Event, GaveUp, RetryInfo};

/// A vendor's code stands at the start of its error.
const JUDGED_BODY: usize = 4096;

struct Exchange<'r, C: Client> {
    retry: &'r HttpRetry,
    client: &'r mut C,
    request: Request,
    keys: Option<Keys>,
    quotas: Option<Box<Quotas>>,
    failed: Option<Box<Failed<C>>>,
}

enum Failed<C: Client> {
    Response(Response<()>, ResponseBody<C::Body>),
    Error(C::Error),
    TimedOut,
}

impl HttpRetry {
    /// What the request is, once it has any key that it is due.
    pub(super) fn prepare(&self, method: &Method, headers: &mut HeaderMap) -> Request {
        let request = Request::read(method.as_str(), |name| find(headers, name));
        if request.keyed || self.idempotency_key != Some(true) {
            return request;
        }
        let key = HeaderValue::try_from(uuid::Uuid::new_v4().to_string());
        headers.insert(IDEMPOTENCY_KEY, key.expect("a UUID is a valid header value"));
        Request { keyed: true, ..request }
    }

    pub(super) fn is_safe(&self, request: Request) -> bool {
        self.idempotent == Some(true) || request.is_idempotent()
    }

    /// `send` begins an attempt, which may run beside another.
    pub(super) fn run<'r, C: Client, A: Future<Output = C::Reply>>(
        &'r self,
        client: &'r mut C,
        request: Request,
        mut send: impl FnMut(&mut C, Attempt) -> A,
    ) -> impl Future<Output = Result<C::Response, C::Error>> {
        let request = Request { replayable: client.is_replayable(), ..request };
        let keys = self.policy.keys_first_attempts().then(|| self.keys(client));
        let exchange = Exchange { retry: self, client, request, keys, quotas: None, failed: None };
        drive(&self.policy, exchange, move |exchange, attempt| send(exchange.client, attempt))
    }

    fn keys(&self, client: &impl Client) -> Keys {
        let own = self.budget_key.as_ref().map(|key| key(&client.url(), client.headers()));
        let credentials = CREDENTIAL_HEADERS.map(|name| find(client.headers(), name));
        self.policy.keys(&client.origin(), own.as_deref(), credentials)
    }
}

impl<C: Client> Exchange<'_, C> {
    fn find_keys(&mut self) {
        self.keys.get_or_insert_with(|| self.retry.keys(self.client));
    }

    #[inline(never)]
    fn judge(&mut self, attempt: u32, returned: Option<Result<C::Response, C::Error>>) -> Failure {
        let redirected = match &returned {
            Some(Ok(response)) => self.client.was_redirected(response),
            // An error does not say which hop it came from.
            _ => C::MAY_REDIRECT && self.retry.may_redirect,
        };
        let mut facts = Facts::sending(Request { redirected, ..self.request });
        self.failed = Some(Box::new(match returned {
            Some(Ok(response)) => {
                let (head, body) = C::open(response).into_parts();
                let statuses = self.retry.statuses.as_ref().unwrap_or(&Statuses::DEFAULT);
                let header = |name| joined(&head.headers, name);
                facts.response(head.status.into(), header, statuses, wall_clock());
                Failed::Response(Response::from_parts(head, ()), body)
            }
            Some(Err(error)) => {
                errors::report(C::view(&error), &mut facts);
                Failed::Error(error)
            }
            None => {
                facts.link(Class::TimedOut);
                Failed::TimedOut
            }
        }));
        let failure = facts.verdict(attempt, self.retry.idempotent == Some(true));
        let event = self.about(Event::new(self.retry.policy.name(), attempt));
        failure.classified(self.retry.classify.as_ref().and_then(|classify| classify(&event)))
    }

    fn about<'a>(&'a self, event: Event<'a, ()>) -> HttpEvent<'a> {
        match self.failed.as_deref() {
            Some(Failed::Response(head, _)) => event.about(None, Some(head)),
            Some(Failed::Error(error)) => event.about(Some(C::view(error)), None),
            _ => event.about(None, None),
        }
    }

    fn body(&mut self) -> Option<&mut ResponseBody<C::Body>> {
        if let Some(Failed::Response(_, body)) = self.failed.as_deref_mut() {
            Some(body)
        } else {
            None
        }
    }
}

impl<C: Client> Work for Exchange<'_, C> {
    type Returned = C::Reply;
    type Value = C::Response;
    type Output = Result<C::Response, C::Error>;

    fn describe(&self) -> Start {
        Start {
            on: if self.retry.when.is_some() { On::Predicate } else { On::Default },
            request: Some(self.request),
            idempotent: self.retry.idempotent == Some(true),
            has_hooks: self.retry.on_retry.is_some(),
            ..Start::default()
        }
    }

    #[cfg(feature = "download")]
    fn transfers(&self) -> bool {
        self.retry.transfer.is_some()
    }

    #[cfg(feature = "download")]
    fn progressed(&mut self) -> bool {
        self.retry.transfer.as_ref().is_some_and(|transfer| transfer.progressed())
    }

    fn keys(&self) -> Option<Keys> {
        self.keys.or(Some(Keys { are_unknown: true, ..Keys::NONE }))
    }

    fn cost(&self) -> Option<u32> {
        self.retry.cost
    }

    fn quotas(&self) -> Option<&Quotas> {
        self.quotas.as_deref()
    }

    fn accept(&mut self, attempt: u32, reply: Option<C::Reply>) -> Result<C::Response, Failure> {
        let returned = reply.map(|reply| self.client.receive(reply));
        self.quotas = match &returned {
            Some(Ok(response)) if self.retry.policy.has_rate_limit() => {
                Some(Box::new(quotas(|name| joined(C::head(response).1, name), wall_clock())))
            }
            _ => None,
        };
        match returned {
            Some(Ok(response)) if C::head(&response).0.as_u16() < FIRST_ERROR_STATUS => {
                // While every level is full, a success has nothing to add.
                if self.retry.policy.budget().is_some_and(|budget| !budget.is_full()) {
                    self.find_keys();
                }
                Ok(response)
            }
            returned => {
                self.find_keys();
                Err(self.judge(attempt, returned))
            }
        }
    }

    fn poll_body(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.body().map_or(Poll::Ready(()), |body| body.read_ahead(cx))
    }

    fn revise(&mut self, failure: Failure) -> Option<Failure> {
        let body = self.body().filter(|_| failure.wants_body())?;
        Some(failure.with_body(&body.start().take(JUDGED_BODY).copied().collect::<Vec<_>>()))
    }

    fn ask_predicate(&mut self, event: Event<'_, ()>) -> bool {
        self.retry.when.as_ref().is_none_or(|when| when(&self.about(event)))
    }

    fn log(&self, write: impl FnOnce(Subject<'_>)) {
        let (status, error_type) = match self.failed.as_deref() {
            Some(Failed::Response(head, _)) => (Some(head.status().as_u16()), None),
            Some(Failed::Error(_)) => (None, Some(core::any::type_name::<C::Error>())),
            Some(Failed::TimedOut) => (None, Some("timeout")),
            None => (None, None),
        };
        write(Subject { status, error_type, origin: Some(&self.client.origin()) });
    }

    fn announce(&mut self, event: Event<'_, ()>) {
        let (retry, event) = (self.retry, self.about(event));
        let own = [
            retry.on_retry.as_ref().filter(|_| event.is_retry()),
            event.reason.and(retry.on_give_up.as_ref()),
        ];
        own.into_iter().flatten().chain(&retry.on_event).for_each(|hook| hook(&event));
    }

    fn release(&mut self) {
        self.body().into_iter().for_each(ResponseBody::close);
    }

    fn forget(&mut self, _: bool) {
        self.failed = None;
    }

    fn succeed(&mut self, response: C::Response) -> Self::Output {
        if self.retry.is_safe(self.request) {
            return Ok(response);
        }
        Ok(self.client.close(C::open(response).map(ResponseBody::of_an_effect)))
    }

    fn give_up(&mut self, info: RetryInfo, report: Option<Report>) -> Self::Output {
        self.client.publish(info);
        // A 404 is an answer, not an outage.
        let is_answer =
            self.body().is_some() && report.is_some_and(|it| it.kind == Kind::Permanent);
        if let Some(fallback) = self.retry.fallback.as_ref().filter(|_| !is_answer) {
            let whole = |content| ResponseBody::after(Ok(http_body::Frame::data(content)), None);
            let event = Event::new(self.retry.policy.name(), info.attempts)
                .of_kind(machine::Event::GiveUp(info.reason));
            let event = Event { waited: info.waited, queued: info.queued, ..event };
            let mut response = fallback(&self.about(event)).map(whole);
            response.extensions_mut().insert(info);
            drop(Claim::new(report));
            return Ok(self.client.close(response));
        }
        Claim::new(report).pass_on();
        match self.failed.take().map(|failed| *failed) {
            Some(Failed::Response(mut head, body)) => {
                head.extensions_mut().insert(info);
                Ok(self.client.close(head.map(|()| body)))
            }
            Some(Failed::Error(error)) => Err(error),
            failed => Err(self.client.wrap(GaveUp::without_error(info, failed.is_some()))),
        }
    }
}

fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// A request has few headers, and `get` would check and hash the name first.
#[inline]
fn find<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h HeaderValue> {
    headers.get(headers.keys().find(|known| known.as_str() == name)?)
}

fn joined(headers: &HeaderMap, name: &str) -> Option<Vec<u8>> {
    let values: Vec<_> = headers.get_all(name).iter().map(HeaderValue::as_bytes).collect();
    (!values.is_empty()).then(|| values.join(&b','))
}
