//! `Range` and `Content-Range`: RFC 9110, section 14.

use core::fmt;
use core::ops::Range;

use crate::http::text::Cursor;

/// An end or a total that nobody has stated.
pub(super) const UNKNOWN: u64 = u64::MAX;

/// JavaScript's numbers hold every offset with this many digits.
const MOST_DIGITS: usize = 15;

/// The headers of a request that resumes. It displays as the value of `Range`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ask<'a> {
    /// The offset of the first byte.
    pub first: u64,
    /// That of the last, unless it is the file's last.
    pub last: Option<u64>,
    /// The value of `If-Range`, in ASCII.
    pub validator: &'a [u8],
}

impl fmt::Display for Ask<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bytes={}-", self.first)?;
        self.last.map_or(Ok(()), |last| write!(f, "{last}"))
    }
}

/// The one range that the caller asked for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wanted {
    Between(u64, u64),
    Last(u64),
}

impl Wanted {
    pub(super) const ALL: Self = Self::Between(0, UNKNOWN);

    pub(super) fn read(range: &[u8]) -> Option<Self> {
        let mut text = after_unit(range)?;
        let first = offset(&mut text);
        let last = text.eat(b'-').then(|| offset(&mut text))?;
        match (first, last) {
            _ if !text.0.is_empty() => None,
            (Some(first), last) => Some(Self::Between(first, last.map_or(UNKNOWN, |it| it + 1))),
            (None, length) => length.map(Self::Last),
        }
    }

    /// Its offsets, if `part` reaches back to its start and shows where it ends.
    pub(super) fn within(self, part: &Part) -> Option<Range<u64>> {
        let span = match self {
            Self::Between(start, end) => start..end.min(part.total),
            Self::Last(_) if part.total == UNKNOWN => return None,
            Self::Last(length) => part.total.saturating_sub(length)..part.total,
        };
        let exists = span.start < span.end || span.start == 0;
        let shows_the_end = span.end != UNKNOWN || !part.is_range;
        (exists && shows_the_end && part.at <= span.start).then_some(span)
    }
}

/// The bytes `at..end` of `total`, which a reply holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub(super) at: u64,
    pub(super) end: u64,
    pub(super) total: u64,
    pub(super) is_range: bool,
    pub(super) has_length: bool,
}

impl Part {
    /// A whole body, of which nothing more is known.
    pub(super) const OPAQUE: Self =
        Self { at: 0, end: UNKNOWN, total: UNKNOWN, is_range: false, has_length: false };

    pub(super) fn whole<V: AsRef<[u8]>>(
        header: &mut impl FnMut(&'static str) -> Option<V>,
    ) -> Self {
        // RFC 9112, section 6.3: chunks override a length.
        let length = header("content-length").filter(|_| header("transfer-encoding").is_none());
        let total = length.and_then(|it| offset(&mut Cursor(it.as_ref()))).unwrap_or(UNKNOWN);
        Self { end: total, total, has_length: total != UNKNOWN, ..Self::OPAQUE }
    }

    /// `None` for a 206 that is multipart, or that contradicts itself.
    pub(super) fn partial<V: AsRef<[u8]>>(
        header: &mut impl FnMut(&'static str) -> Option<V>,
    ) -> Option<Self> {
        const MULTIPART: &[u8] = b"multipart/byteranges";
        let is_multipart = header("content-type").is_some_and(|kind| {
            let start = kind.as_ref().trim_ascii().get(..MULTIPART.len());
            start.is_some_and(|start| start.eq_ignore_ascii_case(MULTIPART))
        });
        let range = header("content-range").filter(|_| !is_multipart)?;
        let mut text = after_unit(range.as_ref())?;
        let at = offset(&mut text)?;
        let end = text.eat(b'-').then(|| offset(&mut text))?? + 1;
        text.eat(b'/').then(|| text.skip_spaces())?;
        let total = if text.eat(b'*') { UNKNOWN } else { offset(&mut text)? };

        let Self { total: length, has_length, .. } = Self::whole(header);
        let is_valid = text.0.trim_ascii().is_empty() && at < end && end <= total;
        let part = Self { at, end, total, is_range: true, has_length };
        (is_valid && (!has_length || length == end - at)).then_some(part)
    }
}

fn after_unit(value: &[u8]) -> Option<Cursor<'_>> {
    let mut text = Cursor(value.trim_ascii());
    let is_bytes = text.word().eq_ignore_ascii_case(b"bytes");
    // Servers also write `Content-Range` with the `=` of `Range`.
    text.take(|byte| matches!(byte, b' ' | b'='));
    is_bytes.then_some(text)
}

/// Leaves `text` at the digits if there are too many.
fn offset(text: &mut Cursor<'_>) -> Option<u64> {
    let mut rest = Cursor(text.0.trim_ascii());
    let digits = rest.take(u8::is_ascii_digit);
    (1..=MOST_DIGITS).contains(&digits.len()).then(|| {
        text.0 = rest.0.trim_ascii();
        digits.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'))
    })
}
