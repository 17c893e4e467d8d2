//! Rate limits, the default pace and the bulkhead's queue, on a virtual clock.

#![cfg(feature = "std")]

#[path = "../support/caller.rs"]
mod caller;
mod defaults;
mod headers;
mod learning;
mod lines;
mod stated;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::time::Duration;

use caller::{Caller, FAILED, ms, settings};
use relance::http::{Quotas, quotas};
use relance::machine::*;
use relance::{Budget, Bulkhead, Policy, RateLimit, Reason};

const SECOND: Duration = ms(1000);
const START: Duration = ms(1_000_000);
const THROTTLED: Failure = Failure { throttled: true, blameless: true, ..FAILED };

fn per_second(limit: u32) -> RateLimit {
    RateLimit::new(limit, SECOND).unwrap()
}

/// What a call is made with.
#[derive(Clone)]
struct Client {
    settings: Settings,
    limits: Vec<RateLimit>,
    costs: Vec<f64>,
    bulkhead: Option<Bulkhead>,
    budget: Option<Budget>,
    credential: u64,
}

impl Client {
    fn new(limits: &[&RateLimit]) -> Self {
        let limits = limits.iter().map(|&limit| limit.clone()).collect();
        let settings = Settings::DEFAULT;
        Self { settings, limits, costs: vec![], bulkhead: None, budget: None, credential: 0 }
    }

    fn costing(self, costs: &[f64]) -> Self {
        Self { costs: costs.to_vec(), ..self }
    }

    fn within(self, deadline: Duration) -> Self {
        Self { settings: settings(Policy::builder().deadline(deadline)), ..self }
    }
}

#[derive(Clone, Copy)]
struct Answer {
    failure: Option<Failure>,
    quotas: Option<Quotas>,
    after: Duration,
}

impl Answer {
    const OK: Self = Self { failure: None, quotas: None, after: ms(10) };
    const THROTTLED: Self = Self { failure: Some(THROTTLED), ..Self::OK };

    const fn after(self, after: Duration) -> Self {
        Self { after, ..self }
    }

    fn hinted(hint: Duration) -> Self {
        Self { failure: Some(Failure { hint: Some(hint), ..THROTTLED }), ..Self::OK }
    }

    fn with(self, headers: &[(&str, &str)]) -> Self {
        let header = |name| headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
        Self { quotas: Some(quotas(header, Duration::ZERO)), ..self }
    }
}

/// A server that admits `rate(now)` a second from a bucket of 10.
fn bucket(rate: impl Fn(Duration) -> f64) -> impl FnMut(usize, Duration) -> Answer {
    let (mut tokens, mut last) = (10.0, Duration::ZERO);
    move |_, now| {
        tokens = f64::min(10.0, tokens + (now - last).as_secs_f64() * rate(now));
        last = now;
        if tokens < 1.0 {
            return Answer::THROTTLED;
        }
        tokens -= 1.0;
        Answer::OK
    }
}

struct Bell(usize, Arc<Mutex<Vec<usize>>>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.1.lock().unwrap().push(self.0);
    }
}

struct Task {
    caller: Caller,
    client: Client,
    waker: Waker,
    /// Its entry in the agenda.
    next: Option<(Duration, usize)>,
    is_parked: bool,
    has_vanished: bool,
    ended: Option<(Ending, Duration)>,
}

/// An event loop. Times count from its start.
struct World {
    now: Duration,
    tasks: Vec<Task>,
    agenda: BTreeMap<(Duration, usize), (usize, Option<Answer>)>,
    woken: Arc<Mutex<Vec<usize>>>,
    server: Box<dyn FnMut(usize, Duration) -> Answer>,
    lateness: Box<dyn FnMut() -> Duration>,
    /// Which call sent each request, and when.
    sent: Vec<(usize, Duration)>,
    steps: usize,
}

impl World {
    fn new(server: impl FnMut(usize, Duration) -> Answer + 'static) -> Self {
        Self {
            now: Duration::ZERO,
            tasks: Vec::new(),
            agenda: BTreeMap::new(),
            woken: Arc::default(),
            server: Box::new(server),
            lateness: Box::new(Duration::default),
            sent: Vec::new(),
            steps: 0,
        }
    }

    fn healthy() -> Self {
        Self::new(|_, _| Answer::OK)
    }

    fn call(&mut self, client: &Client) -> usize {
        let id = self.tasks.len();
        self.tasks.push(Task {
            caller: Caller::new(client.settings, id as u64),
            client: client.clone(),
            waker: Arc::new(Bell(id, self.woken.clone())).into(),
            next: None,
            is_parked: false,
            has_vanished: false,
            ended: None,
        });
        self.feed(id, Input::Start, None);
        id
    }

    fn calls(&mut self, count: usize, client: &Client) {
        (0..count).for_each(|_| _ = self.call(client));
    }

    fn feed(&mut self, id: usize, input: Input, quotas: Option<Quotas>) {
        let Task { caller, client, waker, next, is_parked, has_vanished, ended } =
            &mut self.tasks[id];
        next.take().and_then(|entry| self.agenda.remove(&entry));
        if *has_vanished {
            return;
        }
        let mut guards = SharedGuards {
            budget: client.budget.as_ref(),
            credential: client.credential,
            bulkhead: client.bulkhead.as_ref(),
            rate_limits: &client.limits,
            costs: &client.costs,
            quotas: quotas.as_ref(),
            waker: Some(waker),
            ..Default::default()
        };
        self.steps += 1;
        let action = caller.feed(input, &mut guards, START + self.now);
        *is_parked = matches!(action, Action::Park(_));
        let (wait, answer) = match action {
            Action::Send { .. } => {
                self.sent.push((id, self.now));
                let answer = (self.server)(id, self.now);
                (answer.after, Some(answer))
            }
            Action::Sleep(wait) | Action::Park(Some(wait)) => (wait + (self.lateness)(), None),
            Action::Finish(ending) => return *ended = Some((ending, self.now)),
            _ => return,
        };
        self.agenda.insert(*next.insert((self.now + wait, self.steps)), (id, answer));
    }

    fn run_until(&mut self, end: Duration) {
        loop {
            let woken = self.woken.lock().unwrap().pop();
            if let Some(id) = woken {
                if self.tasks[id].is_parked {
                    self.feed(id, Input::Woken, None);
                }
                continue;
            }
            let due = self.agenda.first_key_value().filter(|((at, _), _)| *at <= end);
            let Some((&(at, _), &(id, answer))) = due else { return };
            self.now = self.now.max(at);
            let attempt = self.tasks[id].caller.call.info().attempts;
            let input = answer.map_or(Input::Timer, |answer| {
                answer.failure.map_or(Input::Succeeded(attempt), |it| Input::Failed(attempt, it))
            });
            self.feed(id, input, answer.and_then(|answer| answer.quotas));
        }
    }

    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        self.run_until(end);
        self.now = end;
    }

    fn run(&mut self) {
        self.run_until(ms(100_000_000));
    }

    fn order(&self) -> Vec<usize> {
        self.sent.iter().map(|&(id, _)| id).collect()
    }

    /// When the requests of one call left, to the nearest millisecond.
    fn times(&self, id: usize) -> Vec<u128> {
        let own = self.sent.iter().filter(|sent| sent.0 == id);
        own.map(|(_, at)| (at.as_micros() + 500) / 1000).collect()
    }

    fn sent_between(&self, from: Duration, to: Duration) -> usize {
        self.sent.iter().filter(|(_, at)| (from..to).contains(at)).count()
    }

    fn reason(&self, id: usize) -> Option<Reason> {
        self.tasks[id].caller.call.reason()
    }

    fn successes(&self) -> usize {
        self.tasks.iter().filter(|task| matches!(task.ended, Some((Ending::Success(_), _)))).count()
    }
}
