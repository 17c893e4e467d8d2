//! A server that cuts, misaligns and swaps versions at random, but always leaves some sign of it.

use std::ops::Range;

use rand::rngs::Xoshiro128PlusPlus;
use rand::{RngExt, SeedableRng};
use relance::http::download::{Ask, Download, Reply, Target};

const ATTEMPTS: u32 = 4;

/// A byte that knows its version and its offset.
type Byte = (u32, u64);

/// How the server tells one version from another.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Sign {
    StrongTag,
    WeakTag,
    OldDate,
    FreshDate,
    /// The tag never changes, but the length does.
    Length,
    None,
}

struct Server {
    random: Xoshiro128PlusPlus,
    sign: Sign,
    heeds_if_range: bool,
    /// How often it does anything worse than cutting a connection.
    malice: f64,
    version: u32,
    size: u64,
}

#[derive(Default)]
struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<Byte>,
    is_cut: bool,
}

impl Server {
    fn misbehaves(&mut self) -> bool {
        self.random.random_bool(self.malice)
    }

    fn total(&self, version: u32) -> u64 {
        self.size + if self.sign == Sign::Length { u64::from(version) } else { 0 }
    }

    fn validator(&self) -> Option<(&'static str, String)> {
        let date = |year| ("last-modified", format!("Mon, 01 Jan {year} 00:00:00 GMT"));
        match self.sign {
            Sign::StrongTag => Some(("etag", format!("\"{}\"", self.version))),
            Sign::WeakTag => Some(("etag", "W/\"same\"".into())),
            Sign::OldDate => Some(date(1000 + self.version)),
            Sign::FreshDate => Some(date(9000)),
            Sign::Length => Some(("etag", "\"same\"".into())),
            Sign::None => None,
        }
    }

    fn answer(&mut self, own: Option<Range<u64>>, ask: Option<Ask>) -> Answer {
        self.version += u32::from(self.misbehaves());
        if self.misbehaves() {
            let status = if self.random.random() { 503 } else { 416 };
            return Answer { status, ..Answer::default() };
        }
        let (total, validator) = (self.total(self.version), self.validator());
        let is_stale = |ask: &Ask| validator.as_ref().unwrap().1.as_bytes() != ask.validator;
        let asked = match ask {
            Some(ask) if self.heeds_if_range && is_stale(&ask) => None,
            Some(ask) => Some(ask.first..ask.last.map_or(total, |last| last + 1)),
            None => own,
        };
        let mut headers = vec![("date", "Mon, 01 Jan 9000 00:00:00 GMT".into())];
        headers.extend(validator.filter(|_| !self.misbehaves()));
        let (status, mut span) = match asked.filter(|_| !self.misbehaves()) {
            Some(asked) => {
                let span = self.misalign(asked, total);
                headers.push((
                    "content-range",
                    format!("bytes {}-{}/{total}", span.start, span.end - 1),
                ));
                (206, span)
            }
            None => (200, 0..total),
        };
        let mut is_cut = self.random.random_bool(0.7);
        let has_length = self.sign == Sign::Length || self.random.random_bool(0.7);
        // Bytes other than those of the stated range show in the length, or at the end.
        if status == 206 && self.misbehaves() {
            span.start = self.random.random_range(0..span.end);
            is_cut &= has_length;
        }
        headers.extend(has_length.then(|| ("content-length", (span.end - span.start).to_string())));
        if is_cut {
            span.end = self.random.random_range(span.start..=span.end);
        }
        Answer { status, headers, body: span.map(|at| (self.version, at)).collect(), is_cut }
    }

    fn misalign(&mut self, mut span: Range<u64>, total: u64) -> Range<u64> {
        if self.misbehaves() {
            span.start = self.random.random_range(0..span.end);
        }
        if self.misbehaves() {
            span.end = self.random.random_range(span.start + 1..=total);
        }
        span
    }
}

/// A host, which gives the bytes and the range that their first reply stated.
fn fetch(
    server: &mut Server,
    target: Target,
    own: Option<Range<u64>>,
) -> Option<(Vec<Byte>, Answer)> {
    let range = own.as_ref().map(|own| format!("bytes={}-{}", own.start, own.end - 1));
    let mut download = Download::new(target, false, range.as_ref().map(String::as_bytes));
    let (mut held, mut first, mut made) = (Vec::new(), None, 0);
    for _ in 0..1000 {
        let answer = server.answer(own.clone(), download.ask());
        let (body, is_cut) = (answer.body.clone(), answer.is_cut);
        let header = |name| answer.headers.iter().find(|it| it.0 == name).map(|it| it.1.clone());
        let attempt = download.reply(answer.status, header).and_then(|reply| {
            match reply {
                Reply::Other => return Ok(false),
                Reply::Append => {}
                Reply::Restart => {
                    assert!(target != Target::Stream || first.is_none(), "a stream restarted");
                    (held, first) = (Vec::new(), Some(answer));
                }
            }
            for chunk in body.chunks(server.random.random_range(1..100)) {
                held.extend(&chunk[download.take(chunk.len())?]);
            }
            assert_eq!(download.received(), held.len() as u64);
            if is_cut { Ok(false) } else { download.end().map(|()| true) }
        });
        made = if download.progressed() { 1 } else { made + 1 };
        let is_stuck = target == Target::Stream && first.is_some() && !download.can_resume();
        match attempt {
            Ok(true) => return Some((held, first?)),
            Err(setback) if !setback.may_pass => return None,
            _ if is_stuck || made == ATTEMPTS => return None,
            _ => {}
        }
    }
    panic!("the download never ended");
}

/// The share of downloads that succeeded. Each of them must be right.
fn success_rate(signs: &[Sign], malice: f64) -> f64 {
    const RUNS: u32 = 20_000;
    let succeeds = |seed: &u32| {
        let mut random = Xoshiro128PlusPlus::seed_from_u64((*seed).into());
        let size = random.random_range(2..300);
        let start = random.random_range(0..size);
        let own = random.random_bool(0.3).then(|| start..random.random_range(start + 1..=size));
        let target = [Target::Stream, Target::Buffer, Target::File][random.random_range(0..3)];
        let (sign, heeds_if_range) = (signs[random.random_range(0..signs.len())], random.random());
        let mut server = Server { random, sign, heeds_if_range, malice, version: 0, size };

        let Some((held, first)) = fetch(&mut server, target, own.clone()) else { return false };
        let version = held[0].0;
        let stated = first.headers.iter().find(|it| it.0 == "content-range").map(|it| &it.1);
        let span = match (target, stated) {
            (Target::File, _) => own.unwrap_or(0..server.total(version)),
            (_, None) => 0..server.total(version),
            // One reply, passed on as it came, is the caller's to judge.
            _ if held == first.body => return true,
            (_, Some(stated)) => {
                let numbers: Vec<u64> =
                    stated.split([' ', '-', '/']).flat_map(str::parse).collect();
                numbers[0]..numbers[1] + 1
            }
        };
        let right: Vec<_> = span.map(|at| (version, at)).collect();
        assert_eq!(held, right, "seed {seed}: {target:?} with {sign:?}");
        true
    };
    (0..RUNS).filter(succeeds).count() as f64 / f64::from(RUNS)
}

#[test]
fn whatever_succeeds_is_one_version_in_order() {
    use Sign::*;
    for malice in [0.03, 0.2] {
        let rate = success_rate(&[StrongTag, WeakTag, OldDate, FreshDate, Length, None], malice);
        assert!((0.3..0.95).contains(&rate), "{rate} succeeded, so one outcome is hardly tested");
    }
}

#[test]
fn cuts_alone_hardly_stop_a_download_with_a_strong_validator() {
    let rate = success_rate(&[Sign::StrongTag, Sign::OldDate], 0.0);
    assert!(rate > 0.85, "{rate} succeeded");
}
