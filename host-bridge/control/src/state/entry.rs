//! Which calls are logged, and what is kept of each.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use witcell_core::ids::{random_bytes, random_id};
use witcell_core::{Ended, Error, PluginState};

use super::control::Control;
use crate::store::CallRow;
use crate::time;

/// Bytes of an error's message, and of its details. A guest chooses both.
const MAX_TEXT: usize = 32 << 10;

/// A part of a plan: what is logged of a tenant's calls.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CallLog {
    /// How long a call stays.
    pub keep: Duration,
    /// The bytes of each plugin's failed calls, and as many of its others. Past that the oldest go.
    pub size: u64,
    /// The part of the successful calls that is logged, from 0 to 1.
    pub share: f64,
}

impl Default for CallLog {
    fn default() -> Self {
        Self { keep: Duration::from_secs(7 * 86_400), size: 8 << 20, share: 0.0 }
    }
}

/// A call in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoggedCall {
    /// When it ended, in RFC 3339.
    pub time: String,
    /// The tenant's id.
    pub tenant: String,
    /// As its caller has named it, or else a random one.
    pub request_id: String,
    /// The plugin's id.
    pub plugin_id: String,
    /// The version that ran it.
    pub version: String,
    /// That of the package, if the plugin was installed.
    pub digest: Option<String>,
    /// The worker's id.
    pub worker_id: String,
    /// As its caller has named it.
    pub operation: String,
    /// Why it failed, as an [`Error`] serializes. A crash has its backtrace in the details.
    pub error: Option<Value>,
    /// Its [receipt](witcell_core::Receipt), with its logs.
    pub receipt: Value,
    /// Whether it can be replayed.
    pub has_recording: bool,
}

/// Picks an even share of the calls.
pub(crate) struct Sampler {
    /// The share of 2^64.
    threshold: AtomicU64,
    position: AtomicU64,
}

impl Default for Sampler {
    fn default() -> Self {
        Self { threshold: 0.into(), position: u64::from_le_bytes(random_bytes()).into() }
    }
}

impl Sampler {
    pub fn set_share(&self, share: f64) {
        self.threshold.store((share * u64::MAX as f64) as u64, Relaxed);
    }

    #[inline]
    pub fn picks(&self) -> bool {
        // Steps of the golden ratio spread evenly, and follow no short period in the calls.
        let threshold = self.threshold.load(Relaxed);
        threshold > 0 && self.position.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed) <= threshold
    }
}

fn describe(error: &Error) -> Value {
    let message = &error.message()[..error.message().floor_char_boundary(MAX_TEXT)];
    let mut described = json!({ "code": error.code(), "message": message, "retryable": error.is_retryable() });
    if let Some(details) = error.details().map(|details| details.as_str()) {
        // Read as deep inside other values as they will stand, so that the entry can be read too.
        let nested = (details.len() <= MAX_TEXT).then(|| format!("[[[[{details}]]]]").parse::<Value>().ok()).flatten();
        match nested {
            Some(mut nested) => described["details"] = nested[0][0][0][0].take(),
            None => described["details_cut"] = true.into(),
        }
    }
    described
}

pub(crate) fn entry_of(plugin: &PluginState, worker: &str, call: &Ended<'_>, settings: &CallLog) -> CallRow {
    // The host may record for its own ends, and inputs are stored only where the operator has said so.
    let is_recorded = call.error.is_some() && plugin.tenant.plan().recording.is_some();
    let recording = call.receipt.recording().filter(|_| is_recorded).and_then(|recording| recording.to_bytes().ok());
    let recording =
        recording.map(|bytes| STANDARD.encode(bytes)).filter(|text| (text.len() as u64) < settings.size / 2);
    let time = time::now();
    let logged = LoggedCall {
        time: format!("{:.6}", time::timestamp(time)),
        tenant: plugin.tenant.id.to_string(),
        request_id: call.request_id.map_or_else(random_id, Into::into),
        plugin_id: plugin.manifest.id.clone(),
        version: plugin.manifest.version.clone(),
        digest: plugin.digest.clone(),
        worker_id: worker.into(),
        operation: format!("{:.256}", call.operation),
        error: call.error.map(describe),
        receipt: json!(call.receipt),
        has_recording: recording.is_some(),
    };
    if let Some(observe) = Control::of(plugin.host()).on_failure.as_ref().filter(|_| call.error.is_some()) {
        observe(&logged);
    }
    let entry = serde_json::to_string(&logged).expect("it is plain data");
    CallRow { time, expires: time::later(time, settings.keep), request_id: logged.request_id, entry, recording }
}
