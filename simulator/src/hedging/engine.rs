//! A host that can have two attempts in flight.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use relance::machine::{
    self, Action, BudgetState, Ending, HedgeState, Host, Input, LocalGuards, Settings, Start,
};

use super::{Hedger, Latency};
use crate::agenda::Agenda;
use crate::server::{Reply, Server};
use crate::{Call, Random, Run, Workload};

const STALL: Duration = Duration::from_secs(1);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Start,
    Answer { attempt: u32, reply: Reply, took: Duration },
    CopyDue { attempt: u32 },
    Wake,
}

struct Client<'a> {
    now: Duration,
    random: &'a mut Random,
    hedger: &'a mut Hedger,
}

impl Host for Client<'_> {
    fn now(&mut self) -> Duration {
        self.now
    }

    fn seed(&mut self) -> u64 {
        self.random.random()
    }

    fn hedge<R>(&mut self, update: impl FnOnce(&mut HedgeState) -> R) -> Option<R> {
        self.hedger.update(update)
    }
}

/// Plays `workload` under the default policy, with a budget and a hedger for each client.
pub fn simulate(workload: &Workload, latency: Latency, hedger: &Hedger, seed: u64) -> Run {
    let mut random = Random::seed_from_u64(seed);
    let mut agenda = Agenda::new();
    let starts = workload.starts(&mut random);
    starts.iter().enumerate().for_each(|(call, &at)| agenda.after(at, (call, Event::Start)));
    let mut calls: Vec<_> =
        starts.iter().map(|&started| Call { started, ..Call::default() }).collect();
    // Each with its attempts in flight.
    let mut machines: Vec<_> =
        starts.iter().map(|_| (machine::Call::new(Start::default()), vec![])).collect();
    let mut clients = vec![(BudgetState::default(), hedger.clone()); workload.clients];
    let mut server = Server::new(workload, random.fork());

    while let Some((index, event)) = agenda.advance().filter(|_| agenda.now() < workload.ends) {
        let (now, call, (machine, flying)) =
            (agenda.now(), &mut calls[index], &mut machines[index]);
        let (budget, hedger) = &mut clients[index % workload.clients];
        let mut input = match event {
            Event::Start => Input::Start,
            Event::Wake => Input::Timer,
            Event::CopyDue { attempt } if flying.contains(&attempt) && hedger.allows_copy(now) => {
                Input::Timer
            }
            Event::Answer { attempt, reply, took } if flying.contains(&attempt) => {
                flying.retain(|&other| other != attempt);
                hedger.answered(took, now);
                reply.failure().map_or(Input::Succeeded(attempt), |it| Input::Failed(attempt, it))
            }
            _ => continue,
        };
        loop {
            let mut guards = LocalGuards { budget: Some(budget), ..LocalGuards::default() };
            let mut client = Client { now, random: &mut random, hedger };
            match machine.step(input, &Settings::DEFAULT, &mut guards, &mut client) {
                Action::Send { attempt, hedge_after, .. } => {
                    let (reply, took) = match latency {
                        Latency::Queue => server.answer(call, now),
                        _ => (Reply::Success, draw(latency, workload, now, &mut random)),
                    };
                    call.requests += 1;
                    flying.push(attempt);
                    agenda.after(took, (index, Event::Answer { attempt, reply, took }));
                    hedge_after
                        .inspect(|&due| agenda.after(due, (index, Event::CopyDue { attempt })));
                }
                Action::Abort(loser) => flying.retain(|&attempt| attempt != loser),
                Action::Emit(..) => {}
                Action::Sleep(delay) => break agenda.after(delay, (index, Event::Wake)),
                Action::Finish(ending) => {
                    (call.ended, call.succeeded) =
                        (Some(now), matches!(ending, Ending::Success(_)));
                    break;
                }
                _ => break,
            }
            input = Input::Next;
        }
    }
    Run { calls, ..Run::default() }
}

fn draw(latency: Latency, workload: &Workload, now: Duration, random: &mut Random) -> Duration {
    let (sigma, factor) = match latency {
        Latency::Stalls { share, .. } if random.random_bool(share) => return STALL,
        Latency::Slowdown { sigma } if workload.during.contains(&now) => (sigma, 10.0),
        Latency::Stalls { sigma, .. } | Latency::Slowdown { sigma } => (sigma, 1.0),
        Latency::Queue => unreachable!("the server says how long a queue takes"),
    };
    workload.latency.mul_f64(factor * (sigma * random.sample::<f64, _>(StandardNormal)).exp())
}
