//! `[schedules.NAME]`.

use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// An operation that a plugin asks to have called at certain times.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ScheduleSpec {
    /// The operation's name.
    pub operation: String,
    /// Its worker, if several have it.
    pub worker: Option<String>,
    /// The interval between two calls.
    #[serde(default, deserialize_with = "interval")]
    pub every: Option<Duration>,
    /// In place of that, the five fields of a cron line, in UTC.
    pub cron: Option<String>,
    /// The input of each call.
    #[serde(default)]
    pub input: serde_json::Value,
}

fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let interval =
        toml::Value::deserialize(deserializer)?.as_str().and_then(|text| humantime::parse_duration(text).ok());
    let interval = interval.filter(|it| (1..=366 * 86_400).contains(&it.as_secs()) && it.subsec_nanos() == 0);
    interval
        .map(Some)
        .ok_or_else(|| D::Error::custom("an interval is whole seconds from \"1s\" to \"366d\", like \"15m\""))
}
