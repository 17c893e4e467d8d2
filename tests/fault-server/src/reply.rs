//! Answers one request: a preflight, a control request, or a step of a script.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use hyper::body::Incoming;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Request, Response, StatusCode};

use crate::body::{self, Body};
use crate::listener::Connection;
use crate::script::{Fault, Step};
use crate::session::{HEALTHY_PATH, Received, Session};
use crate::state::State;
use crate::{control, placeholders};

/// An error makes hyper drop the connection, or reset the HTTP/2 stream, with no response.
pub async fn reply(
    state: &Arc<State>,
    session: Option<&Arc<Session>>,
    connection: &Arc<Connection>,
    request: Request<Incoming>,
) -> io::Result<Response<Body>> {
    let origin = request.headers().get(header::ORIGIN).cloned();
    let mut response = match route(state, session, connection, request).await {
        Ok(Some(response)) => response,
        Ok(None) => return Err(io::ErrorKind::ConnectionAborted.into()),
        Err(error) => plain(StatusCode::BAD_REQUEST, format!("fault server: {error:#}")),
    };
    if let Some(origin) = origin {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let all = HeaderValue::from_static("*");
        headers.entry(header::ACCESS_CONTROL_EXPOSE_HEADERS).or_insert(all);
    }
    Ok(response)
}

pub fn plain(status: StatusCode, text: String) -> Response<Body> {
    let mut response = Response::new(body::whole(text));
    *response.status_mut() = status;
    response
}

async fn route(
    state: &Arc<State>,
    session: Option<&Arc<Session>>,
    connection: &Arc<Connection>,
    request: Request<Incoming>,
) -> Result<Option<Response<Body>>> {
    if request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD) {
        let preflight = Response::builder()
            .header(header::ACCESS_CONTROL_ALLOW_METHODS, "*")
            .header(header::ACCESS_CONTROL_ALLOW_HEADERS, "*, authorization");
        return Ok(Some(preflight.body(body::whole(""))?));
    }
    let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
    let (session, path) = match (session, target.strip_prefix("/s/")) {
        (Some(session), _) => (session.clone(), target),
        (None, Some(rest)) => state.session_in_url(rest)?,
        (None, None) => return control::answer(state, request).await.map(Some),
    };
    session.track(connection);
    let received = Received {
        path: path.into(),
        connection: connection.id,
        proxied: state.proxy_sockets().contains(&connection.ends),
        ..Received::default()
    };
    let file = session.script.file.as_ref().filter(|_| !path.starts_with(HEALTHY_PATH));
    let file = file.map(|file| (file, request.headers().clone()));
    let open = session.open_request.clone();
    let step = session.receive(request, received).await?;
    if step.delay_ms > 0 {
        tokio::time::sleep(Duration::from_millis(step.delay_ms)).await;
    }
    match step.fault {
        Some(Fault::Hang) => std::future::pending().await,
        Some(fault @ (Fault::Reset | Fault::Close)) => {
            connection.reset.store(fault == Fault::Reset, Ordering::Relaxed);
            Ok(None)
        }
        _ => {
            let response = match file.filter(|_| step.status == 200) {
                Some((file, headers)) => file.serve(&step, &headers)?,
                None => render(&step, &state.addresses.dead)?,
            };
            Ok(Some(response.map(|body| body::holding(body, open))))
        }
    }
}

fn render(step: &Step, dead_url: &str) -> Result<Response<Body>> {
    let (body, length) = body::scripted(step);
    let mut response = Response::builder().status(step.status).body(body)?;
    let headers = response.headers_mut();
    let now = SystemTime::now();
    for (name, values) in &step.headers {
        for value in values.as_slice() {
            let value = placeholders::expand(value, now, dead_url)?;
            headers.append(HeaderName::try_from(name)?, value.try_into()?);
        }
    }
    let is_json = step.size.is_none() && step.body.as_ref().is_some_and(|b| b.starts_with('{'));
    let content_type = if is_json { "application/json" } else { "text/plain" };
    headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
    // hyper's own date is cached, so it could be a second away from the placeholders' `now`.
    headers.entry(header::DATE).or_insert(httpdate::fmt_http_date(now).try_into()?);
    if let Some(length) = length.filter(|_| step.status != 204) {
        headers.insert(header::CONTENT_LENGTH, length.into());
    }
    Ok(response)
}
