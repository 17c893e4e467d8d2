//! What all the server's ports share: its addresses, certificates and running scripts.

use std::collections::{HashMap, HashSet};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::NamedTempFile;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio_rustls::rustls::ServerConfig;

use crate::downloads::Row;
use crate::listener::{self, Ends, Site};
use crate::script::{Certificate, Script};
use crate::session::{Record, Session};
use crate::verdict::Trial;
use crate::{proxy, tls};

#[derive(Serialize)]
pub struct Addresses {
    /// Takes control requests, and scripts in URLs.
    pub url: String,
    pub proxy: String,
    /// Refuses every connection.
    pub dead: String,
    /// The authority of the trusted certificate, in PEM.
    pub ca_file: PathBuf,
}

/// A script on an origin of its own.
#[derive(Debug, Serialize)]
pub struct Started {
    pub id: String,
    /// With no trailing slash. Every path below it plays the script.
    pub url: String,
}

struct Running {
    session: Arc<Session>,
    listener: Option<AbortHandle>,
}

pub struct State {
    pub addresses: Addresses,
    pub runtime: Handle,
    trusted: ServerConfig,
    untrusted: ServerConfig,
    scripts: Mutex<HashMap<String, Running>>,
    trials: Mutex<HashMap<String, Trial>>,
    transfers: Mutex<HashMap<String, &'static Row>>,
    proxy_sockets: Mutex<HashSet<Ends>>,
    ids: AtomicU64,
    _ca_file: NamedTempFile,
    _dead_port: TcpStream,
}

impl State {
    pub fn start(runtime: &Handle) -> Result<Arc<Self>> {
        let _context = runtime.enter();
        let (main, proxy) = (listener::bind()?, listener::bind()?);
        let dead_port = listener::dead_port(main.local_addr()?)?;
        let (trusted, authority) = tls::issue("fault server")?;
        let ca_file = NamedTempFile::with_suffix(".pem")?;
        std::fs::write(&ca_file, authority)?;
        let state = Arc::new(Self {
            addresses: Addresses {
                url: format!("http://{}", main.local_addr()?),
                proxy: format!("http://{}", proxy.local_addr()?),
                dead: format!("http://{}", dead_port.local_addr()?),
                ca_file: ca_file.path().into(),
            },
            runtime: runtime.clone(),
            trusted,
            untrusted: tls::issue("unknown authority")?.0,
            scripts: Mutex::default(),
            trials: Mutex::default(),
            transfers: Mutex::default(),
            proxy_sockets: Mutex::default(),
            ids: AtomicU64::new(1),
            _ca_file: ca_file,
            _dead_port: dead_port,
        });
        runtime.spawn(Site { state: state.clone(), session: None, tls: None }.listen(main));
        runtime.spawn(proxy::listen(state.clone(), proxy));
        Ok(state)
    }

    pub fn next_id(&self) -> u64 {
        self.ids.fetch_add(1, Ordering::Relaxed)
    }

    /// The connections that the proxy has open.
    pub fn proxy_sockets(&self) -> MutexGuard<'_, HashSet<Ends>> {
        self.proxy_sockets.lock().expect("nothing panics under this lock")
    }

    /// The scenarios that await their verdict.
    pub fn trials(&self) -> MutexGuard<'_, HashMap<String, Trial>> {
        self.trials.lock().expect("nothing panics under this lock")
    }

    /// The downloads that await theirs.
    pub fn transfers(&self) -> MutexGuard<'_, HashMap<String, &'static Row>> {
        self.transfers.lock().expect("nothing panics under this lock")
    }

    fn scripts(&self) -> MutexGuard<'_, HashMap<String, Running>> {
        self.scripts.lock().expect("nothing panics under this lock")
    }

    /// Gives `script` a port of its own, so that it shares no budget or pool with another test.
    pub fn serve(self: &Arc<Self>, script: Script) -> Result<Started> {
        let _context = self.runtime.enter();
        let listener = listener::bind()?;
        let (scheme, tls) = match script.tls {
            None => ("http", None),
            Some(Certificate::Trusted) => ("https", Some(&self.trusted)),
            Some(Certificate::Untrusted) => ("https", Some(&self.untrusted)),
        };
        let tls = tls.map(|config| tls::acceptor(config, script.http2));
        let url = format!("{scheme}://{}", listener.local_addr()?);
        let id = format!("script-{}", self.next_id());
        let session = Session::new(script);
        let site = Site { state: self.clone(), session: Some(session.clone()), tls };
        let listener = Some(tokio::spawn(site.listen(listener)).abort_handle());
        self.scripts().insert(id.clone(), Running { session, listener });
        Ok(Started { id, url })
    }

    pub fn session(&self, id: &str) -> Result<Arc<Session>> {
        let session = self.scripts().get(id).map(|running| running.session.clone());
        session.with_context(|| format!("no script has the id {id:?}"))
    }

    /// Splits `ID/SCRIPT/PATH` into its session, started if it is new, and the path.
    pub fn session_in_url<'a>(&self, target: &'a str) -> Result<(Arc<Session>, &'a str)> {
        let (id, rest) = target.split_once('/').context("the form is /s/ID/SCRIPT")?;
        let (script, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let fresh =
            Running { session: Session::new(Script::from_segment(script)?), listener: None };
        Ok((self.scripts().entry(id.into()).or_insert(fresh).session.clone(), path))
    }

    /// Frees the script's port, and returns its final record.
    pub fn stop(&self, id: &str) -> Result<Record> {
        let record = self.session(id)?.record();
        if let Some(listener) = self.scripts().remove(id).and_then(|running| running.listener) {
            listener.abort();
        }
        Ok(record)
    }
}
