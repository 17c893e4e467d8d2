//! Header values that are known only when the response is sent, such as `{date+2}`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub fn expand(value: &str, now: SystemTime, dead_url: &str) -> Result<String> {
    let Some(inner) = value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
        return Ok(value.into());
    };
    let (form, offset) = inner.split_at(inner.find(['+', '-']).unwrap_or(inner.len()));
    let offset = if offset.is_empty() { 0 } else { offset.parse()? };
    let epoch = now.duration_since(UNIX_EPOCH)?.as_secs().saturating_add_signed(offset);

    // The two obsolete forms of RFC 9110, section 5.6.7, rearrange `Sun, 06 Nov 1994 08:49:37 GMT`.
    let date = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(epoch));
    let (weekday, day, month) = (&date[..3], &date[5..7], &date[8..11]);
    let (year, time) = (&date[12..16], &date[17..25]);
    Ok(match form {
        "dead" => dead_url.into(),
        "epoch" => epoch.to_string(),
        "date" => date,
        "asctime" => format!("{weekday} {month} {:>2} {time} {year}", day.trim_start_matches('0')),
        "rfc850" => {
            let name = WEEKDAYS.iter().find(|name| name.starts_with(weekday)).unwrap_or(&weekday);
            format!("{name}, {day}-{month}-{} {time} GMT", &year[2..])
        }
        _ => bail!("unknown placeholder {value}"),
    })
}

#[test]
fn dates_are_spelt_as_in_the_rfc() {
    let now = UNIX_EPOCH + Duration::from_secs(784_111_775);
    let spelt = |value| expand(value, now, "").unwrap();
    assert_eq!(spelt("{date+2}"), "Sun, 06 Nov 1994 08:49:37 GMT");
    assert_eq!(spelt("{rfc850+2}"), "Sunday, 06-Nov-94 08:49:37 GMT");
    assert_eq!(spelt("{asctime+2}"), "Sun Nov  6 08:49:37 1994");
    assert_eq!(spelt("{epoch-5}"), "784111770");
}
