//! An nginx on loopback, which serves one file of noise.

use std::fs::{self, File};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

const STARTING_TIME: Duration = Duration::from_secs(30);

pub struct Nginx {
    pub port: u16,
    /// Served as `/file`.
    pub file: PathBuf,
    process: Child,
    _folder: TempDir,
}

impl Nginx {
    pub fn serve(megabytes: u64) -> Result<Self> {
        let folder = TempDir::new()?;
        let (file, root) = (folder.path().join("file"), folder.path().display());
        let (mut content, mut block) = (File::create(&file)?, vec![0; 1_000_000]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..megabytes {
            random.fill(&mut block);
            content.write_all(&block)?;
        }
        content.sync_all()?;

        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {root}/scratch;"))
            .concat();
        let site = format!("server {{ listen 127.0.0.1:{port}; root {root}; }}");
        let settings = folder.path().join("nginx.conf");
        // One process keeps its user, but as root nginx still looks up a group, by default `nobody`.
        fs::write(
            &settings,
            format!(
                "user daemon; daemon off; master_process off; pid {root}/pid; events {{}}
                 http {{ access_log off; sendfile on; {scratch} {site} }}"
            ),
        )?;
        let process = Command::new("nginx").args(["-e", "stderr", "-c"]).arg(settings).spawn();
        let nginx =
            Self { port, file, process: process.context("starting nginx")?, _folder: folder };

        let began = Instant::now();
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            ensure!(began.elapsed() < STARTING_TIME, "nginx did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(nginx)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
