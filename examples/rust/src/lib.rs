//! Local stand-ins for the services that the examples and the tests call.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fault_server::FaultServer;

/// This process's fault server. Call it before making a reqwest client.
pub fn server() -> &'static FaultServer {
    static SERVER: LazyLock<FaultServer> = LazyLock::new(|| {
        #[allow(deprecated, reason = "reqwest's own choice takes minutes to compile")]
        let cryptography = rustls::crypto::ring::default_provider();
        cryptography.install_default().expect("nobody else chose");
        FaultServer::start().expect("a loopback port is free")
    });
    &SERVER
}

/// A new URL that answers as `script` says. `tests/README.md` has the syntax.
pub fn stand_in(script: &str) -> String {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    format!("{}/s/rust-{id}/{script}", server().addresses().url)
}
