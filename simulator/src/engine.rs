//! A host like any other: it calls, sleeps and reports, and the core decides.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use relance::machine::{self, Action, Ending, Input, Settings, Start};

use crate::agenda::{Agenda, Moment};
use crate::server::{Reply, Server, within};
use crate::{Call, Limiter, Random, Run, Workload};

/// Unlimited attempts with next to no delay would otherwise run for hours.
const MOST_EVENTS: u32 = 4_000_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Start,
    Answer(Reply),
    Wake,
}

/// One layer's retry loop, for one call.
struct Frame {
    call: machine::Call,
    seed: u64,
    reply: Reply,
    paid: u32,
}

struct Engine<'a> {
    workload: &'a Workload,
    settings: Settings,
    server: Server<'a>,
    seeds: Random,
    agenda: Agenda<(usize, Event)>,
    /// By client, then by layer.
    limiters: Vec<Vec<Limiter>>,
    /// By call, then by layer. Events are for the innermost.
    frames: Vec<Vec<Frame>>,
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
        limiters: vec![vec![limiter.clone(); workload.layers]; workload.clients],
        frames: calls.iter().map(|_| Vec::new()).collect(),
        run: Run { calls, ..Run::default() },
    };
    engine.play();
    engine.run
}

impl Engine<'_> {
    fn play(&mut self) {
        self.schedule_start(0);
        for _ in 0..MOST_EVENTS {
            let next = self.agenda.advance().filter(|_| self.agenda.now() < self.workload.ends);
            let Some((call, event)) = next else { return };
            match event {
                Event::Start => {
                    self.schedule_start(call + 1);
                    self.enter_layer(call);
                }
                Event::Answer(reply) => self.settle(call, reply),
                Event::Wake => self.drive(call, Input::Timer),
            }
        }
        self.run.cut_at = Some(self.agenda.now());
    }

    fn schedule_start(&mut self, call: usize) {
        if let Some(&Call { started, .. }) = self.run.calls.get(call) {
            self.agenda.after(started - self.agenda.now(), (call, Event::Start));
        }
    }

    fn innermost(&mut self, call: usize) -> (&mut Frame, &mut Limiter) {
        let layer = self.frames[call].len() - 1;
        (&mut self.frames[call][layer], &mut self.limiters[call % self.workload.clients][layer])
    }

    fn enter_layer(&mut self, call: usize) {
        let now = self.agenda.now();
        let seed = self.settings.seed().unwrap_or_else(|| self.seeds.random());
        let machine = machine::Call::new(Start::default());
        self.frames[call].push(Frame { call: machine, seed, reply: Reply::Success, paid: 0 });
        self.innermost(call).1.call_started(now);
        self.drive(call, Input::Start);
    }

    fn drive(&mut self, call: usize, mut input: Input) {
        let (settings, now) = (self.settings, self.agenda.now());
        loop {
            let (frame, limiter) = self.innermost(call);
            let mut moment = Moment { now, seed: frame.seed };
            input = match frame.call.step(input, &settings, &mut limiter.guards(), &mut moment) {
                Action::Send { timeout, .. } => return self.attempt(call, timeout),
                Action::Sleep(delay) => return self.agenda.after(delay, (call, Event::Wake)),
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
        let now = self.agenda.now();
        let record = &mut self.run.calls[call];
        let (reply, after) = within(timeout, self.server.answer(record, now));
        record.first_failed |= reply != Reply::Success;
        record.requests += 1;

        let second = now.as_secs() as usize;
        self.run.load.resize(second + 1, 0);
        self.run.load[second] += 1;
        self.run.requests_in_fault += u32::from(self.workload.is_faulty(now));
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
    }
}
