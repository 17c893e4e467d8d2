//! A generated file, served in ranges, rightly or wrongly.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, stream};
use hyper::{HeaderMap, Response, header};
use serde::Deserialize;

use crate::body::{self, Body};
use crate::script::{Fault, Step};

/// Files repeat this noise. Its length is prime, so that no misplaced part fits by chance.
static NOISE: LazyLock<Bytes> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    (0..262_147).map(|_| random.u8(b'a'..=b'p')).collect()
});

/// How far a wrong range is from the right one.
const MISS: u64 = 1000;

/// Time for hyper to send what it holds, which it discards when a body fails.
const FLUSH_TIME: Duration = Duration::from_millis(40);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub size: u64,
    #[serde(default)]
    validator: Validator,
    #[serde(default)]
    ignores_if_range: bool,
    /// Stored compressed, and sent so whatever the request accepts.
    #[serde(default)]
    gzip: bool,
    /// Behind a redirect to a URL that works once.
    #[serde(default)]
    pub signed: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Validator {
    #[default]
    Strong,
    Weak,
    Date,
    /// The same second for every version, and for the reply.
    FreshDate,
    None,
}

/// How a step answers a `Range`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ranges {
    #[default]
    Exact,
    Ignored,
    Early,
    Late,
    /// Only the first quarter of a megabyte, and says so.
    Short,
    /// To the end of the file, and says so.
    Long,
    Multipart,
    /// Names the right range, but starts early.
    Overfull,
    /// Names the right range, but starts late.
    Underfull,
}

fn noise(version: u64, span: Range<u64>) -> impl Iterator<Item = Bytes> + Send {
    let mut at = span.start;
    std::iter::from_fn(move || {
        let from = ((at + version * 7919) % NOISE.len() as u64) as usize;
        let length = (span.end - at).min((NOISE.len() - from) as u64);
        at += length;
        (length > 0).then(|| NOISE.slice(from..from + length as usize))
    })
}

pub fn content(version: u64, span: Range<u64>) -> Vec<u8> {
    noise(version, span).collect::<Vec<_>>().concat()
}

impl File {
    fn validator(&self, version: u64) -> Option<(&'static str, String)> {
        match self.validator {
            Validator::Strong => Some(("etag", format!("\"v{version}\""))),
            Validator::Weak => Some(("etag", "W/\"v\"".into())),
            Validator::Date => {
                Some(("last-modified", format!("Wed, 01 Jan 2025 00:00:0{version} GMT")))
            }
            Validator::FreshDate => Some(("last-modified", DATE.into())),
            Validator::None => None,
        }
    }

    pub fn serve(&self, step: &Step, request: &HeaderMap) -> Result<Response<Body>> {
        let compressed = self.gzip.then(|| compressed(step.version, self.size));
        let total = compressed.as_ref().map_or(self.size, |bytes| bytes.len() as u64);
        let mut response = Response::builder().header(header::DATE, DATE);
        // A browser would otherwise resume from its own cache.
        response = response.header(header::CACHE_CONTROL, "no-store");
        if self.gzip {
            response = response.header(header::CONTENT_ENCODING, "gzip");
        }
        let validator = self.validator(step.version);
        if let Some((name, value)) = &validator {
            response = response.header(*name, value);
        }

        let is_current = |held| validator.as_ref().is_some_and(|(_, value)| held == value);
        let is_allowed =
            self.ignores_if_range || request.get(header::IF_RANGE).is_none_or(is_current);
        let asked = asked(request, total).filter(|_| is_allowed && step.ranges != Ranges::Ignored);
        let (mut sent, mut around) = (0..total, [String::new(), String::new()]);
        if let Some(asked) = asked {
            if asked.is_empty() {
                return Ok(response.status(416).body(body::whole(""))?);
            }
            let named;
            (named, sent) = step.ranges.answer(asked, total);
            let range = format!("bytes {}-{}/{total}", named.start, named.end - 1);
            response = response.status(206);
            if step.ranges == Ranges::Multipart {
                around = [format!("--x\r\ncontent-range: {range}\r\n\r\n"), "\r\n--x--\r\n".into()];
                response =
                    response.header(header::CONTENT_TYPE, "multipart/byteranges; boundary=x");
            } else {
                response = response.header(header::CONTENT_RANGE, range);
            }
        }
        let length = sent.end - sent.start;
        if !step.chunked {
            response =
                response.header(header::CONTENT_LENGTH, length + around.concat().len() as u64);
        }

        let cut_after = step.cut_after.filter(|after| *after <= length);
        sent.end = sent.start + cut_after.unwrap_or(length);
        let bytes = match compressed {
            Some(all) => {
                stream::iter([all.slice(sent.start as usize..sent.end as usize)]).left_stream()
            }
            None => stream::iter(noise(step.version, sent)).right_stream(),
        };
        let [before, after] = around.map(|text| stream::iter([Bytes::from(text)]));
        let stalls = step.fault == Some(Fault::Stall);
        let cut = stream::iter(cut_after).then(move |_| async move {
            tokio::time::sleep(if stalls { Duration::MAX } else { FLUSH_TIME }).await;
            Err(io::ErrorKind::ConnectionAborted.into())
        });
        Ok(response.body(body::streamed(before.chain(bytes).chain(after).map(Ok).chain(cut)))?)
    }
}

const DATE: &str = "Thu, 01 Jan 2026 00:00:00 GMT";

impl Ranges {
    /// The range that the reply names, and the one that it holds.
    fn answer(self, asked: Range<u64>, total: u64) -> (Range<u64>, Range<u64>) {
        let early = asked.start.saturating_sub(MISS)..asked.end;
        let late = (asked.start + MISS).min(asked.end - 1)..asked.end;
        let honest = match self {
            Self::Overfull => return (asked, early),
            Self::Underfull => return (asked, late),
            Self::Early => early,
            Self::Late => late,
            Self::Short => asked.start..asked.end.min(asked.start + 250_000),
            Self::Long => asked.start..total,
            Self::Exact | Self::Ignored | Self::Multipart => asked,
        };
        (honest.clone(), honest)
    }
}

fn asked(request: &HeaderMap, total: u64) -> Option<Range<u64>> {
    let range = request.get(header::RANGE)?.to_str().ok()?.strip_prefix("bytes=")?;
    Some(match range.split_once('-')? {
        ("", length) => total.saturating_sub(length.parse().ok()?)..total,
        (first, "") => first.parse().ok()?..total,
        (first, last) => first.parse().ok()?..total.min(last.parse::<u64>().ok()? + 1),
    })
}

/// Remembered, since a debug build takes long over it.
fn compressed(version: u64, size: u64) -> Bytes {
    static MADE: Mutex<BTreeMap<(u64, u64), Bytes>> = Mutex::new(BTreeMap::new());
    let compress = || {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&content(version, 0..size)).and_then(|()| encoder.finish())
    };
    let mut made = MADE.lock().expect("nothing panics under this lock");
    made.entry((version, size))
        .or_insert_with(|| compress().expect("it writes to memory").into())
        .clone()
}
