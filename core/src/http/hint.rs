//! How long a server asks its client to wait.

use core::time::Duration;

use super::date::date;
use super::text::Cursor;
use crate::time::{duration, from_millis};

/// Only this many bytes of a header are read, in time linear in their number.
pub const HEADER_LIMIT: usize = 1024;

/// No server asks for 31 years: a reset from here on is a date, in seconds since 1970.
const EPOCH_SECONDS: f64 = 1e9;
const EPOCH_MILLISECONDS: f64 = 1e12;

/// The wait that a response asks for. Junk, negative and past values are passed over. Of a doubled
/// header, the longest wait counts.
///
/// `header` looks a lower-case name up, and joins repeated headers with commas. `wall_clock` is
/// the time since 1970, which serves when the response has no `Date`.
///
/// ```
/// let header = |name| (name == "retry-after").then_some("1.5");
/// let wait = relance::http::hint(header, Default::default());
/// assert_eq!(wait, Some(core::time::Duration::from_millis(1500)));
/// ```
pub fn hint<V: AsRef<[u8]>>(
    mut header: impl FnMut(&'static str) -> Option<V>,
    wall_clock: Duration,
) -> Option<Duration> {
    let millis = ["retry-after-ms", "x-ms-retry-after-ms"]
        .iter()
        .find_map(|name| read(header(name), |value| longest(value, &mut |text| text.number())))
        .or_else(|| Some(seconds(&mut header, wall_clock.as_secs_f64())? * 1000.0))?;
    Some(duration(from_millis(millis)))
}

fn seconds<V: AsRef<[u8]>>(
    header: &mut impl FnMut(&'static str) -> Option<V>,
    wall_clock: f64,
) -> Option<f64> {
    waits(header, "retry-after", false, wall_clock)
        .or_else(|| read(header("ratelimit"), rate_limit))
        .or_else(|| {
            let mut zero = |text: &mut Cursor<'_>| text.number().filter(|&left| left == 0.0);
            read(header("x-ratelimit-remaining"), |value| longest(value, &mut zero))?;
            waits(header, "x-ratelimit-reset", true, wall_clock)
        })
}

pub(super) fn read<T>(
    value: Option<impl AsRef<[u8]>>,
    parse: impl FnOnce(&[u8]) -> Option<T>,
) -> Option<T> {
    let value = value?;
    let bytes = value.as_ref().trim_ascii();
    parse(bytes.get(..HEADER_LIMIT).unwrap_or(bytes))
}

/// The largest item of a comma-separated list that `item` reads whole.
fn longest(value: &[u8], item: &mut dyn FnMut(&mut Cursor<'_>) -> Option<f64>) -> Option<f64> {
    let mut text = Cursor(value);
    let mut longest = None;
    while !text.0.is_empty() {
        text.take(|&byte| byte == b',' || byte.is_ascii_whitespace());
        // A date holds a comma itself, so the list cannot be split beforehand.
        let mut rest = text;
        if let Some(found) = item(&mut rest).filter(|_| rest.ends_item()) {
            longest = Some(found.max(longest.unwrap_or(found)));
            text = rest;
        } else {
            text.take(|&byte| byte != b',');
        }
    }
    longest
}

/// The wait in a header that holds seconds to wait, or dates to wait for.
fn waits<V: AsRef<[u8]>>(
    header: &mut impl FnMut(&'static str) -> Option<V>,
    name: &'static str,
    may_be_epoch: bool,
    wall_clock: f64,
) -> Option<f64> {
    let value = header(name);
    // The server's own clock cancels the skew between its dates and ours.
    let mut sent = || read(header("date"), |value| date(&mut Cursor(value), wall_clock));
    let mut known_now = None;
    let mut now = || *known_now.get_or_insert_with(|| sent().unwrap_or(wall_clock));
    let mut wait = |text: &mut Cursor<'_>| {
        let start = *text;
        match text.number().filter(|_| { *text }.ends_item()) {
            Some(epoch @ EPOCH_MILLISECONDS..) if may_be_epoch => Some(epoch / 1000.0 - now()),
            Some(epoch @ EPOCH_SECONDS..) if may_be_epoch => Some(epoch - now()),
            Some(seconds) => Some(seconds),
            None => {
                *text = start;
                Some(date(text, wall_clock)? - now())
            }
        }
    };
    read(value, |value| longest(value, &mut wait)).filter(|&wait| wait >= 0.0)
}

/// `"name";r=0;t=30` for each quota, or the older `limit=9, remaining=0, reset=30`.
fn rate_limit(value: &[u8]) -> Option<f64> {
    let quotas = value.split(|&byte| byte == b',');
    let resets = quotas.filter_map(|quota| exhausted(quota, b';', b"r", b"t"));
    resets.reduce(f64::max).or_else(|| exhausted(value, b',', b"remaining", b"reset"))
}

fn exhausted(fields: &[u8], separator: u8, remaining: &[u8], reset: &[u8]) -> Option<f64> {
    let number = |name: &[u8]| {
        fields.split(|&byte| byte == separator).find_map(|field| {
            let mut text = Cursor(field.trim_ascii());
            let named = text.word().eq_ignore_ascii_case(name);
            text.skip_spaces();
            (named && text.eat(b'=')).then(|| longest(text.0, &mut |text| text.number()))?
        })
    };
    number(reset).filter(|_| number(remaining) == Some(0.0))
}
