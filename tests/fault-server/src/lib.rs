//! An HTTP server on loopback that fails as a script tells it to, and records what it received.
//!
//! `tests/README.md` describes the protocol.

mod body;
mod control;
mod downloads;
mod file;
mod limiter;
mod listener;
mod placeholders;
mod proxy;
mod relay;
mod reply;
mod scenario;
mod script;
mod session;
mod state;
mod tls;
mod verdict;

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

pub use downloads::{Transfer, Way};
pub use scenario::{BodyKind, Call, Prepared};
pub use session::{Received, Record};
use state::State;
pub use state::{Addresses, Started};
pub use verdict::Outcome;

/// A running server. It has a thread of its own, so it serves blocking and async tests alike.
pub struct FaultServer {
    state: Arc<State>,
    runtime: Option<Runtime>,
}

impl FaultServer {
    pub fn start() -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let state = State::start(runtime.handle())?;
        Ok(Self { state, runtime: Some(runtime) })
    }

    pub fn addresses(&self) -> &Addresses {
        &self.state.addresses
    }

    /// Serves `script` on an origin of its own.
    pub fn script(&self, script: Value) -> Result<Started> {
        self.state.serve(serde_json::from_value(script)?)
    }

    /// What the script `id` has received so far.
    pub fn record(&self, id: &str) -> Result<Record> {
        Ok(self.state.session(id)?.record())
    }

    /// The names of the scenarios that `client` must pass.
    pub fn scenarios(&self, client: &str) -> Result<Vec<&'static str>> {
        scenario::names(client)
    }

    pub fn prepare(&self, scenario: &str) -> Result<Prepared> {
        scenario::prepare(&self.state, scenario)
    }

    /// Ends the scenario `id`, and lists what went wrong in it.
    pub async fn verdict(&self, id: &str, outcome: Outcome) -> Result<Vec<String>> {
        self.state.runtime.spawn(verdict::judge(self.state.clone(), id.into(), outcome)).await?
    }

    /// The names of the download scenarios for a client that receives a body this way.
    pub fn downloads(&self, way: Way, sees_raw_bytes: bool) -> Vec<&'static str> {
        downloads::names(way, sees_raw_bytes)
    }

    pub fn prepare_download(&self, name: &str) -> Result<Transfer> {
        downloads::prepare(&self.state, name)
    }

    /// Ends the download `id`, and lists what went wrong in it.
    pub fn download_verdict(
        &self,
        id: &str,
        way: Way,
        failure: Option<&str>,
        got: &[u8],
    ) -> Result<Vec<String>> {
        downloads::judge(&self.state, id, way, failure, got)
    }
}

impl Drop for FaultServer {
    fn drop(&mut self) {
        // Dropping a runtime blocks, which panics inside an async test.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
