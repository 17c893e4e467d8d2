//! A real server of one's own, from `$XTASK serve valkey`.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use redis::FromRedisValue;

use crate::Talker;

pub struct Valkey {
    pub url: String,
    service: Talker,
}

impl Valkey {
    pub fn start() -> Result<Self> {
        let xtask = env::var("XTASK").context("run this through `cargo xtask`")?;
        let mut service = Talker::start(Command::new(xtask).args(["serve", "valkey"]))?;
        let url = service.hear()?["url"].as_str().context("no url")?.into();
        Ok(Self { url, service })
    }

    /// One of `kill`, `start`, `restart`, `freeze` and `thaw`.
    pub fn order(&mut self, command: &str) -> Result<()> {
        self.service.say(command)?;
        ensure!(self.service.line()? == "ok", "{command} failed");
        Ok(())
    }

    pub fn connect(&self) -> Result<redis::Connection> {
        Ok(redis::Client::open(self.url.as_str())?.get_connection()?)
    }

    /// Runs a command whose words hold no space.
    pub fn run<T: FromRedisValue>(&self, command: &str) -> Result<T> {
        let words: Vec<_> = command.split(' ').collect();
        Ok(redis::Cmd::new().arg(words).query(&mut self.connect()?)?)
    }

    /// How many scripts it has run, and the seconds that they took.
    pub fn scripts(&self) -> Result<(f64, f64)> {
        let info: String = self.run("INFO commandstats")?;
        let sum = |name: &str| -> f64 {
            let lines = info.lines().filter(|line| line.starts_with("cmdstat_eval"));
            let fields = lines.flat_map(|line| line.split([':', ',']));
            fields.filter_map(|field| field.strip_prefix(name)?.parse::<f64>().ok()).sum()
        };
        Ok((sum("calls="), sum("usec=") / 1e6))
    }
}
