//! A fleet on a virtual clock. The call machine, the guards and their members are the real ones,
//! and a real server runs the real script, which only takes its time from an argument.

mod dependency;
mod process;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use relance::fleet::{Command, Notice, PREFIX, SCRIPT, Step};
use relance::machine::{Action, BreakerState, Call, Circuit, Ending, Host, Input, Start};

pub use dependency::{Dependency, Request};
pub use process::Spec;
use process::{Key, Process};

use crate::Valkey;

/// The name of the simulated fleet's store.
pub const NAME: &str = "payments";
const ONE_WAY: Duration = Duration::from_micros(300);
/// How long a caller rests after a call that sent nothing.
const REST: Duration = Duration::from_millis(10);
const EPOCH: Duration = Duration::from_secs(1_800_000_000);

/// What becomes of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Sound,
    /// It waits until the wire is sound again.
    Frozen,
    Broken,
    /// The client sends it twice, and gives the second reply.
    Echoing,
}

enum Event {
    Arrival,
    /// For a call, unless it has taken another step since.
    Input(usize, u32, Input),
    Poll(Key),
    Command(Key, Command),
    Reply(Key, Vec<f64>),
}

struct Flight {
    call: Call,
    steps: u32,
    began: Duration,
    is_workers: bool,
    is_parked: bool,
}

struct Clock<'a>(Duration, &'a mut fastrand::Rng);

impl Host for Clock<'_> {
    fn now(&mut self) -> Duration {
        self.0
    }

    fn seed(&mut self) -> u64 {
        self.1.u64(..)
    }
}

pub struct Fleet {
    pub valkey: Valkey,
    pub wire: Wire,
    /// How far the store's clock is ahead, in seconds.
    pub store_skew: f64,
    pub dependency: Dependency,
    pub notices: Vec<(usize, Notice)>,
    /// Calls that gave up with nothing sent.
    pub refused: usize,
    connection: redis::Connection,
    /// That of each process.
    scripts: Vec<redis::Script>,
    random: fastrand::Rng,
    now: Duration,
    events: BTreeMap<(Duration, u64), (usize, Event)>,
    numbers: usize,
    processes: Vec<Process>,
    flights: BTreeMap<usize, Flight>,
}

impl Fleet {
    /// `count` idle processes, which start within the first half second.
    pub fn new(count: usize, spec: Spec) -> Self {
        let valkey = Valkey::start().expect("a server");
        let mut dependency = Dependency::default();
        dependency.latency = 0.005;
        let mut fleet = Self {
            connection: valkey.connect().expect("a connection"),
            scripts: Vec::new(),
            valkey,
            wire: Wire::Sound,
            store_skew: 0.0,
            dependency,
            notices: Vec::new(),
            refused: 0,
            random: fastrand::Rng::with_seed(1),
            now: Duration::from_millis(1),
            events: BTreeMap::new(),
            numbers: 0,
            processes: Vec::new(),
            flights: BTreeMap::new(),
        };
        for _ in 0..count {
            fleet.start(spec);
            fleet.run(0.5 / count as f64);
        }
        fleet
    }

    pub fn start(&mut self, spec: Spec) -> usize {
        self.start_with(spec, SCRIPT)
    }

    /// Starts a process that has another version of the script.
    pub fn start_with(&mut self, spec: Spec, script: &str) -> usize {
        self.add(spec, None, script)
    }

    pub fn fork(&mut self, parent: usize) -> usize {
        self.add(self.processes[parent].spec, Some(parent), SCRIPT)
    }

    pub fn kill(&mut self, process: usize) {
        self.processes[process].is_alive = false;
    }

    /// Gives each of `processes` this many callers, who make one call after another.
    pub fn work(&mut self, processes: Range<usize>, workers: usize) {
        for process in processes {
            let before = std::mem::replace(&mut self.processes[process].workers, workers);
            (before..workers).for_each(|_| self.call(process, true, Duration::ZERO));
        }
    }

    /// Gives each of `processes` calls at random times, this many a second.
    pub fn trickle(&mut self, processes: Range<usize>, rate: f64) {
        for process in processes {
            self.processes[process].arrivals = rate;
            self.expect_arrival(process);
        }
    }

    pub fn call_once(&mut self, process: usize) {
        self.call(process, false, Duration::ZERO);
    }

    pub fn circuits(&self) -> Vec<Circuit> {
        let alive = self.processes.iter().filter(|it| it.is_alive);
        alive.filter_map(|it| Some(it.breaker?.0.circuit_at(it.clock(self.now)))).collect()
    }

    pub fn operate(&mut self, process: usize, update: fn(&mut BreakerState)) {
        self.processes[process].breaker.iter_mut().for_each(|(state, _)| update(state));
        self.poll(process, Key::Breaker);
    }

    /// How many times `notice` was given.
    pub fn count(&self, notice: Notice) -> usize {
        self.notices.iter().filter(|(_, it)| *it == notice).count()
    }

    /// Lets `seconds` pass, and gives the times that they span.
    pub fn run(&mut self, seconds: f64) -> Range<f64> {
        let (start, end) = (self.now, self.now + Duration::from_secs_f64(seconds));
        while let Some(entry) = self.events.first_entry().filter(|entry| entry.key().0 <= end) {
            self.now = entry.key().0;
            let (process, event) = entry.remove();
            if self.processes[process].is_alive {
                self.handle(process, event);
            }
        }
        self.now = end;
        start.as_secs_f64()..end.as_secs_f64()
    }

    fn add(&mut self, spec: Spec, parent: Option<usize>, script: &str) -> usize {
        let clock = "redis.call('TIME')";
        assert!(script.contains(clock));
        self.scripts.push(redis::Script::new(&script.replace(clock, "{0, ARGV[#ARGV]}")));
        let parent = parent.map(|parent| &self.processes[parent]);
        self.processes.push(Process::new(spec, parent, self.random.u64(..), self.now));
        let process = self.processes.len() - 1;
        self.poll_both(process);
        process
    }

    fn after(&mut self, delay: Duration, process: usize, event: Event) {
        self.numbers += 1;
        self.events.insert((self.now + delay, self.numbers as u64), (process, event));
    }

    fn expect_arrival(&mut self, process: usize) {
        let gap = -(1.0 - self.random.f64()).ln() / self.processes[process].arrivals;
        if let Ok(gap) = Duration::try_from_secs_f64(gap) {
            self.after(gap, process, Event::Arrival);
        }
    }

    fn call(&mut self, process: usize, is_workers: bool, delay: Duration) {
        let (call, id) = (Call::new(Start::default()), self.numbers);
        let flight =
            Flight { call, steps: 0, began: self.now + delay, is_workers, is_parked: false };
        self.flights.insert(id, flight);
        self.after(delay, process, Event::Input(id, 0, Input::Start));
    }

    fn handle(&mut self, process: usize, event: Event) {
        match event {
            Event::Arrival => {
                self.call_once(process);
                self.expect_arrival(process);
            }
            Event::Input(id, steps, input) => {
                if self.flights.get(&id).is_some_and(|flight| flight.steps == steps) {
                    self.step(process, id, input);
                    self.poll_both(process);
                }
            }
            Event::Poll(key) if self.processes[process].polls[key as usize] == self.now => {
                self.processes[process].polls[key as usize] = Duration::MAX;
                self.poll(process, key);
            }
            Event::Poll(_) => {}
            Event::Command(key, command) => self.deliver(process, key, command),
            Event::Reply(key, reply) => {
                self.processes[process].hear(key, &reply, self.now);
                self.poll(process, key);
            }
        }
    }

    fn step(&mut self, index: usize, id: usize, mut input: Input) {
        let mut flight = self.flights.remove(&id).expect("a call in flight");
        let process = &mut self.processes[index];
        let (settings, mut clock) =
            (process.spec.settings, Clock(process.clock(self.now), &mut self.random));
        process.waiters.in_hand = id;
        let action = loop {
            match flight.call.step(input, &settings, process, &mut clock) {
                Action::Emit(..) => input = Input::Next,
                action => break action,
            }
        };
        for woken in std::mem::take(&mut process.waiters.woken) {
            if let Some(steps) =
                self.flights.get(&woken).filter(|it| it.is_parked).map(|it| it.steps)
            {
                self.after(Duration::ZERO, index, Event::Input(woken, steps, Input::Woken));
            }
        }
        (flight.steps, flight.is_parked) = (flight.steps + 1, matches!(action, Action::Park(_)));
        let next = match action {
            Action::Send { attempt, .. } => {
                let waited = (self.now - flight.began).as_secs_f64();
                let failure = self.dependency.answer(self.now.as_secs_f64(), index, waited);
                let input =
                    failure.map_or(Input::Succeeded(attempt), |it| Input::Failed(attempt, it));
                Some((Duration::from_secs_f64(self.dependency.latency), input))
            }
            // Real timers are a little late.
            Action::Sleep(wait) | Action::Park(Some(wait)) => {
                Some((wait + Duration::from_micros(self.random.u64(..1000)), Input::Timer))
            }
            Action::Park(None) => None,
            Action::Finish(ending) => return self.finish(index, &flight, ending),
            other => unreachable!("{other:?}"),
        };
        if let Some((delay, input)) = next {
            self.after(delay, index, Event::Input(id, flight.steps, input));
        }
        self.flights.insert(id, flight);
    }

    fn finish(&mut self, process: usize, flight: &Flight, ending: Ending) {
        let is_refused = !matches!(ending, Ending::Success(_)) && flight.call.info().attempts == 0;
        self.refused += usize::from(is_refused);
        if flight.is_workers && self.processes[process].workers > 0 {
            self.call(process, true, if is_refused { REST } else { Duration::ZERO });
        }
    }

    fn poll_both(&mut self, process: usize) {
        self.poll(process, Key::RateLimit);
        self.poll(process, Key::Breaker);
    }

    fn poll(&mut self, process: usize, key: Key) {
        while let Some(step) = self.processes[process].poll(key, self.now) {
            match step {
                Step::Send(command) => self.after(ONE_WAY, process, Event::Command(key, command)),
                Step::Log(notice) => self.notices.push((process, notice)),
                Step::Wait(wait) => {
                    let next = &mut self.processes[process].polls[key as usize];
                    if self.now + wait < *next {
                        *next = self.now + wait;
                        self.after(wait, process, Event::Poll(key));
                    }
                    return;
                }
            }
        }
    }

    fn deliver(&mut self, process: usize, key: Key, command: Command) {
        let micros = ((EPOCH + self.now).as_secs_f64() + self.store_skew) * 1e6;
        let mut script = self.scripts[process].key([PREFIX, NAME, key.suffix()].concat());
        let script = script.arg(&command.arguments[..]).arg(micros);
        let mut run = || script.invoke::<Vec<f64>>(&mut self.connection).expect("the script runs");
        let reply = match self.wire {
            Wire::Sound => run(),
            Wire::Echoing => (run(), run()).1,
            Wire::Broken => Vec::new(),
            Wire::Frozen => return self.after(REST, process, Event::Command(key, command)),
        };
        self.after(ONE_WAY, process, Event::Reply(key, reply));
    }
}
