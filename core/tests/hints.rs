//! Reading how long a server asks to wait.

use std::time::{Duration, UNIX_EPOCH};

use rand::rngs::Xoshiro128PlusPlus;
use rand::{RngExt, SeedableRng};
use relance::http::{HEADER_LIMIT, hint};

/// Fri, 15 Jan 2027 08:00:00 GMT
const NOW: u64 = 1_800_000_000;

fn seconds_at(headers: &[(&str, &str)], now: u64) -> Option<f64> {
    let header = |name| headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
    hint(header, Duration::from_secs(now)).map(|wait| wait.as_secs_f64())
}

fn seconds(headers: &[(&str, &str)]) -> Option<f64> {
    seconds_at(headers, NOW)
}

fn retry_after(value: &str) -> Option<f64> {
    seconds(&[("retry-after", value)])
}

#[test]
fn seconds_may_be_fractional_padded_or_doubled() {
    for (value, expected) in [
        ("0", 0.0),
        ("120", 120.0),
        ("1.5", 1.5),
        (" 007\t", 7.0),
        (".25", 0.25),
        ("3.", 3.0),
        ("1, 5", 5.0),
        ("5 ,1", 5.0),
        ("soon, 2", 2.0),
        ("1800000060", 1_800_000_060.0),
        ("1800000060000", 4e9),
    ] {
        assert_eq!(retry_after(value), Some(expected), "{value}");
    }
}

#[test]
fn a_huge_number_stays_huge() {
    for digits in [20, 400, 100 * HEADER_LIMIT] {
        assert!(retry_after(&"9".repeat(digits)).unwrap() > 1e9);
    }
}

#[test]
fn nothing_past_the_length_limit_is_read() {
    let padded = |commas| retry_after(&format!("{}7", ",".repeat(commas)));
    assert_eq!((padded(HEADER_LIMIT - 1), padded(HEADER_LIMIT)), (Some(7.0), None));
}

#[test]
fn junk_negative_and_past_values_are_no_hint() {
    for value in [
        "",
        ",",
        ".",
        "soon",
        "-5",
        "NaN",
        "inf",
        "1e3",
        "5 minutes",
        "0x10",
        "١٢",
        "Fri, 15 Jan 2027 07:59:59 GMT",
        "Fri, 15 Jan 2027 24:00:00 GMT",
        "Fri, 15 Jan 2027 09:60:00 GMT",
        "Fri, 15 Jan 2027 09:00:61 GMT",
        "Fri, 15 Jan 2027 09:00:00 IST",
        "Fri, 15 Jan 2027 09:00:00 -2400",
        "Fri, 15 Jan 2027 09:00:00 -0060",
        "Fri, 15 Jan 10000 09:00:00 GMT",
        "Mon, 29 Feb 2027 09:00:00 GMT",
        "Mon, 00 Feb 2027 09:00:00 GMT",
        "Mon, 32 Dec 2027 09:00:00 GMT",
        "2027-13-01T00:00:00Z",
    ] {
        assert_eq!(retry_after(value), None, "{value}");
    }
}

#[test]
fn a_date_is_read_however_it_is_spelt() {
    for value in [
        "Fri, 15 Jan 2027 08:02:00 GMT",
        "Friday, 15-Jan-27 08:02:00 GMT",
        "Fri Jan 15 08:02:00 2027",
        "fri, 15 JAN 2027 08:02:00 gmt",
        "Mon,15  January 2027 8:02 UTC",
        "15 Jan 2027 08:02:00",
        "Fri, 15-Jan-2027 08:02:00 +0000",
        "Fri, 15 Jan 2027 03:02:00 -0500",
        "Fri, 15 Jan 2027 10:02:00 GMT+2",
        "2027-01-15T08:02:00Z",
        "2027-01-15T08:02Z",
        "2027-01-15 13:32:00.000+05:30",
        "Fri, 15 Jan 2027 08:01:60 GMT",
        "Fri, 15 Jan 2027 08:01:00 GMT, Fri, 15 Jan 2027 08:02:00 GMT",
        "Fri Jan 15 08:02:00 2027, 5",
    ] {
        assert_eq!(retry_after(value), Some(120.0), "{value}");
    }
}

#[test]
fn a_two_digit_year_is_at_most_fifty_years_ahead() {
    assert!(retry_after("Friday, 15-Jan-77 08:00:00 GMT").unwrap() > 1.5e9);
    assert_eq!(retry_after("Sunday, 15-Jan-78 08:00:00 GMT"), None);
}

#[test]
fn a_date_is_measured_against_the_servers_clock() {
    let with_date =
        |date| seconds(&[("retry-after", "Sun, 06 Nov 1994 08:49:47 GMT"), ("date", date)]);
    assert_eq!(with_date("Sun, 06 Nov 1994 08:49:37 GMT"), Some(10.0));
    assert_eq!(with_date("junk"), None);
}

#[test]
fn the_first_header_that_can_be_read_wins() {
    let mut headers = [
        ("retry-after-ms", "1000"),
        ("x-ms-retry-after-ms", "2000"),
        ("retry-after", "3"),
        ("ratelimit", "\"day\";r=0;t=4"),
        ("x-ratelimit-reset", "5"),
        ("x-ratelimit-remaining", "0"),
    ];
    for (index, expected) in [1.0, 2.0, 3.0, 4.0, 5.0].into_iter().enumerate() {
        assert_eq!(seconds(&headers), Some(expected));
        headers[index].1 = "-1";
    }
    assert_eq!(seconds(&headers), None);
}

#[test]
fn ratelimit_counts_only_exhausted_quotas() {
    for (value, expected) in [
        (r#""minute";r=0;t=30"#, Some(30.0)),
        (r#""minute"; T = 30; R=0; pk=:cHs=:"#, Some(30.0)),
        (r#""second";r=0;t=1, "day";r=5;t=900, "minute";r=0;t=30"#, Some(30.0)),
        ("limit=100, remaining=0, reset=12", Some(12.0)),
        (r#""minute";r=1;t=30"#, None),
        (r#""minute";r=0"#, None),
        ("limit=100, remaining=10, reset=12", None),
    ] {
        assert_eq!(seconds(&[("ratelimit", value)]), expected, "{value}");
    }
}

#[test]
fn a_reset_is_a_delta_an_epoch_or_a_date_and_counts_only_with_none_remaining() {
    let reset = |value, remaining| {
        seconds(&[("x-ratelimit-reset", value), ("x-ratelimit-remaining", remaining)])
    };
    for value in ["60", "1800000060", "1800000060000", "2027-01-15T08:01Z"] {
        assert_eq!((reset(value, "0.0"), reset(value, "3")), (Some(60.0), None), "{value}");
    }
    assert_eq!(reset("1799999999", "0"), None);
    assert_eq!(seconds(&[("x-ratelimit-reset", "60")]), None);
}

#[test]
fn a_reset_with_nothing_remaining_is_a_hint_in_every_vendors_spelling() {
    for (remaining, reset, value, expected) in [
        ("ratelimit-remaining", "ratelimit-reset", "30", 30.0),
        ("ratelimit-remaining", "ratelimit-reset", "1800000030", 30.0),
        ("x-ratelimit-remaining", "x-ratelimit-reset", "1800000030", 30.0),
        ("x-ratelimit-remaining", "x-ratelimit-reset-after", "1.25", 1.25),
        ("x-rate-limit-remaining", "x-rate-limit-reset", "1800000030", 30.0),
        ("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests", "6m0s", 360.0),
        ("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests", " 1H2m3.5S", 3723.5),
        ("x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens", "20ms", 0.02),
        (
            "anthropic-ratelimit-requests-remaining",
            "anthropic-ratelimit-requests-reset",
            "2027-01-15T08:00:30Z",
            30.0,
        ),
        (
            "anthropic-ratelimit-output-tokens-remaining",
            "anthropic-ratelimit-output-tokens-reset",
            "2027-01-15T08:00:30Z",
            30.0,
        ),
    ] {
        let hint = |left| seconds(&[(remaining, left), (reset, value)]);
        assert_eq!((hint("0"), hint("1")), (Some(expected), None), "{reset}: {value}");
    }
}

#[test]
fn a_reset_that_means_until_full_asks_for_the_time_of_one_turn() {
    let headers = [
        ("x-ratelimit-limit-requests", "60"),
        ("x-ratelimit-remaining-requests", "0"),
        ("x-ratelimit-reset-requests", "6m0s"),
        ("x-ratelimit-remaining-tokens", "5"),
        ("x-ratelimit-reset-tokens", "1h"),
    ];
    assert_eq!(seconds(&headers), Some(6.0));
}

#[test]
fn discords_delay_is_preferred_to_its_time() {
    let mut headers = [
        ("x-ratelimit-remaining", "0"),
        ("x-ratelimit-reset", "1800000002.5"),
        ("x-ratelimit-reset-after", "1.5"),
    ];
    assert_eq!(seconds(&headers), Some(1.5));
    headers[2].1 = "5 parsecs";
    assert_eq!(seconds(&headers), Some(2.5));
}

#[test]
fn all_three_date_forms_agree_with_httpdate() {
    let mut random = Xoshiro128PlusPlus::seed_from_u64(1);
    for _ in 0..20_000 {
        let instant = random.random_range(1000..16_000_000_000);
        let fixdate = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(instant));
        let [weekday, day, month, year, time, _] = fixdate.split(' ').collect::<Vec<_>>()[..]
        else {
            panic!("{fixdate}");
        };
        let weekday = &weekday[..3];
        let asctime = format!("{weekday} {month} {:>2} {time} {year}", day.trim_start_matches('0'));
        assert_eq!(httpdate::parse_http_date(&asctime).ok(), fixdate.parse().ok().map(date_time));
        let rfc850 = format!("{weekday}day, {day}-{month}-{} {time} GMT", &year[2..]);
        for value in [&fixdate, &asctime, &rfc850] {
            let wait = seconds_at(&[("retry-after", value)], instant - 1000);
            assert_eq!(wait, Some(1000.0), "{value}");
        }
    }
}

fn date_time(date: httpdate::HttpDate) -> std::time::SystemTime {
    date.into()
}

#[test]
fn damaged_dates_never_panic_and_agree_with_httpdate_where_it_reads_them() {
    let mut random = Xoshiro128PlusPlus::seed_from_u64(2);
    let mut compared = 0;
    for _ in 0..50_000 {
        let mut value = *b"Fri, 15 Jan 2027 09:21:43 GMT";
        for _ in 0..random.random_range(1..4) {
            let alphabet = b"0123456789 ,.:-+;=\"\0\xffJMT";
            value[random.random_range(0..value.len())] =
                alphabet[random.random_range(0..alphabet.len())];
        }
        let ours = hint(|name| (name == "retry-after").then_some(value), Duration::from_secs(NOW));
        let theirs = String::from_utf8_lossy(&value).parse().map(date_time);
        if let Ok(date) = theirs {
            let wait = date.duration_since(UNIX_EPOCH + Duration::from_secs(NOW)).ok();
            let longest = Duration::from_secs(4_000_000_000);
            let whole = |wait: Duration| wait.min(longest).as_secs_f64().round();
            assert_eq!(ours.map(whole), wait.map(whole), "{}", value.escape_ascii());
            compared += 1;
        }
    }
    assert!(compared > 1000, "{compared}");
}
