//! A proxy for PostgreSQL that hangs up instead of passing on the answer to a `COMMIT`.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

/// The `CommandComplete` message of a commit: its type, its length and its tag.
const COMMITTED: &[u8] = b"C\0\0\0\x0bCOMMIT\0";

/// Returns the proxy's port.
pub fn start(server_port: u16) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || {
                let _ = relay(&client, server_port);
                client.shutdown(Shutdown::Both)
            });
        }
    });
    Ok(port)
}

fn relay(mut client: &TcpStream, server_port: u16) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", server_port))?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Both)
    });
    let mut buffer = [0; 1 << 16];
    loop {
        let length = server.read(&mut buffer)?;
        let answer = &buffer[..length];
        if answer.is_empty() || answer.windows(COMMITTED.len()).any(|part| part == COMMITTED) {
            return Ok(());
        }
        client.write_all(answer)?;
    }
}
