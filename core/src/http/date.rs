//! Dates in headers: the three forms of RFC 9110 section 5.6.7, the liberties that servers take
//! with them, and RFC 3339. `httpdate` needs `std`, and a calendar crate would outweigh the core.

use super::text::Cursor;

const MONTHS: [&[u8; 3]; 12] = [
    b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec",
];
const SECONDS_PER_DAY: f64 = 86_400.0;
const SECONDS_PER_YEAR: f64 = 365.2425 * SECONDS_PER_DAY;

/// Reads one date, as seconds since 1970. `now`, in the same unit, places a two-digit year.
pub(super) fn date(text: &mut Cursor<'_>, now: f64) -> Option<f64> {
    // The weekday adds nothing, and servers get it wrong.
    let mut month = month_named(text.word());
    if month.is_none() {
        skip_separators(text);
        month = month_named(text.word());
    }
    let first = field(text)?;

    let (year, month, day, time) = if let Some(month) = month {
        // asctime: Sun Nov  6 08:49:37 1994
        let time = time_of_day(text)?;
        (field(text)?, month, first, time)
    } else if first > 31 {
        // RFC 3339: 1994-11-06T08:49:37Z
        let (month, day) = (field(text)?, field(text)?);
        text.word();
        (first, month, day, time_of_day(text)?)
    } else {
        // Sun, 06 Nov 1994 08:49:37 GMT, or Sunday, 06-Nov-94 08:49:37 GMT
        skip_separators(text);
        let month = month_named(text.word())?;
        (field(text)?, month, first, time_of_day(text)?)
    };
    let days = days_since_1970(full_year(year, now), month, day)?;
    Some(f64::from(days) * SECONDS_PER_DAY + time - zone_offset(text)?)
}

fn skip_separators(text: &mut Cursor<'_>) {
    text.take(|byte| matches!(byte, b' ' | b'\t' | b',' | b'-'));
}

fn field(text: &mut Cursor<'_>) -> Option<i32> {
    skip_separators(text);
    text.number().filter(|&number| number < 10_000.0).map(|number| number as i32)
}

fn month_named(word: &[u8]) -> Option<i32> {
    let start = word.get(..3)?;
    (1..).zip(MONTHS).find(|(_, name)| start.eq_ignore_ascii_case(*name)).map(|(month, _)| month)
}

fn time_of_day(text: &mut Cursor<'_>) -> Option<f64> {
    let hour = field(text)?;
    let minute = text.eat(b':').then(|| field(text))??;
    let second = if text.eat(b':') { text.number()? } else { 0.0 };
    // Second 60 is a leap second.
    (hour < 24 && minute < 60 && second < 61.0)
        .then(|| f64::from(hour * 3600 + minute * 60) + second)
}

/// No zone means UTC. A zone's name other than UTC's is ambiguous, so the date is junk.
fn zone_offset(text: &mut Cursor<'_>) -> Option<f64> {
    text.skip_spaces();
    let name = text.word();
    ["", "z", "ut", "utc", "gmt"].iter().find(|utc| name.eq_ignore_ascii_case(utc.as_bytes()))?;
    let sign = if text.eat(b'+') {
        1
    } else if text.eat(b'-') {
        -1
    } else {
        return Some(0.0);
    };
    let digits = field(text)?;
    let (hours, minutes) = match digits {
        _ if text.eat(b':') => (digits, field(text)?),
        ..=14 => (digits, 0),
        _ => (digits / 100, digits % 100),
    };
    (hours < 24 && minutes < 60).then(|| f64::from(sign * (hours * 3600 + minutes * 60)))
}

/// RFC 9110: a two-digit year that would be over 50 years ahead is in the past.
fn full_year(year: i32, now: f64) -> i32 {
    if year >= 100 {
        return year;
    }
    let latest = 1970 + (now / SECONDS_PER_YEAR).min(8000.0) as i32 + 50;
    latest - (latest - year) % 100
}

fn days_since_1970(year: i32, month: i32, day: i32) -> Option<i32> {
    // Counting years from March puts the leap day last.
    let first_of = |month: i32| {
        let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
        year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719_468
    };
    let days = first_of(month) + day - 1;
    ((1..=12).contains(&month) && day >= 1 && days < first_of(month + 1)).then_some(days)
}
