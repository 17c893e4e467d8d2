use core::error::Error;
use core::fmt;
use std::string::String;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http::{HeaderMap, Response};

use crate::http::Statuses;
use crate::{Budget, Classification, Event, Policy, SettingError};

static PROCESS_BUDGET: LazyLock<Budget> = LazyLock::new(Budget::default);

/// The [`Event`] of an HTTP request: it has the client's error, or a response.
pub type HttpEvent<'a> = Event<'a, dyn Error + Send + Sync, Response<()>>;

impl HttpEvent<'_> {
    /// The status and the headers of the response, if there was one.
    ///
    /// ```
    /// relance::HttpRetry::default().on_retry(|event| {
    ///     eprintln!("got {:?}", event.response().map(|response| response.status()));
    /// });
    /// ```
    pub fn response(&self) -> Option<&Response<()>> {
        self.result
    }
}

type Hook<R = ()> = Option<Arc<dyn Fn(&HttpEvent<'_>) -> R + Send + Sync>>;
type BudgetKey = Option<Arc<dyn Fn(&str, &HeaderMap) -> String + Send + Sync>>;

/// Retries HTTP requests by the [rules](crate::http). It is a middleware for `reqwest-middleware`
/// (feature `reqwest`) and a layer for tower (feature `tower`).
///
/// Giving up yields the last error or response itself. A [`RetryInfo`](crate::RetryInfo) in the
/// response's extensions says why. A request that timed out or was refused by a guard has neither,
/// and fails with a [`GaveUp<Infallible>`](crate::GaveUp).
///
/// An `HttpRetry` in a request's extensions overrides, for that request, the options that it sets.
///
/// ```no_run
/// # #[cfg(feature = "reqwest")] async fn example() -> reqwest_middleware::Result<()> {
/// let client = reqwest_middleware::ClientBuilder::new(reqwest::Client::new())
///     .with(relance::HttpRetry::default())
///     .build();
/// let response = client.get("https://api.example.com/users").send().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct HttpRetry {
    pub(super) policy: Policy,
    /// The policy was given, and is not just the default.
    has_own_policy: bool,
    /// Set where the policy's budget is not the process's.
    has_own_budget: bool,
    pub(super) statuses: Option<Statuses>,
    pub(super) idempotent: Option<bool>,
    pub(super) idempotency_key: Option<bool>,
    pub(super) may_redirect: bool,
    pub(super) cost: Option<u32>,
    pub(super) budget_key: BudgetKey,
    pub(super) classify: Hook<Option<Classification>>,
    pub(super) when: Hook<bool>,
    pub(super) on_retry: Hook,
    pub(super) on_give_up: Hook,
    pub(super) on_event: Hook,
    pub(super) fallback: Hook<Response<Bytes>>,
    #[cfg(feature = "download")]
    pub(super) transfer: Option<super::download::Transfer>,
}

impl HttpRetry {
    /// Retries by `policy`. If that has no budget, it uses one that the whole process shares.
    pub fn new(mut policy: Policy) -> Self {
        let has_own_budget = policy.budget().is_some();
        if !has_own_budget {
            policy.set_budget(Some(PROCESS_BUDGET.clone()));
        }
        Self {
            policy,
            has_own_policy: true,
            has_own_budget,
            statuses: None,
            idempotent: None,
            idempotency_key: None,
            may_redirect: true,
            cost: None,
            budget_key: None,
            classify: None,
            when: None,
            on_retry: None,
            on_give_up: None,
            on_event: None,
            fallback: None,
            #[cfg(feature = "download")]
            transfer: None,
        }
    }

    /// One request's options, with the `client`'s for whatever they leave out.
    pub(super) fn over(&self, client: &Self) -> Self {
        let mut policy = if self.has_own_policy {
            self.policy.over(&client.policy)
        } else {
            client.policy.clone()
        };
        policy.set_budget(if self.has_own_budget { self } else { client }.policy.budget().cloned());
        let own = self.clone();
        Self {
            policy,
            statuses: own.statuses.or(client.statuses),
            idempotent: own.idempotent.or(client.idempotent),
            idempotency_key: own.idempotency_key.or(client.idempotency_key),
            may_redirect: own.may_redirect && client.may_redirect,
            cost: own.cost.or(client.cost),
            budget_key: own.budget_key.or(client.budget_key.clone()),
            classify: own.classify.or(client.classify.clone()),
            when: own.when.or(client.when.clone()),
            on_retry: own.on_retry.or(client.on_retry.clone()),
            on_give_up: own.on_give_up.or(client.on_give_up.clone()),
            on_event: own.on_event.or(client.on_event.clone()),
            fallback: own.fallback.or(client.fallback.clone()),
            ..own
        }
    }

    /// Retries these statuses, from 400 to 599, in place of the default ones.
    pub fn statuses(self, statuses: impl IntoIterator<Item = u16>) -> Result<Self, SettingError> {
        Ok(Self { statuses: Some(Statuses::new(statuses.into_iter().map(u32::from))?), ..self })
    }

    /// Declares every request safe to repeat, whatever its method.
    pub fn idempotent(self, idempotent: bool) -> Self {
        Self { idempotent: Some(idempotent), ..self }
    }

    /// Gives each request that has no `Idempotency-Key` a fresh one, the same on all its attempts.
    /// Use it only with a server that honours the header.
    pub fn idempotency_key(self, idempotency_key: bool) -> Self {
        Self { idempotency_key: Some(idempotency_key), ..self }
    }

    /// Promises that the client underneath follows no redirects. A refused connection then proves
    /// that a POST never left, so it is repeated. So is, in reqwest, a POST with no body that the
    /// server invites again.
    pub fn without_redirects(self) -> Self {
        Self { may_redirect: false, ..self }
    }

    /// What each attempt takes from a [weighted](crate::RateLimitBuilder::weighted) rate limit: 1.
    /// Set it for one request, in its extensions.
    pub fn cost(self, cost: u32) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Retries without asking any budget.
    pub fn without_budget(mut self) -> Self {
        self.policy.set_budget(None);
        Self { has_own_budget: true, ..self }
    }

    /// Picks the budget's level from a request's URL and headers, in place of its origin.
    ///
    /// ```
    /// relance::HttpRetry::default().budget_key(|url, _headers| {
    ///     if url.contains("/reports/") { "reports" } else { "api" }.into()
    /// });
    /// ```
    pub fn budget_key(
        self,
        key: impl Fn(&str, &HeaderMap) -> String + Send + Sync + 'static,
    ) -> Self {
        Self { budget_key: Some(Arc::new(key)), ..self }
    }

    /// Adds what you know of some errors or responses. With `None`, the rules decide. It never makes
    /// a request safe to repeat.
    pub fn classify(
        self,
        classify: impl Fn(&HttpEvent<'_>) -> Option<Classification> + Send + Sync + 'static,
    ) -> Self {
        Self { classify: Some(Arc::new(classify)), ..self }
    }

    /// Of the failures that the rules would repeat, repeats only those that `predicate` accepts.
    pub fn when(self, predicate: impl Fn(&HttpEvent<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self { when: Some(Arc::new(predicate)), ..self }
    }

    /// Calls `hook` before each backoff.
    pub fn on_retry(self, hook: impl Fn(&HttpEvent<'_>) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(hook)), ..self }
    }

    /// Calls `hook` when a request ends with an error, or with a status of 400 or more.
    pub fn on_give_up(self, hook: impl Fn(&HttpEvent<'_>) + Send + Sync + 'static) -> Self {
        Self { on_give_up: Some(Arc::new(hook)), ..self }
    }

    /// Calls `hook` with events of every [kind](Event::kind).
    pub fn on_event(self, hook: impl Fn(&HttpEvent<'_>) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(hook)), ..self }
    }

    /// Answers with a response of your own when a request fails, unless with a status such as 404
    /// that is not retried.
    ///
    /// ```
    /// let lenient = relance::HttpRetry::default().fallback(|_| http::Response::new("[]"));
    /// ```
    pub fn fallback<B: Into<Bytes>>(
        self,
        fallback: impl Fn(&HttpEvent<'_>) -> Response<B> + Send + Sync + 'static,
    ) -> Self {
        Self { fallback: Some(Arc::new(move |event| fallback(event).map(Into::into))), ..self }
    }
}

impl Default for HttpRetry {
    fn default() -> Self {
        let defaults = Self::new(Policy::default());
        Self { has_own_policy: false, ..defaults }
    }
}

impl fmt::Debug for HttpRetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpRetry").field("policy", &self.policy).finish_non_exhaustive()
    }
}
