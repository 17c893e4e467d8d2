//! Stands before another server on loopback, and cuts its connections.

use std::io;
use std::net::Ipv4Addr;

use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::session::Session;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relay {
    port: u16,
    /// Each connection is closed when it has carried this many bytes to the client.
    cut_after: Option<u64>,
}

impl Relay {
    pub async fn carry(self, client: TcpStream, session: &Session) -> io::Result<()> {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        let (mut from_client, mut to_client) = client.into_split();
        let (from_server, mut to_server) = server.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });

        let mut allowed = from_server.take(self.cut_after.unwrap_or(u64::MAX));
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = allowed.read(&mut buffer).await? {
            to_client.write_all(&buffer[..length]).await?;
            session.count_relayed(length as u64);
        }
        Ok(())
    }
}
