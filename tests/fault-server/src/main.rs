//! Prints the server's addresses as one line of JSON, and serves until standard input closes.

use std::io;

use fault_server::FaultServer;

fn main() -> anyhow::Result<()> {
    let server = FaultServer::start()?;
    println!("{}", serde_json::to_string(server.addresses())?);
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
