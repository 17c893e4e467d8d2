//! A forward and CONNECT proxy that reaches nothing but loopback.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, server};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use crate::body::Body;
use crate::listener::{Ends, accept};
use crate::reply::plain;
use crate::state::State;

/// Forgets a socket when it closes, since a direct connection may get the same port.
struct Listed {
    state: Arc<State>,
    ends: Ends,
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.state.proxy_sockets().remove(&self.ends);
    }
}

pub async fn listen(state: Arc<State>, listener: TcpListener) {
    loop {
        let (stream, _) = accept(&listener).await;
        let state = state.clone();
        let service = service_fn(move |request| answer(state.clone(), request));
        let builder = server::conn::http1::Builder::new();
        tokio::spawn(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    }
}

async fn answer(
    state: Arc<State>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    let relayed = relay(state, request).await;
    Ok(relayed.unwrap_or_else(|error| plain(StatusCode::BAD_GATEWAY, format!("proxy: {error:#}"))))
}

async fn relay(state: Arc<State>, mut request: Request<Incoming>) -> Result<Response<Body>> {
    let uri = request.uri().clone();
    ensure!(matches!(uri.host(), Some("127.0.0.1" | "localhost")), "{uri} is not on loopback");
    let port = uri.port_u16().context("the target has no port")?;
    let mut upstream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let ends = (upstream.local_addr()?, upstream.peer_addr()?);
    state.proxy_sockets().insert(ends);
    let listed = Listed { state, ends };

    if request.method() == Method::CONNECT {
        tokio::spawn(async move {
            let _listed = listed;
            let mut tunnel = TokioIo::new(hyper::upgrade::on(request).await?);
            anyhow::Ok(tokio::io::copy_bidirectional(&mut tunnel, &mut upstream).await?)
        });
        return Ok(plain(StatusCode::OK, String::new()));
    }
    *request.uri_mut() = uri.path_and_query().map_or("/", |target| target.as_str()).parse()?;
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(upstream)).await?;
    tokio::spawn(async move {
        let _listed = listed;
        connection.await
    });
    let response = sender.send_request(request).await?;
    Ok(response.map(|body| body.map_err(io::Error::other).boxed_unsync()))
}
