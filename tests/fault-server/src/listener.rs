//! Sockets: free ports, a dead port, and the life of one connection.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use socket2::{Domain, Socket, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::reply::reply;
use crate::session::Session;
use crate::state::State;

/// A benchmark opens hundreds of connections at once, and none may be dropped.
const BACKLOG: u32 = 4096;

/// The client's address, and the server's.
pub type Ends = (SocketAddr, SocketAddr);

/// Lives exactly as long as its socket.
pub struct Connection {
    pub id: u64,
    pub ends: Ends,
    /// End with a TCP reset.
    pub reset: AtomicBool,
}

pub fn bind() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.listen(BACKLOG)
}

/// The near end of an idle connection. Its port refuses connections, and nobody can listen on it.
pub fn dead_port(far_end: SocketAddr) -> io::Result<std::net::TcpStream> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    // Unbound, the port could also become a client's source port, and connect it to itself.
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    socket.connect(&far_end.into())?;
    Ok(socket.into())
}

pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => eprintln!("fault server: cannot accept a connection: {error}"),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// What answers on one port. With no `session`, that is the control requests and scripts in URLs.
#[derive(Clone)]
pub struct Site {
    pub state: Arc<State>,
    pub session: Option<Arc<Session>>,
    pub tls: Option<TlsAcceptor>,
}

impl Site {
    pub async fn listen(self, listener: TcpListener) {
        loop {
            let (stream, peer) = accept(&listener).await;
            tokio::spawn(self.clone().connect(stream, peer));
        }
    }

    async fn connect(self, mut stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
        let id = self.state.next_id();
        let ends = (peer, stream.local_addr()?);
        let connection = Arc::new(Connection { id, ends, reset: AtomicBool::new(false) });
        stream.set_nodelay(true)?;
        if let Some(session) = &self.session {
            session.track(&connection);
            if let Some(relay) = session.script.relay {
                return relay.carry(stream, session).await;
            }
        }
        match &self.tls {
            Some(tls) => {
                let secured = tls.accept(&mut stream).await?;
                let is_http2 = secured.get_ref().1.alpn_protocol() == Some(b"h2");
                self.speak_http(secured, is_http2, &connection).await;
            }
            None => {
                let mut method = [0; 3];
                stream.peek(&mut method).await?;
                // The preface of RFC 9113, section 3.4.
                self.speak_http(&mut stream, &method == b"PRI", &connection).await;
            }
        }
        if connection.reset.load(Ordering::Relaxed) {
            stream.set_zero_linger()?;
        }
        Ok(())
    }

    async fn speak_http(
        &self,
        io: impl AsyncRead + AsyncWrite + Unpin,
        is_http2: bool,
        on: &Arc<Connection>,
    ) {
        let service = service_fn(|request| {
            let (site, on) = (self.clone(), on.clone());
            async move { reply(&site.state, site.session.as_ref(), &on, request).await }
        });
        // Broken connections are this server's purpose.
        let _ = if is_http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            // By default, many cancelled or failed streams close the connection.
            builder
                .max_pending_accept_reset_streams(usize::MAX)
                .max_local_error_reset_streams(None);
            builder.serve_connection(TokioIo::new(io), service).await
        } else {
            http1::Builder::new().serve_connection(TokioIo::new(io), service).await
        };
    }
}
