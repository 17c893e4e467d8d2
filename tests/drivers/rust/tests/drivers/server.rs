use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

/// A server for one test; `xtask/src/services.rs` has the commands that it takes.
pub struct Server {
    addresses: Value,
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(kind: &str) -> Self {
        let mut command = Command::new(std::env::var_os("XTASK").expect("xtask runs these tests"));
        command.args(["serve", kind]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { addresses: Value::Null, process, answers };
        server.addresses = server.answer().parse().unwrap();
        server
    }

    pub fn address(&self, name: &str) -> &str {
        self.addresses[name].as_str().unwrap()
    }

    pub fn tell(&mut self, command: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{command}").unwrap();
        assert_eq!(self.answer(), "ok\n");
    }

    fn answer(&mut self) -> String {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.process.wait().unwrap();
    }
}
