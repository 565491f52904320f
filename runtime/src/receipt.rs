//! What a call cost.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::Reservation;
use crate::trace::{Recording, Sample, Traces};

/// What a call cost. Failed calls have one too.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Fuel that the call spent, host calls included.
    pub fuel: u64,
    /// Fuel spent on starting instances: for it, and for the calls that it made.
    pub start_fuel: u64,
    /// Microseconds from the call to its outcome.
    pub wall_us: u64,
    /// The part of `wall_us` spent waiting for an instance.
    pub queue_us: u64,
    /// Bytes in the instance's memories and tables, which never shrink.
    pub peak_memory: u64,
    /// How often each import was called.
    pub host_calls: HostCalls,
    /// Whether the call started an instance.
    pub cold: bool,
    /// Log records, stdout and stderr, in order.
    pub logs: Vec<LogEntry>,
    /// Whether the guest wrote more than `logs` holds.
    pub logs_cut: bool,
    #[serde(skip)]
    pub(crate) traces: Option<Box<Traces>>,
    /// Counts a large output against its tenant until the caller has it.
    #[serde(skip)]
    pub(crate) output_memory: Option<Arc<Reservation>>,
    /// Whether it ran on its caller's thread in one step, which no `Pacer` has counted.
    #[serde(skip)]
    pub(crate) is_unpaid: bool,
}

impl Receipt {
    /// The call's recording, if the host records and the call has reached an instance.
    pub fn recording(&self) -> Option<&Recording> {
        self.traces.as_ref()?.recording.as_ref()
    }

    /// Where the call's time went, if the host samples.
    pub fn samples(&self) -> &[Sample] {
        self.traces.as_ref().map_or(&[], |traces| &traces.samples)
    }
}

/// Counts of host calls by name. All of WASI counts as `wasi`.
#[derive(Clone, Debug, Default)]
pub struct HostCalls(Vec<(Arc<str>, u64)>);

impl HostCalls {
    /// How often `name` was called.
    pub fn get(&self, name: &str) -> u64 {
        self.iter().filter(|(called, _)| *called == name).map(|(_, count)| count).sum()
    }

    /// Names and counts, in the order of first use.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, count)| (&**name, *count))
    }

    #[inline]
    pub(crate) fn count(&mut self, name: &Arc<str>) {
        match self.0.iter_mut().find(|(called, _)| Arc::ptr_eq(called, name) || called == name) {
            Some((_, count)) => *count += 1,
            None => self.0.push((name.clone(), 1)),
        }
    }
}

impl Serialize for HostCalls {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// One log record, or one run of writes to stdout or stderr.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its severity or its stream.
    pub level: LogLevel,
    /// The guest's text.
    pub message: String,
}

/// The severity of a log record, or the stream that was written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum LogLevel {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
    Stdout,
    Stderr,
}
