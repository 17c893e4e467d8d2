//! The requests with which a test starts a script or a scenario, and learns how it went.

use std::sync::Arc;

use anyhow::{Result, bail};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response, header};
use serde_json::{from_slice, from_value, to_string};

use crate::body::{self, Body};
use crate::state::State;
use crate::{downloads, scenario, verdict};

pub async fn answer(state: &Arc<State>, request: Request<Incoming>) -> Result<Response<Body>> {
    let (head, content) = request.into_parts();
    let content = content.collect().await?.to_bytes();
    let segments: Vec<_> = head.uri.path().split('/').skip(1).collect();
    let json = match (head.method.as_str(), segments.as_slice()) {
        ("POST", ["scripts"]) => to_string(&state.serve(from_slice(&content)?)?)?,
        ("GET", ["scripts", id]) => to_string(&state.session(id)?.record())?,
        ("DELETE", ["scripts", id]) => to_string(&state.stop(id)?)?,
        ("GET", ["scenarios", client]) => to_string(&scenario::names(client)?)?,
        ("POST", ["scenarios"]) => {
            to_string(&scenario::prepare(state, &from_slice::<String>(&content)?)?)?
        }
        ("POST", ["verdicts", id]) => {
            to_string(&verdict::judge(state.clone(), id.to_string(), from_slice(&content)?).await?)?
        }
        ("GET", ["downloads", way, bytes @ ("raw" | "decoded")]) => {
            to_string(&downloads::names(from_value((*way).into())?, *bytes == "raw"))?
        }
        ("POST", ["downloads"]) => {
            to_string(&downloads::prepare(state, &from_slice::<String>(&content)?)?)?
        }
        ("POST", ["downloads", id, way, failure @ ..]) => {
            let (way, failure) = (from_value((*way).into())?, failure.first().copied());
            to_string(&downloads::judge(state, id, way, failure, &content)?)?
        }
        _ => bail!("no such request: {} {}", head.method, head.uri),
    };
    let response = Response::builder().header(header::CONTENT_TYPE, "application/json");
    Ok(response.body(body::whole(json))?)
}
