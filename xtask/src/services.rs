//! Real PostgreSQL and Valkey servers for the tests of every language.
//!
//! A test runs `$XTASK serve postgres` or `$XTASK serve valkey`, and gets a server of its own, on
//! loopback. The first line of output is JSON with its `url` and `port`. Each line of input is a
//! command, answered by `ok` once it is done. The server ends when the input does.
//!
//! | Command | Effect |
//! |---|---|
//! | `stop`, `start`, `restart` | A clean shutdown, and a start on the same port. Valkey forgets all |
//! | `kill`, `freeze`, `thaw` | `SIGKILL`, `SIGSTOP` and `SIGCONT`; meant for Valkey, which is one process |
//!
//! PostgreSQL also has a `lossy_url`, where every `COMMIT` is applied and its answer is lost.

mod lossy_proxy;
mod server;

use std::{env, io};

use anyhow::{Result, bail};
use serde_json::json;
use xshell::{Shell, TempDir};

use crate::tools;
pub use server::Kind;
use server::Server;

/// Puts the servers on the shell's `PATH` and sets `XTASK`. Keep the result while the tests run.
pub fn provide(sh: &Shell) -> Result<TempDir> {
    // Outside the checkout, which the user `nobody` may not be allowed to enter.
    let folder = sh.create_temp_dir()?;
    let prefix = folder.path().join("servers");
    tools::use_conda(sh, &prefix.to_string_lossy(), &["postgresql=18", "valkey-server=9"])?;
    sh.set_var("XTASK", env::current_exe()?);
    Ok(folder)
}

/// Runs one server, and obeys the commands on standard input until it ends.
pub fn serve(kind: Kind) -> Result<()> {
    let mut server = Server::new(kind)?;
    server.start()?;
    let mut addresses = json!({ "port": server.port, "url": kind.url(server.port) });
    if let Kind::Postgres = kind {
        addresses["lossy_url"] = kind.url(lossy_proxy::start(server.port)?).into();
    }
    println!("{addresses}");
    for command in io::stdin().lines() {
        match command?.trim() {
            "start" => server.start()?,
            "stop" => server.end("INT")?,
            "restart" => server.end("INT").and_then(|()| server.start())?,
            "kill" => server.end("KILL")?,
            "freeze" => server.signal("STOP")?,
            "thaw" => server.signal("CONT")?,
            other => bail!("{other:?} is not start, stop, restart, kill, freeze or thaw"),
        }
        println!("ok");
    }
    Ok(())
}
