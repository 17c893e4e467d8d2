//! The experiment of Marc Brooker's "Exponential Backoff And Jitter": clients start together, and
//! each must update one versioned row once.

use std::ops::Range;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use relance::machine::{Action, Call, Failure, Input, Kind, Settings, Start};
use relance::{Jitter, Policy};

use crate::Random;
use crate::agenda::{Agenda, Moment};
use crate::run::mean;

/// The work that it took for every client to get through.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub writes: f64,
    pub millis: f64,
}

pub struct Contender {
    pub title: &'static str,
    /// What Brooker's own simulator gives for 100 clients, as the mean of 100 trials.
    pub reference: Cost,
    settings: Settings,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Message {
    Read,
    Version(u32),
    Write(u32),
    Accepted,
    Stale,
    Wake,
}

pub fn contenders() -> [Contender; 5] {
    [
        Contender::new("No backoff", 0, Jitter::None, (2_420.0, 2_021.0)),
        Contender::new("Exponential, no jitter", 10, Jitter::None, (1_855.0, 63_145.0)),
        Contender::new("Equal jitter", 10, Jitter::Equal, (812.0, 6_672.0)),
        Contender::new("Full jitter", 10, Jitter::Full, (795.0, 4_918.0)),
        Contender::new("Decorrelated jitter", 5, Jitter::Decorrelated, (1_002.0, 4_621.0)),
    ]
}

impl Contender {
    fn new(
        title: &'static str,
        delay_ms: u64,
        jitter: Jitter,
        (writes, millis): (f64, f64),
    ) -> Self {
        let policy = Policy::builder()
            // Unlimited attempts are refused with a zero delay.
            .attempts(1_000_000)
            .delay(Duration::from_millis(delay_ms))
            .max_delay(Duration::from_secs(2))
            .jitter(jitter)
            .build()
            .expect("these settings are valid");
        Self { title, reference: Cost { writes, millis }, settings: *policy.settings() }
    }

    /// The mean of one trial for each seed.
    pub fn cost(&self, clients: usize, seeds: Range<u64>) -> Cost {
        let trials: Vec<_> = seeds.map(|seed| self.trial(clients, seed)).collect();
        Cost {
            writes: mean(trials.iter().map(|trial| trial.writes)),
            millis: mean(trials.iter().map(|trial| trial.millis)),
        }
    }

    fn trial(&self, clients: usize, seed: u64) -> Cost {
        let mut random = Random::seed_from_u64(seed);
        let mut agenda = Agenda::new();
        let mut calls = Vec::new();
        for client in 0..clients {
            calls.push((Call::new(Start::default()), random.random()));
            agenda.after(transit(&mut random), (client, Message::Read));
        }
        let (mut version, mut writes) = (0, 0.0);
        while let Some((client, message)) = agenda.advance() {
            let (call, seed) = &mut calls[client];
            let attempt = call.info().attempts.max(1);
            let mut moment = Moment { now: agenda.now(), seed: *seed };
            let mut step = |input| call.step(input, &self.settings, &mut (), &mut moment);
            let next = match message {
                Message::Read => Message::Version(version),
                Message::Version(seen) => Message::Write(seen),
                Message::Write(seen) => {
                    writes += 1.0;
                    let is_current = seen == version;
                    version += u32::from(is_current);
                    if is_current { Message::Accepted } else { Message::Stale }
                }
                Message::Accepted => continue,
                Message::Stale => {
                    let _announcement = step(Input::Failed(attempt, Failure::new(Kind::Transient)));
                    match step(Input::Next) {
                        Action::Sleep(delay) => agenda.after(delay, (client, Message::Wake)),
                        other => unreachable!("these calls never give up: {other:?}"),
                    }
                    continue;
                }
                Message::Wake => match step(Input::Timer) {
                    Action::Send { .. } => Message::Read,
                    other => unreachable!("nothing guards these calls: {other:?}"),
                },
            };
            agenda.after(transit(&mut random), (client, next));
        }
        Cost { writes, millis: agenda.now().as_secs_f64() * 1e3 }
    }
}

/// Each message takes |Normal(10, 2)| ms.
fn transit(random: &mut Random) -> Duration {
    let millis = 10.0 + 2.0 * random.sample::<f64, _>(StandardNormal);
    Duration::from_secs_f64(millis.abs() / 1e3)
}
