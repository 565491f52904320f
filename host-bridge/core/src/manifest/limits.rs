//! Limits as a manifest, a host or a caller asks for them.

use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use witcell_runtime::{Limits, Result};

/// Some limits, or none, to put in place of others.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Asked {
    pub fuel: Option<u64>,
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    #[serde(deserialize_with = "size")]
    pub memory: Option<u64>,
}

/// A worker's `limits`. Its stack is the same for all its calls, so a policy has none.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WorkerLimits {
    fuel: Option<u64>,
    #[serde(deserialize_with = "duration")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "size")]
    memory: Option<u64>,
    #[serde(deserialize_with = "size")]
    stack: Option<u64>,
}

impl WorkerLimits {
    pub fn of_calls(&self) -> Asked {
        Asked { fuel: self.fuel, timeout: self.timeout, memory: self.memory }
    }

    pub fn stack(&self) -> Option<usize> {
        self.stack.map(|bytes| bytes.try_into().unwrap_or(usize::MAX))
    }
}

/// The limits that a worker asks for, for whoever installs it to see. Those that it leaves to the host are `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AskedLimits {
    /// The worker's id.
    pub worker_id: String,
    /// The fuel of a call.
    pub fuel: Option<u64>,
    /// The wall time of a call.
    pub timeout_ms: Option<u64>,
    /// Bytes of an instance's memory.
    pub memory: Option<u64>,
    /// Bytes of its stack.
    pub stack: Option<u64>,
    /// Instances at once.
    pub instances: Option<u32>,
}

impl super::Manifest {
    /// Those of each worker that asks for any. A policy's are in the [ask](crate::Ask) for it.
    pub fn asked_limits(&self) -> Vec<AskedLimits> {
        let all = self.workers.iter().map(|(id, worker)| {
            let WorkerLimits { fuel, timeout, memory, stack } = worker.limits;
            let timeout_ms = timeout.map(|timeout| timeout.as_millis().try_into().unwrap_or(u64::MAX));
            let instances = worker.instances.map(Into::into);
            AskedLimits { worker_id: id.clone(), fuel, timeout_ms, memory, stack, instances }
        });
        all.filter(|it| it.fuel.or(it.timeout_ms).or(it.memory).or(it.stack).is_some() || it.instances.is_some())
            .collect()
    }
}

impl Asked {
    /// `base`, with whatever is asked for in its place.
    #[inline]
    pub fn over(self, base: Limits) -> Limits {
        Limits::new(
            self.fuel.unwrap_or(base.fuel),
            self.timeout.unwrap_or(base.timeout),
            self.memory.unwrap_or(base.memory),
        )
    }

    /// Whether it asks for nothing new, and for nothing higher, than `other`.
    pub fn is_within(&self, other: &Self) -> bool {
        self.fuel <= other.fuel && self.timeout <= other.timeout && self.memory <= other.memory
    }

    /// Like [`Asked::over`], but never above `base`.
    #[inline]
    pub fn under(self, base: Limits) -> Limits {
        let asked = self.over(base);
        Limits::new(asked.fuel.min(base.fuel), asked.timeout.min(base.timeout), asked.memory.min(base.memory))
    }
}

impl From<Limits> for Asked {
    fn from(limits: Limits) -> Self {
        Self { fuel: Some(limits.fuel), timeout: Some(limits.timeout), memory: Some(limits.memory) }
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let duration = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
    duration.map(Some).ok_or_else(|| D::Error::custom("a time-out is a string with a unit, like \"5s\" or \"200ms\""))
}

pub(super) fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let bytes = match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(bytes) => bytes.try_into().ok(),
        toml::Value::String(text) => parse_size::parse_size(text).ok(),
        _ => None,
    };
    bytes.map(Some).ok_or_else(|| D::Error::custom("a size is a number of bytes, or a string like \"64MiB\""))
}

impl std::fmt::Display for Asked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [
            self.fuel.map(|fuel| format!("{fuel} fuel")),
            self.timeout.map(|timeout| format!("a time-out of {}", humantime::format_duration(timeout))),
            self.memory.map(|bytes| format!("{bytes} bytes of memory")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        f.write_str(&if parts.is_empty() { "its usual limits".into() } else { parts.join(", ") })
    }
}
