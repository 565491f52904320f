//! When a schedule is due. Every node comes to the same times.

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::Offset;
use sha2::{Digest, Sha256};
use witcell_core::ScheduleSpec;

use crate::store::ScheduleKey;
use crate::time::{self, SECOND};

pub(super) enum Timing {
    /// In microseconds.
    Every(i64),
    Cron(Box<Cron>),
}

impl Timing {
    pub fn of(spec: &ScheduleSpec) -> Result<Self, String> {
        match (spec.every, &spec.cron) {
            (Some(interval), None) => Ok(Self::Every(time::later(0, interval))),
            (None, Some(line)) if line.len() > 256 => Err("has a `cron` of more than 256 bytes".into()),
            (None, Some(line)) => {
                let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
                let wrong = |cause| format!("has a `cron` that is not five fields like \"30 3 * * MON\": {cause}");
                parser.parse(line).map(|cron| Self::Cron(cron.into())).map_err(wrong)
            }
            _ => Err("needs `every` or `cron`, and not both".into()),
        }
    }

    /// The first time after `time`, if there is one. Intervals are shifted by `key`, so that they do not all fall together.
    pub fn after(&self, time: i64, key: &ScheduleKey) -> Option<i64> {
        match self {
            Self::Every(interval) => {
                let hash = Sha256::digest(key.join("\n"));
                let shift = i64::from(u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]])) * SECOND % interval;
                Some(time + interval - (time - shift).rem_euclid(*interval))
            }
            Self::Cron(cron) => {
                let next =
                    cron.find_next_occurrence(&Offset::UTC.to_datetime(time::timestamp(time - time % SECOND)), false);
                Some(Offset::UTC.to_timestamp(next.ok()?).ok()?.as_microsecond())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(spec: serde_json::Value, name: &str) -> Vec<String> {
        let timing = Timing::of(&serde_json::from_value(spec).unwrap()).unwrap();
        let key = ["acme", "feed", name].map(String::from);
        let start = "2026-02-27T03:30:00.5Z".parse::<jiff::Timestamp>().unwrap().as_microsecond();
        std::iter::successors(Some(start), |time| timing.after(*time, &key)).skip(1).take(2).map(time::text).collect()
    }

    #[test]
    fn a_cron_line_is_read_in_utc() {
        let cron = |line| times(serde_json::json!({ "operation": "a", "cron": line }), "a");
        assert_eq!(cron("30 3 * * *"), ["2026-02-28T03:30:00Z", "2026-03-01T03:30:00Z"]);
        assert_eq!(cron("0 9 * * 1"), ["2026-03-02T09:00:00Z", "2026-03-09T09:00:00Z"]);
        assert_eq!(cron("0 0 29 2 *"), ["2028-02-29T00:00:00Z", "2032-02-29T00:00:00Z"]);
        assert_eq!(cron("0 0 30 2 *"), [""; 0]);
    }

    #[test]
    fn an_interval_keeps_its_distance_and_has_a_phase_of_its_own() {
        let hourly = |name| times(serde_json::json!({ "operation": "a", "every": "1h" }), name);
        let [first, second] = [0, 1].map(|at| hourly("a")[at].parse::<jiff::Timestamp>().unwrap().as_second());
        assert_eq!(second - first, 3600);
        assert_ne!(hourly("a"), hourly("b"));
    }
}
