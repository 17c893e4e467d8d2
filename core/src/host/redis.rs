//! One quota and one breaker for a whole fleet, on Redis or Valkey.

use core::fmt;
use std::boxed::Box;
use std::string::String;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::vec::Vec;

use redis::aio::ConnectionLike;
use redis::{RedisError, RedisResult};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::fleet::{Command, Link, NameError, Notice, Outage, Step, check_name};
use crate::machine::monotonic_now;
use crate::{Breaker, BreakerBuilder, RateLimit, RateLimitBuilder, SettingError};

type Exchange = JoinHandle<RedisResult<Vec<f64>>>;

/// Where the processes that call one dependency share a [`RateLimit`] and a [`Breaker`].
///
/// Calls decide locally, and a task exchanges with the store for as long as the guard lives. A
/// store that fails never fails a call. With the feature `tracing`, it is logged.
///
/// ```no_run
/// # async fn start(connection: redis::aio::MultiplexedConnection) -> Result<(), Box<dyn std::error::Error>> {
/// use std::time::Duration;
/// use relance::{Breaker, RateLimit, redis::Store};
///
/// let store = Store::new(connection, "payments")?;
/// let quota = RateLimit::builder().limit(100, Duration::from_secs(1)).build_shared(&store)?;
/// let breaker = Breaker::builder().build_shared(&store)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    name: String,
    runtime: Handle,
    send: Box<dyn Fn(redis::Cmd) -> Exchange + Send + Sync>,
    outage: Mutex<Outage>,
}

impl Store {
    /// `name` is the dependency's. Give it a connection that reconnects, such as a
    /// `ConnectionManager` or a cluster's.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, which it needs for its tasks.
    pub fn new<C>(connection: C, name: &str) -> Result<Self, NameError>
    where
        C: ConnectionLike + Clone + Send + Sync + 'static,
    {
        check_name(name.as_bytes())?;
        let send = Box::new(move |command: redis::Cmd| {
            let mut connection = connection.clone();
            tokio::spawn(async move { command.query_async(&mut connection).await })
        });
        let (name, runtime) = (name.into(), Handle::current());
        Ok(Self(Arc::new(Inner { name, runtime, send, outage: Mutex::default() })))
    }

    fn attach(&self, link: impl FnOnce(Arc<Notify>) -> Option<Link>) {
        let woken = Arc::new(Notify::new());
        if let Some(link) = link(Arc::clone(&woken)) {
            self.0.runtime.spawn(self.clone().keep(link, woken));
        }
    }

    async fn keep(self, mut link: Link, woken: Arc<Notify>) {
        let key = link.key(&self.0.name);
        let (mut exchange, mut error) = (None::<Exchange>, None);
        while !link.is_abandoned() {
            let step = link.poll(&mut self.outage(), monotonic_now());
            match (step, &mut exchange) {
                (Step::Send(command), _) => {
                    (exchange, error) = (Some((self.0.send)(eval(&command, &key))), None);
                }
                (Step::Log(notice), _) => log(&self.0.name, notice, error.as_ref()),
                (Step::Wait(wait), None) => drop(timeout(wait, woken.notified()).await),
                (Step::Wait(wait), Some(task)) => {
                    let Ok(ended) = timeout(wait, task).await else { continue };
                    let reply = ended.unwrap_or(Ok(Vec::new()));
                    link.hear(reply.as_deref().unwrap_or_default(), monotonic_now());
                    (exchange, error) = (None, reply.err());
                }
            }
        }
        link.leave(&mut self.outage(), monotonic_now());
    }

    fn outage(&self) -> MutexGuard<'_, Outage> {
        self.0.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn eval(command: &Command, key: &str) -> redis::Cmd {
    let (name, script) = command.script();
    let mut eval = redis::cmd(name);
    eval.arg(script).arg(1).arg(key).arg(&command.arguments[..]);
    eval
}

/// An error's own words can hold an address or a password, so only its kind is given.
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log(name: &str, notice: Notice, error: Option<&RedisError>) {
    #[cfg(feature = "tracing")]
    tracing::warn!(
        target: "relance",
        error = error.map(|error| error.code().unwrap_or_else(|| error.category())),
        "store \"{name}\" {}",
        notice.message()
    );
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("name", &self.0.name).finish_non_exhaustive()
    }
}

impl RateLimitBuilder {
    /// Like [`build`](Self::build), for a quota that belongs to all users of `store`.
    pub fn build_shared(self, store: &Store) -> Result<RateLimit, SettingError> {
        let limit = self.build()?;
        store.attach(|woken| Link::rate_limit(&limit, move || woken.notify_one(), monotonic_now()));
        Ok(limit)
    }
}

impl BreakerBuilder {
    /// Like [`build`](Self::build), for a breaker that opens and closes for all users of `store`.
    pub fn build_shared(self, store: &Store) -> Result<Breaker, SettingError> {
        let breaker = self.build()?;
        store.attach(|woken| Link::breaker(&breaker, move || woken.notify_one(), monotonic_now()));
        Ok(breaker)
    }
}
