//! The file that a download writes, which takes the place of `path` only when it is right.

use std::fs;
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::string::String;

use flate2::read::MultiGzDecoder;
use http::HeaderValue;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::DownloadError;
use crate::http::download::Problem;

const PART: &str = "part";

/// Dropping it removes all that was not published.
pub(super) struct File {
    path: PathBuf,
    sha256: Option<String>,
    /// The bytes as they came, which are in the part itself unless they are compressed.
    received: tokio::fs::File,
    is_gzip: bool,
    part: fs::File,
    /// In a folder of its own the part is private, and yet gets the mode of any new file.
    folder: TempDir,
}

impl File {
    pub fn create(path: &Path, sha256: Option<&str>) -> Result<Self, DownloadError> {
        let sha256 = sha256.map(|hex| hex.trim().to_ascii_lowercase());
        let is_digest =
            |hex: &&String| hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit());
        if let Some(hex) = sha256.as_ref().filter(|hex| !is_digest(hex)) {
            let message = std::format!("sha256 must be 64 hexadecimal digits, got {hex:?}");
            return Err(DownloadError::invalid(message));
        }
        // A link is written through, and a rename must not replace a folder or a device.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let Some(parent) = path.parent().filter(|_| path.is_file() || !path.exists()) else {
            let message = std::format!("path must name a regular file, got {path:?}");
            return Err(DownloadError::invalid(message));
        };
        let folder = TempDir::with_prefix_in(".relance-", parent)?;
        let part = fs::File::create_new(folder.path().join(PART))?;
        let received = part.try_clone()?.into();
        Ok(Self { path, sha256, received, is_gzip: false, part, folder })
    }

    pub async fn restart(&mut self, encoding: Option<&HeaderValue>) -> Result<(), DownloadError> {
        let encoding = encoding.map(|name| name.as_bytes().trim_ascii().to_ascii_lowercase());
        self.is_gzip = match encoding.as_deref() {
            None | Some(b"" | b"identity") => false,
            Some(b"gzip" | b"x-gzip") => true,
            Some(_) => return Err(DownloadError::Refused(Problem::Encoding)),
        };
        self.received.flush().await?;
        self.part.set_len(0)?;
        self.part.rewind()?;
        let received =
            if self.is_gzip { tempfile::tempfile_in(&self.folder) } else { self.part.try_clone() };
        self.received = received?.into();
        Ok(())
    }

    pub async fn write(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.received.write_all(chunk).await
    }

    pub async fn publish(mut self) -> Result<(), DownloadError> {
        self.received.flush().await?;
        let gzip = Some(self.received.into_std().await).filter(|_| self.is_gzip);
        let checked = tokio::task::spawn_blocking(move || check(gzip, self.part, self.sha256));
        checked.await.map_err(io::Error::from)??;

        let part = self.folder.path().join(PART);
        if let Ok(replaced) = self.path.metadata() {
            fs::set_permissions(&part, replaced.permissions())?;
        }
        Ok(fs::rename(part, self.path)?)
    }
}

fn check(
    gzip: Option<fs::File>,
    mut part: fs::File,
    sha256: Option<String>,
) -> Result<(), DownloadError> {
    if let Some(mut gzip) = gzip {
        gzip.rewind()?;
        io::copy(&mut MultiGzDecoder::new(gzip), &mut part).map_err(|error| {
            match error.raw_os_error() {
                Some(_) => DownloadError::Io(error),
                None => DownloadError::Refused(Problem::Encoding),
            }
        })?;
    }
    if let Some(wanted) = sha256 {
        let mut digest = Sha256::new();
        part.rewind()?;
        io::copy(&mut BufReader::with_capacity(1 << 20, &part), &mut digest)?;
        if std::format!("{:x}", digest.finalize()) != wanted {
            return Err(DownloadError::Refused(Problem::Digest));
        }
    }
    Ok(part.sync_all()?)
}
