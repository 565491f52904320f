//! The clock. Times are stored as microseconds since 1970, and days are those of UTC.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

pub(crate) const SECOND: i64 = 1_000_000;

pub(crate) fn now() -> i64 {
    of(SystemTime::now())
}

pub(crate) fn of(time: SystemTime) -> i64 {
    later(0, time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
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
