//! Joins the parts of a body that arrives over several replies, or refuses to.
//!
//! Parts are joined only under one strong validator (RFC 9110, sections 13.1.5 and 15.3.7.3), and
//! each is placed by the range that it states, never by the range that was asked for.
//!
//! ```
//! use relance::http::download::{Download, Reply, Target};
//!
//! let reply_with = |range| move |name: &str| match name {
//!     "etag" => Some("\"v1\""),
//!     "content-range" => range,
//!     _ => None,
//! };
//! let mut download = Download::new(Target::File, false, None);
//! assert_eq!(download.reply(200, reply_with(None)), Ok(Reply::Restart));
//! assert_eq!(download.take(60), Ok(0..60));
//!
//! // The connection breaks. The server then starts earlier than it was asked to.
//! assert_eq!(download.ask().unwrap().validator, b"\"v1\"");
//! assert_eq!(download.reply(206, reply_with(Some("bytes 50-99/100"))), Ok(Reply::Append));
//! assert_eq!(download.take(50), Ok(10..50));
//! assert_eq!(download.end(), Ok(()));
//! ```

mod problem;
mod ranges;
mod version;

use core::ops::Range;

pub use problem::{Problem, Setback};
pub use ranges::Ask;
use ranges::{Part, UNKNOWN, Wanted};
pub use version::VALIDATOR_LIMIT;
use version::Version;

/// Progress is this many new bytes, or a hundredth of the body if that is less. A trickle makes
/// none, and so runs out of attempts.
const STRIDE: u64 = 64 * 1024;

/// Where the bytes go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// To the caller, as they come, so there is no starting over.
    Stream,
    /// Into the response that began them, which the caller gets when it is whole.
    Buffer,
    /// To a file. The caller sees no response, so it must hold exactly what was asked for.
    File,
}

/// What to do with a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    /// Drop what you hold, and [take](Download::take) this body.
    Restart,
    /// [Take](Download::take) this body, after what you hold.
    Append,
    /// It is no part of the body. The [rules](super) say whether to try again.
    Other,
}

/// One body's way from the server, as plain data. Offsets count from the start of the whole file.
#[derive(Clone, Debug)]
pub struct Download {
    target: Target,
    decodes: bool,
    wanted: Option<Wanted>,
    /// Of the bytes that are held.
    version: Option<Version>,
    /// The host holds `start..next`, and needs all up to `stop`.
    start: u64,
    next: u64,
    stop: u64,
    total: u64,
    /// What the reply that is being read has yet to send.
    part: Part,
    /// The next request is the caller's own, since a range would do no good.
    asks_whole: bool,
    /// The most that was held when progress was last reported.
    furthest: u64,
}

impl Download {
    /// `decodes` says that the client hides the encoded bytes of a compressed body, which are the
    /// ones that ranges count. `range` is the caller's own `Range` header.
    pub fn new(target: Target, decodes: bool, range: Option<&[u8]>) -> Self {
        Self {
            target,
            decodes,
            wanted: range.map_or(Some(Wanted::ALL), Wanted::read),
            version: None,
            start: 0,
            next: 0,
            stop: UNKNOWN,
            total: UNKNOWN,
            part: Part::OPAQUE,
            asks_whole: false,
            furthest: 0,
        }
    }

    /// What the next request adds to the caller's own, if anything.
    pub fn ask(&self) -> Option<Ask<'_>> {
        let version = self.version.as_ref().filter(|it| !self.hides_offsets(it))?;
        if self.asks_whole || self.next == self.start {
            return None;
        }
        // If all may have come, one byte is asked for again, since nothing at all would be a 416.
        let may_be_whole = self.total == UNKNOWN || self.next == self.stop;
        Some(Ask {
            first: self.next - u64::from(may_be_whole),
            last: (self.stop < self.total).then(|| self.stop - 1),
            validator: version.validator(),
        })
    }

    /// Judges the reply to the request that [`ask`](Self::ask) described. `header` gets a name in
    /// lower case.
    pub fn reply<V: AsRef<[u8]>>(
        &mut self,
        status: u16,
        mut header: impl FnMut(&'static str) -> Option<V>,
    ) -> Result<Reply, Setback> {
        let asked_range = self.ask().is_some();
        let must_join = self.target == Target::Stream && self.version.is_some();
        match status {
            200 | 203 | 206 => {}
            416 if asked_range => return Err(self.without_range(Problem::Range)),
            ..super::FIRST_ERROR_STATUS if must_join || self.target == Target::File => {
                return Err(Setback::last(Problem::Status));
            }
            _ => return Ok(Reply::Other),
        }
        let version = Version::read(&mut header);
        let part = match status {
            206 if self.hides_offsets(&version) => None,
            206 => Part::partial(&mut header),
            _ if self.hides_offsets(&version) => Some(Part::OPAQUE),
            _ => Some(Part::whole(&mut header)),
        };
        if must_join || (asked_range && status == 206) {
            self.join(&version, part).map(|()| Reply::Append)
        } else {
            self.begin(version, part).map(|()| Reply::Restart)
        }
    }

    fn begin(&mut self, version: Version, part: Option<Part>) -> Result<(), Setback> {
        let span = match (self.target, part) {
            (Target::File, _) => {
                let wanted = self.wanted.ok_or(Setback::last(Problem::Range))?;
                let span = part.and_then(|part| wanted.within(&part));
                span.ok_or(Setback::passing(Problem::Range))?
            }
            (_, Some(part)) => part.at..part.end,
            (_, None) => 0..UNKNOWN,
        };
        self.version = (part.is_some() && version.is_strong()).then_some(version);
        self.part = part.unwrap_or(Part::OPAQUE);
        (self.start, self.next, self.stop) = (span.start, span.start, span.end);
        (self.total, self.asks_whole) = (self.part.total, false);
        Ok(())
    }

    fn join(&mut self, version: &Version, part: Option<Part>) -> Result<(), Setback> {
        // A 206 may leave the validator out, and then nothing shows what it is a part of.
        let may_be_partial = part.is_none_or(|part| part.is_range);
        let part = part.filter(|_| !(may_be_partial && version.validator().is_empty()));
        let mut part = part.ok_or_else(|| self.without_range(Problem::Range))?;

        let total = self.total.min(part.total);
        let totals_differ = self.total != part.total && self.total.max(part.total) != UNKNOWN;
        let is_same = self.version.as_ref().is_some_and(|held| held.is_same(version));
        if !is_same || totals_differ || total < self.next {
            return Err(self.distrust(Problem::Changed));
        }
        if !part.is_range {
            part.end = total;
        }
        let stop = self.stop.min(total);
        let shows_the_end = stop != UNKNOWN || !part.is_range;
        if part.at > self.next || part.end < self.next || part.end > total || !shows_the_end {
            return Err(self.without_range(Problem::Range));
        }
        // A client that decodes in secret drops the length, and fails on a range's first byte. So
        // a reply with no length is believed only once it has given one.
        (self.part, self.asks_whole) = (Part { total, ..part }, true);
        if part.has_length {
            self.believe_part();
        }
        Ok(())
    }

    fn believe_part(&mut self) {
        (self.total, self.stop) = (self.part.total, self.stop.min(self.part.total));
        self.asks_whole = false;
    }

    /// Takes the next `length` bytes of the reply's body, and says which of them to keep.
    pub fn take(&mut self, length: usize) -> Result<Range<usize>, Setback> {
        let (from, to) = (self.part.at, self.part.at.saturating_add(length as u64));
        if to > self.part.end {
            return Err(self.distrust(Problem::Length));
        }
        if length > 0 {
            self.believe_part();
        }
        let kept = self.next.clamp(from, to)..self.stop.clamp(from, to);
        self.next += kept.end - kept.start;
        self.part.at = to;
        Ok((kept.start - from) as usize..(kept.end - from) as usize)
    }

    /// Whether the rest of the reply lies beyond the caller's range. If so, close it: all is held.
    pub fn has_enough(&self) -> bool {
        // A range that states no length shows only at its end whether it was the one it named.
        let is_proven = self.part.has_length || !self.part.is_range;
        is_proven && self.next == self.stop && self.stop < self.part.end
    }

    /// The reply's body has ended with no error. `Ok` says that all is held.
    pub fn end(&mut self) -> Result<(), Setback> {
        let Part { at, end, has_length, .. } = self.part;
        match end {
            _ if self.has_enough() => Ok(()),
            UNKNOWN if at < self.next || (at == self.start && at > 0) => {
                Err(self.distrust(Problem::Length))
            }
            UNKNOWN => Ok(()),
            // Its sender thinks it whole, so its bytes may not be those that its range names.
            _ if at < end && !has_length => Err(self.distrust(Problem::Length)),
            _ if self.next < self.stop => Err(self.setback(Problem::Length)),
            _ => Ok(()),
        }
    }

    /// Whether a stream that breaks now can go on.
    pub fn can_resume(&self) -> bool {
        self.version.is_some()
    }

    /// Whether enough new bytes have come since this was last true, to renew the attempts.
    pub fn progressed(&mut self) -> bool {
        let stride = STRIDE.min((self.stop - self.start) / 100).max(1);
        let progressed = self.can_resume() && self.received() >= self.furthest + stride;
        if progressed {
            self.furthest = self.received();
        }
        progressed
    }

    /// How many bytes are held.
    pub fn received(&self) -> u64 {
        self.next - self.start
    }

    /// How many there will be, if the server has said.
    pub fn expected(&self) -> Option<u64> {
        (self.stop != UNKNOWN).then(|| self.stop - self.start)
    }

    fn hides_offsets(&self, version: &Version) -> bool {
        self.decodes && version.is_encoded()
    }

    fn setback(&self, problem: Problem) -> Setback {
        Setback { problem, may_pass: self.target != Target::Stream || self.can_resume() }
    }

    /// The reply is of no use, but what is held is still good.
    fn without_range(&mut self, problem: Problem) -> Setback {
        self.asks_whole = true;
        self.setback(problem)
    }

    /// Nothing may be joined to what is held.
    fn distrust(&mut self, problem: Problem) -> Setback {
        self.version = None;
        self.setback(problem)
    }
}
