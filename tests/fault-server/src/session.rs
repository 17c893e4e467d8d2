//! One script being played, and the record of what it received.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Instant;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Version};
use ring::digest::{Context, SHA256};
use serde::Serialize;
use serde_json::json;

use crate::limiter::Limiter;
use crate::listener::Connection;
use crate::script::{HeaderValues, Script, Step};

/// Only this much of a request's body is kept, so that an upload of any size costs no memory.
const KEPT_BYTES: usize = 64 * 1024;

/// Every path that starts so is answered 200, whatever the script says.
pub const HEALTHY_PATH: &str = "/healthy";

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
    /// Empty if the script is `brief`.
    pub requests: Vec<Received>,
    pub arrivals: usize,
    pub http2_arrivals: usize,
    /// Requests that the script's limits let through, and those that they answered 429.
    pub admitted: usize,
    pub refused: usize,
    /// Includes connections whose TLS handshake failed.
    pub connections: usize,
    pub open_sockets: usize,
    /// Requests whose answer is neither sent whole nor abandoned by the client.
    pub open_requests: usize,
    pub charges: usize,
    /// What a relay has carried to its clients.
    pub relayed_bytes: u64,
}

#[derive(Default)]
struct Progress {
    record: Record,
    connections: HashMap<u64, Weak<Connection>>,
    first_request: Option<Instant>,
    steps_taken: usize,
    limiter: Limiter,
    /// The signed paths that have not been used.
    signed: HashSet<String>,
    /// The idempotency key of each charge.
    charges: Vec<Option<String>>,
}

pub struct Session {
    pub script: Script,
    progress: Mutex<Progress>,
    /// Each open request holds a clone.
    pub open_request: Arc<()>,
}

impl Session {
    pub fn new(script: Script) -> Arc<Self> {
        let script = script.without_shorthands();
        Arc::new(Self { script, progress: Mutex::default(), open_request: Arc::new(()) })
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("nothing panics under this lock")
    }

    pub fn track(&self, connection: &Arc<Connection>) {
        self.progress().connections.insert(connection.id, Arc::downgrade(connection));
    }

    pub fn count_relayed(&self, bytes: u64) {
        self.progress().record.relayed_bytes += bytes;
    }

    pub fn record(&self) -> Record {
        let progress = self.progress();
        Record {
            connections: progress.connections.len(),
            open_sockets: progress.connections.values().filter(|c| c.strong_count() > 0).count(),
            open_requests: Arc::strong_count(&self.open_request) - 1,
            charges: progress.charges.len(),
            ..progress.record.clone()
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
        let index = self.progress().arrive(&self.script, &mut received, head.version);

        let (mut kept, mut digest) = (Vec::new(), Context::new(&SHA256));
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            digest.update(&data);
            kept.extend_from_slice(&data[..data.len().min(KEPT_BYTES - kept.len())]);
            received.body_length += data.len() as u64;
            if let Some(recorded) = self.progress().record.requests.get_mut(index) {
                recorded.body_length = received.body_length;
            }
        }
        received.body = String::from_utf8_lossy(&kept).into_owned();
        received.body_sha256 = hex(digest.finish().as_ref());
        received.complete = true;

        let mut progress = self.progress();
        let mut step = progress.choose(&self.script, &received);
        if let Some(recorded) = progress.record.requests.get_mut(index) {
            *recorded = received;
        }
        let ok = step.status < 400;
        step.body.get_or_insert_with(|| json!({ "ok": ok, "request": index + 1 }).to_string());
        Ok(step)
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Progress {
    fn now_ms(&mut self) -> f64 {
        let now = Instant::now();
        (now - *self.first_request.get_or_insert(now)).as_secs_f64() * 1000.0
    }

    fn arrive(&mut self, script: &Script, received: &mut Received, version: Version) -> usize {
        received.at_ms = self.now_ms();
        if !script.brief {
            self.record.requests.push(received.clone());
        }
        self.record.http2_arrivals += usize::from(version == Version::HTTP_2);
        self.record.arrivals += 1;
        self.record.arrivals - 1
    }

    fn choose(&mut self, script: &Script, request: &Received) -> Step {
        if request.path.starts_with(HEALTHY_PATH) {
            return Step::default();
        }
        if (request.at_ms as u64) < script.outage_ms {
            return Step { status: 503, ..Step::default() };
        }
        if script.file.as_ref().is_some_and(|file| file.signed)
            && !self.signed.remove(&request.path)
        {
            return self.sign(&request.path);
        }
        let now_ms = self.now_ms();
        let admission = self.limiter.admit(&script.limits, request, now_ms);
        let mut step = if admission.admitted {
            self.record.admitted += 1;
            self.next_step(script, request)
        } else {
            self.record.refused += 1;
            Step { status: 429, ..Step::default() }
        };
        for (name, value) in admission.headers {
            let earlier = step.headers.get(&name).map_or(&[][..], HeaderValues::as_slice);
            let values = HeaderValues::Many([earlier, &[value]].concat());
            step.headers.insert(name, values);
        }
        step
    }

    /// Redirects to a new signed path, unless `path` is a spent one.
    fn sign(&mut self, path: &str) -> Step {
        if path.starts_with("/signed/") {
            return Step { status: 403, ..Step::default() };
        }
        let path = format!("/signed/{}", self.record.arrivals);
        self.signed.insert(path.clone());
        let headers = [("location".into(), HeaderValues::One(path))].into();
        Step { status: 302, headers, ..Step::default() }
    }

    fn next_step(&mut self, script: &Script, request: &Received) -> Step {
        let mut step = script.step(self.steps_taken);
        self.steps_taken += 1;
        if script.payments {
            let receipt = self.charge(request.headers.get("idempotency-key").cloned());
            step.body.get_or_insert(receipt);
        }
        step
    }

    fn charge(&mut self, key: Option<String>) -> String {
        let key = key.filter(|key| !key.is_empty());
        let earlier = self.charges.iter().position(|seen| key.is_some() && *seen == key);
        if earlier.is_none() {
            self.charges.push(key);
        }
        let charge = earlier.map_or(self.charges.len(), |position| position + 1);
        json!({ "charge": charge, "replayed": earlier.is_some() }).to_string()
    }
}
