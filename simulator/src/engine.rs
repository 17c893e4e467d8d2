//! A host like any other: it calls, sleeps and reports, and the core decides.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use relance::http::Quotas;
use relance::machine::{self, Action, Ending, Input, Settings, Start};

use crate::agenda::{Agenda, Moment};
use crate::guards::{Client, Step};
use crate::server::{Reply, Server, within};
use crate::{Arrivals, Call, Limiter, Random, Run, Workload};

/// Unlimited attempts with next to no delay would otherwise run for hours.
const MOST_EVENTS: u32 = 4_000_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Start,
    /// A request reaches the server, with the time that it has left.
    Arrive(Option<Duration>),
    Answer(Reply),
    /// It ends the wait with this number, unless that is over.
    Wake(u32),
}

/// One layer's retry loop, for one call.
struct Frame {
    call: machine::Call,
    seed: u64,
    reply: Reply,
    quotas: Option<Quotas>,
    paid: u32,
}

struct Engine<'a> {
    workload: &'a Workload,
    settings: Settings,
    server: Server<'a>,
    seeds: Random,
    agenda: Agenda<(usize, Event)>,
    /// By client, then by layer.
    clients: Vec<Vec<Client>>,
    /// By call, then by layer. Events are for the innermost.
    frames: Vec<Vec<Frame>>,
    /// By call, the number of its current wait.
    waits: Vec<u32>,
    started: usize,
    run: Run,
}

/// Plays `workload`. A seed gives the same arrivals under every policy and limiter.
pub fn simulate(workload: &Workload, settings: Settings, limiter: &Limiter, seed: u64) -> Run {
    let mut random = Random::seed_from_u64(seed);
    let call =
        |started| Call { started, met_fault: workload.is_faulty(started), ..Call::default() };
    let calls: Vec<_> = workload.starts(&mut random).into_iter().map(call).collect();
    let mut engine = Engine {
        workload,
        settings,
        server: Server::new(workload, random.fork()),
        seeds: random,
        agenda: Agenda::new(),
        clients: (0..workload.clients)
            .map(|_| (0..workload.layers).map(|_| Client::new(limiter.clone())).collect())
            .collect(),
        waits: vec![0; calls.len()],
        started: 0,
        frames: calls.iter().map(|_| Vec::new()).collect(),
        run: Run { calls, ..Run::default() },
    };
    engine.play();
    engine.run
}

impl Engine<'_> {
    fn play(&mut self) {
        let workers = self.workers();
        (0..workers.unwrap_or(1)).for_each(|_| self.schedule_start());
        for _ in 0..MOST_EVENTS {
            let next = self.agenda.advance().filter(|_| self.agenda.now() < self.workload.ends);
            let Some((call, event)) = next else { return };
            match event {
                Event::Start => {
                    if workers.is_none() {
                        self.schedule_start();
                    }
                    self.enter_layer(call);
                }
                Event::Answer(reply) => self.settle(call, reply),
                Event::Arrive(timeout) => self.arrive(call, timeout),
                Event::Wake(wait) if wait == self.waits[call] => self.drive(call, Input::Timer),
                Event::Wake(_) => {}
            }
        }
        self.run.cut_at = Some(self.agenda.now());
    }

    fn workers(&self) -> Option<usize> {
        if let Arrivals::Pool { workers, .. } = self.workload.arrivals {
            Some(workers)
        } else {
            None
        }
    }

    fn schedule_start(&mut self) {
        if let Some(call) = self.run.calls.get_mut(self.started) {
            call.started = call.started.max(self.agenda.now());
            self.agenda.after(call.started - self.agenda.now(), (self.started, Event::Start));
            self.started += 1;
        }
    }

    fn innermost(&mut self, call: usize) -> (&mut Frame, &mut Client) {
        let layer = self.frames[call].len() - 1;
        (&mut self.frames[call][layer], &mut self.clients[call % self.workload.clients][layer])
    }

    fn wake(&mut self, call: usize, after: Duration) {
        self.agenda.after(after, (call, Event::Wake(self.waits[call])));
    }

    fn step(&mut self, call: usize, input: Input) -> Action {
        let (settings, now, mut woken) = (self.settings, self.agenda.now(), Vec::new());
        let (frame, client) = self.innermost(call);
        let mut guards = Step { client, call, quotas: frame.quotas.take(), woken: &mut woken };
        let mut moment = Moment { now, seed: frame.seed };
        let action = frame.call.step(input, &settings, &mut guards, &mut moment);
        self.run.most_waiting = client.waiting().max(self.run.most_waiting);
        self.waits[call] += 1;
        woken.into_iter().for_each(|other| self.wake(other, Duration::ZERO));
        action
    }

    fn enter_layer(&mut self, call: usize) {
        let now = self.agenda.now();
        let seed = self.settings.seed().unwrap_or_else(|| self.seeds.random());
        let machine = machine::Call::new(Start::default());
        self.frames[call].push(Frame {
            call: machine,
            seed,
            reply: Reply::Success,
            quotas: None,
            paid: 0,
        });
        self.innermost(call).1.limiter.call_started(now);
        self.drive(call, Input::Start);
    }

    fn drive(&mut self, call: usize, mut input: Input) {
        let now = self.agenda.now();
        loop {
            let action = self.step(call, input);
            let (frame, Client { limiter, .. }) = self.innermost(call);
            input = match action {
                Action::Send { timeout, .. } => return self.attempt(call, timeout),
                Action::Sleep(wait) | Action::Park(Some(wait)) => return self.wake(call, wait),
                Action::Park(None) => return,
                Action::Emit(machine::Event::Retry(_), _) => {
                    let failure = frame.reply.failure().expect("a retry follows a failure");
                    let paid = limiter.pay_for_retry(failure, now);
                    frame.paid = paid.unwrap_or(0);
                    paid.map_or(Input::Cancel, |_| Input::Next)
                }
                Action::Finish(Ending::Success(_)) => {
                    limiter.succeeded(frame.paid);
                    return self.leave_layer(call, Reply::Success);
                }
                Action::Finish(_) => return self.leave_layer(call, Reply::Failed),
                _ => Input::Next,
            };
        }
    }

    fn attempt(&mut self, call: usize, timeout: Option<Duration>) {
        if self.frames[call].len() < self.workload.layers {
            return self.enter_layer(call);
        }
        match self.server.travel() {
            Some(way) => {
                let left = timeout.map(|timeout| timeout.saturating_sub(way));
                self.agenda.after(way, (call, Event::Arrive(left)));
            }
            None => self.arrive(call, timeout),
        }
    }

    fn arrive(&mut self, call: usize, timeout: Option<Duration>) {
        let now = self.agenda.now();
        let record = &mut self.run.calls[call];
        let (reply, after) = within(timeout, self.server.answer(record, now));
        record.first_failed |= reply != Reply::Success;
        record.requests += 1;

        let second = now.as_secs() as usize;
        self.run.load.resize(second + 1, 0);
        self.run.load[second] += 1;
        self.run.requests_in_fault += u32::from(self.workload.is_faulty(now));
        self.innermost(call).0.quotas = self.server.quotas.take();
        self.agenda.after(after, (call, Event::Answer(reply)));
    }

    fn settle(&mut self, call: usize, reply: Reply) {
        let frame = self.innermost(call).0;
        frame.reply = reply;
        let attempt = frame.call.info().attempts;
        let failed = reply.failure().map(|failure| Input::Failed(attempt, failure));
        self.drive(call, failed.unwrap_or(Input::Succeeded(attempt)));
    }

    fn leave_layer(&mut self, call: usize, reply: Reply) {
        self.frames[call].pop();
        if !self.frames[call].is_empty() {
            return self.settle(call, reply);
        }
        self.frames[call].shrink_to_fit();
        let record = &mut self.run.calls[call];
        record.ended = Some(self.agenda.now());
        record.succeeded = reply == Reply::Success;
        if self.workers().is_some() {
            self.schedule_start();
        }
    }
}
