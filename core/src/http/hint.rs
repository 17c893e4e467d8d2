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
    let mut headers = Headers::new(&mut header, wall_clock);
    ["retry-after-ms", "x-ms-retry-after-ms"]
        .iter()
        .find_map(|name| wait_in_millis(headers.get(name)?.as_ref()))
        .or_else(|| Some(duration(from_millis(headers.seconds()? * 1000.0))))
}

/// The wait in a header that holds milliseconds.
pub(crate) fn wait_in_millis(value: &[u8]) -> Option<Duration> {
    let millis = read(Some(value), |value| longest(value, &mut |text| text.number()))?;
    Some(duration(from_millis(millis)))
}

/// One copy of the parsers serves every way to look a header up.
type LookUp<'a, V> = &'a mut dyn FnMut(&'static str) -> Option<V>;

/// A response's headers.
pub(super) struct Headers<'a, V> {
    header: LookUp<'a, V>,
    wall_clock: f64,
}

impl<'a, V: AsRef<[u8]>> Headers<'a, V> {
    pub(super) fn new(header: LookUp<'a, V>, wall_clock: Duration) -> Self {
        Self { header, wall_clock: wall_clock.as_secs_f64() }
    }

    pub(super) fn get(&mut self, name: &'static str) -> Option<V> {
        (self.header)(name)
    }

    fn seconds(&mut self) -> Option<f64> {
        self.wait("retry-after", false).map(|(wait, _)| wait).or_else(|| {
            let quotas = self.quotas();
            [quotas.requests, quotas.tokens]
                .iter()
                .filter_map(|it| it.as_ref()?.wait())
                .reduce(f64::max)
        })
    }

    /// The wait in a header that holds seconds to wait or times to wait for, and whether it held a
    /// time. A reset may also be seconds since 1970, or have units.
    pub(super) fn wait(&mut self, name: &'static str, is_reset: bool) -> Option<(f64, bool)> {
        let (value, wall_clock) = (self.get(name), self.wall_clock);
        // The server's own clock cancels the skew between its dates and ours.
        let mut sent = || read(self.get("date"), |value| date(&mut Cursor(value), wall_clock));
        let mut known_now = None;
        let mut now = || *known_now.get_or_insert_with(|| sent().unwrap_or(wall_clock));
        let mut wait = |text: &mut Cursor<'_>| {
            let start = *text;
            let number = if is_reset { text.seconds() } else { text.number() };
            match number.filter(|_| { *text }.ends_item()) {
                Some(epoch @ EPOCH_MILLISECONDS..) if is_reset => Some(epoch / 1000.0 - now()),
                Some(epoch @ EPOCH_SECONDS..) if is_reset => Some(epoch - now()),
                Some(seconds) => Some(seconds),
                None => {
                    *text = start;
                    Some(date(text, wall_clock)? - now())
                }
            }
        };
        let wait = read(value, |value| longest(value, &mut wait)).filter(|&wait| wait >= 0.0)?;
        Some((wait, known_now.is_some()))
    }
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
pub(super) fn longest(
    value: &[u8],
    item: &mut dyn FnMut(&mut Cursor<'_>) -> Option<f64>,
) -> Option<f64> {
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
