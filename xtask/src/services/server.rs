//! One server process, with its port and its folder.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Cmd, Shell, TempDir, cmd};

use crate::tools;

const START_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    Postgres,
    Valkey,
}

impl Kind {
    pub fn url(self, port: u16) -> String {
        match self {
            Self::Postgres => format!("postgresql://postgres@127.0.0.1:{port}/postgres"),
            Self::Valkey => format!("redis://127.0.0.1:{port}"),
        }
    }
}

pub struct Server {
    pub port: u16,
    kind: Kind,
    process: Option<Child>,
    sh: Shell,
    folder: TempDir,
}

impl Server {
    pub fn new(kind: Kind) -> Result<Self> {
        let sh = Shell::new()?;
        let folder = sh.create_temp_dir()?;
        sh.change_dir(folder.path());
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        if let Kind::Postgres = kind {
            if is_root(&sh)? {
                cmd!(sh, "chown nobody .").quiet().run()?;
            }
            let options = "-D data -U postgres -A trust -E UTF8 --no-locale --no-sync";
            unprivileged(&sh, "initdb")?.args(options.split(' ')).read()?;
        }
        Ok(Self { port, kind, process: None, sh, folder })
    }

    /// Returns once the server takes requests.
    pub fn start(&mut self) -> Result<()> {
        ensure!(self.process.is_none(), "the server is running already");
        let (sh, port) = (&self.sh, self.port.to_string());
        let command = match self.kind {
            Kind::Postgres => unprivileged(sh, "postgres")?.args([
                "-D",
                "data",
                "-h",
                "127.0.0.1",
                "-p",
                &port,
                "-k",
                "",
                "-F",
            ]),
            Kind::Valkey => sh.cmd(tools::find(sh, "valkey-server")?).args([
                "--bind",
                "127.0.0.1",
                "--port",
                &port,
                "--save",
                "",
            ]),
        };
        let log_path = self.folder.path().join("log");
        let log = fs::File::create(&log_path)?;
        let mut command = Command::from(command);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let process = self.process.insert(command.spawn()?);
        let is_ready = || match self.kind {
            Kind::Postgres => {
                cmd!(sh, "pg_isready -q -U postgres -h 127.0.0.1 -p {port}").read().is_ok()
            }
            Kind::Valkey => TcpStream::connect(("127.0.0.1", self.port)).is_ok(),
        };
        let started = Instant::now();
        while !is_ready() {
            if process.try_wait()?.is_some() || started.elapsed() > START_LIMIT {
                bail!("the server did not start:\n{}", fs::read_to_string(log_path)?);
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    pub fn signal(&mut self, name: &str) -> Result<()> {
        let process = self.process.as_mut().context("the server is not running")?;
        // Once a process has been waited for, its id may be another's.
        ensure!(process.try_wait()?.is_none(), "the server has ended");
        let kill = format!("kill -s {name} {}", process.id());
        Ok(cmd!(self.sh, "sh -c {kill}").quiet().run()?)
    }

    /// Sends the signal, and waits for the server to end.
    pub fn end(&mut self, signal: &str) -> Result<()> {
        if signal != "KILL" {
            // A frozen server would not hear it.
            self.signal("CONT")?;
        }
        self.signal(signal)?;
        self.process.take().map(|mut process| process.wait()).transpose()?;
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It fails only if the server has ended already.
        let _ = self.end("INT");
    }
}

fn is_root(sh: &Shell) -> Result<bool> {
    Ok(cmd!(sh, "id -u").read()? == "0")
}

/// PostgreSQL's programs refuse to run as root.
fn unprivileged<'a>(sh: &'a Shell, program: &str) -> Result<Cmd<'a>> {
    let program = tools::find(sh, program)?;
    if !is_root(sh)? {
        return Ok(sh.cmd(program));
    }
    let group = cmd!(sh, "id -g nobody").read()?;
    Ok(cmd!(sh, "setpriv --reuid nobody --regid {group} --clear-groups {program}"))
}
