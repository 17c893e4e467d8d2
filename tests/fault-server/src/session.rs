//! One script being played, and the record of what it received.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Instant;

use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::Incoming;
use ring::digest::{Context, SHA256};
use serde::Serialize;
use serde_json::json;

use crate::listener::Connection;
use crate::script::{HeaderValues, Script, Step};

/// Only this much of a request's body is kept, so that an upload of any size costs no memory.
const KEPT_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Received {
    pub method: String,
    /// With the query, and without the script's own prefix.
    pub path: String,
    /// Names are in lower case. Repeated headers are joined by a comma.
    pub headers: BTreeMap<String, String>,
    /// The start of the body, as text.
    pub body: String,
    pub body_length: u64,
    pub body_sha256: String,
    /// Whether the body has been read to its end.
    pub complete: bool,
    /// When the headers arrived, counted from the script's first request.
    pub at_ms: f64,
    pub connection: u64,
    pub proxied: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    pub requests: Vec<Received>,
    /// Includes connections whose TLS handshake failed.
    pub connections: usize,
    pub open_sockets: usize,
    pub charges: usize,
}

#[derive(Default)]
struct Progress {
    requests: Vec<Received>,
    connections: HashMap<u64, Weak<Connection>>,
    first_request: Option<Instant>,
    steps_taken: usize,
    /// The limiter's current second, and the requests seen in it.
    window: (u64, u32),
    /// The idempotency key of each charge.
    charges: Vec<Option<String>>,
}

pub struct Session {
    script: Script,
    progress: Mutex<Progress>,
}

impl Session {
    pub fn new(script: Script) -> Arc<Self> {
        Arc::new(Self { script, progress: Mutex::default() })
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("nothing panics under this lock")
    }

    pub fn track(&self, connection: &Arc<Connection>) {
        self.progress().connections.insert(connection.id, Arc::downgrade(connection));
    }

    pub fn record(&self) -> Record {
        let progress = self.progress();
        Record {
            requests: progress.requests.clone(),
            connections: progress.connections.len(),
            open_sockets: progress.connections.values().filter(|c| c.strong_count() > 0).count(),
            charges: progress.charges.len(),
        }
    }

    /// Records `request`, reads it to its end, and chooses the answer.
    pub async fn receive(
        &self,
        request: Request<Incoming>,
        mut received: Received,
    ) -> hyper::Result<Step> {
        let (head, mut body) = request.into_parts();
        received.method = head.method.to_string();
        for name in head.headers.keys() {
            let values: Vec<_> = head.headers.get_all(name).iter().map(|v| v.as_bytes()).collect();
            let joined = String::from_utf8_lossy(&values.join(&b", "[..])).into_owned();
            received.headers.insert(name.to_string(), joined);
        }
        let index = self.progress().arrive(received);

        let (mut kept, mut digest) = (Vec::new(), Context::new(&SHA256));
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            digest.update(&data);
            kept.extend_from_slice(&data[..data.len().min(KEPT_BYTES - kept.len())]);
            self.progress().requests[index].body_length += data.len() as u64;
        }

        let mut progress = self.progress();
        let received = &mut progress.requests[index];
        received.body = String::from_utf8_lossy(&kept).into_owned();
        received.body_sha256 =
            digest.finish().as_ref().iter().map(|b| format!("{b:02x}")).collect();
        received.complete = true;
        let mut step = progress.choose(&self.script, index);
        let ok = step.status < 400;
        step.body.get_or_insert_with(|| json!({ "ok": ok, "request": index + 1 }).to_string());
        Ok(step)
    }
}

impl Progress {
    fn arrive(&mut self, mut received: Received) -> usize {
        let now = Instant::now();
        received.at_ms = (now - *self.first_request.get_or_insert(now)).as_secs_f64() * 1000.0;
        self.requests.push(received);
        self.requests.len() - 1
    }

    fn choose(&mut self, script: &Script, index: usize) -> Step {
        let at_ms = self.requests[index].at_ms as u64;
        if at_ms < script.outage_ms {
            return Step { status: 503, ..Step::default() };
        }
        if script.rate_limit.is_some_and(|limit| self.count_in_window(at_ms / 1000) > limit) {
            let headers = [("retry-after".into(), HeaderValues::One("1".into()))].into();
            return Step { status: 429, headers, ..Step::default() };
        }
        let mut step = script.step(self.steps_taken);
        self.steps_taken += 1;
        if script.payments {
            let key = self.requests[index].headers.get("idempotency-key").cloned();
            let receipt = self.charge(key);
            step.body.get_or_insert(receipt);
        }
        step
    }

    fn count_in_window(&mut self, second: u64) -> u32 {
        if second > self.window.0 {
            self.window = (second, 0);
        }
        self.window.1 += 1;
        self.window.1
    }

    fn charge(&mut self, key: Option<String>) -> String {
        let earlier = self.charges.iter().position(|seen| key.is_some() && *seen == key);
        if earlier.is_none() {
            self.charges.push(key);
        }
        let charge = earlier.map_or(self.charges.len(), |position| position + 1);
        json!({ "charge": charge, "replayed": earlier.is_some() }).to_string()
    }
}
