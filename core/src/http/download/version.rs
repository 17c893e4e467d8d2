//! What a reply says about which file it is from: RFC 9110, section 8.8.

use crate::http::date::date;
use crate::http::text::Cursor;

/// A longer entity tag counts as none.
pub const VALIDATOR_LIMIT: usize = 200;

/// A file can change twice in a second, and the clock that dated it may not be the server's. So
/// its date is strong only if it is this much older than the reply (section 8.8.2.2).
const SETTLED_SECONDS: f64 = 60.0;

#[derive(Clone, Debug)]
pub(super) struct Version {
    /// The entity tag, or else the date, padded with spaces.
    validator: [u8; VALIDATOR_LIMIT],
    is_strong: bool,
    /// Fingerprints of `Last-Modified` and `Content-Encoding`, or 0 for none.
    modified: u32,
    encoding: u32,
}

impl Version {
    pub(super) fn read<V: AsRef<[u8]>>(header: &mut impl FnMut(&'static str) -> Option<V>) -> Self {
        let (tag, modified) = (header("etag"), header("last-modified"));
        let (now, encoding) = (header("date"), header("content-encoding"));
        Self::of(value(&tag), value(&modified), value(&now), value(&encoding))
    }

    fn of(tag: &[u8], modified: &[u8], now: &[u8], encoding: &[u8]) -> Self {
        // Section 13.1.5: a date may stand in only where there is no tag, not even a weak one.
        let (text, is_strong) = match tag {
            [] => (modified, age(modified, now).is_some_and(|age| age >= SETTLED_SECONDS)),
            [b'W' | b'w', b'/', ..] | b"\"\"" => (tag, false),
            _ => (tag, true),
        };
        // JavaScript hands over `?` for what is not ASCII, so two such tags could look alike.
        let is_plain = text.iter().all(|byte| matches!(byte, b' '..=b'~') && *byte != b'?');
        let mut validator = [b' '; VALIDATOR_LIMIT];
        validator.iter_mut().zip(text).for_each(|(kept, byte)| *kept = *byte);
        Self {
            validator,
            is_strong: is_strong && is_plain && text.len() <= VALIDATOR_LIMIT,
            modified: fingerprint(modified),
            encoding: if encoding.eq_ignore_ascii_case(b"identity") {
                0
            } else {
                fingerprint(encoding)
            },
        }
    }

    pub(super) fn is_strong(&self) -> bool {
        self.is_strong
    }

    pub(super) fn is_encoded(&self) -> bool {
        self.encoding != 0
    }

    pub(super) fn validator(&self) -> &[u8] {
        self.validator.trim_ascii()
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        // Section 15.3.7: a 206 need not repeat the date.
        let dates_agree = self.modified == other.modified || self.modified.min(other.modified) == 0;
        self.validator == other.validator && self.encoding == other.encoding && dates_agree
    }
}

fn value<V: AsRef<[u8]>>(header: &Option<V>) -> &[u8] {
    header.as_ref().map_or(&[], |value| value.as_ref().trim_ascii())
}

fn age(modified: &[u8], now: &[u8]) -> Option<f64> {
    // Only the difference matters, so any recent year can place a year of two digits.
    const ABOUT_2025: f64 = 1.75e9;
    let now = date(&mut Cursor(now), ABOUT_2025)?;
    Some(now - date(&mut Cursor(modified), now)?)
}

fn fingerprint(text: &[u8]) -> u32 {
    const FNV_PRIME: u32 = 0x0100_0193;
    text.iter().fold(0, |sum, byte| (sum ^ u32::from(byte | 0x20)).wrapping_mul(FNV_PRIME))
}
