//! The clock. Times are stored as microseconds since 1970, and days are those of UTC.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use witcell_core::{Result, invalid_request};

pub(crate) const SECOND: i64 = 1_000_000;

pub(crate) fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

/// Reads a time in RFC 3339, the start of a day, or a time back from now.
pub(crate) fn parse(text: &str) -> Result<i64> {
    let day = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let back = || Some((now() - later(0, humantime::parse_duration(text).ok()?)).max(0));
    let time = text.parse().ok().or_else(day).map(Timestamp::as_microsecond).or_else(back);
    time.ok_or_else(|| {
        invalid_request(format!("\"{text:.64}\" is no time like 2026-03-01, 2026-03-01T12:00:00Z or 2d"))
    })
}

/// It stops at the last time that can be written.
pub(crate) fn later(time: i64, by: Duration) -> i64 {
    time.saturating_add(by.as_micros().try_into().unwrap_or(i64::MAX)).min(Timestamp::MAX.as_second() * SECOND)
}

pub(crate) fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_microsecond(time).unwrap_or_default()
}

/// RFC 3339, to the second.
pub(crate) fn text(time: i64) -> String {
    format!("{:.0}", timestamp(time))
}

pub(crate) fn day(time: i64) -> Date {
    Offset::UTC.to_datetime(timestamp(time)).date()
}
