//! Snapshots: their limits, their versions, and which one answers an action.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use witcell_core::wire::INDENTATION_ALLOWANCE;
use witcell_core::{
    Context, Error, ErrorCode, Format, JsonText, RateLimit, Result, SessionState, invalid_request, wire,
};

use crate::session::{SessionAgent, Side};
use crate::settings::{AGENT_CONTEXT, quotas_of};

pub(crate) struct Snapshot {
    pub version: i64,
    /// What the Agent gets, with the plugin's own order of keys and its exact numbers.
    pub text: JsonText,
    tree: Value,
}

impl Snapshot {
    fn last_action(&self) -> &Value {
        &self.tree["last_action"]
    }

    /// The same as the plugin wrote it.
    pub fn last_action_text(&self) -> &str {
        let fields: HashMap<String, &RawValue> = self.text.decode().expect("it was read as an object before");
        fields.get("last_action").map_or("null", |action| action.get())
    }

    pub fn actions(&self) -> impl Iterator<Item = &str> {
        let listed = self.tree["available_actions"].as_array().into_iter().flatten();
        listed.filter_map(|action| action["name"].as_str().or(action.as_str()))
    }
}

#[derive(Default)]
pub(crate) struct SnapshotState {
    pub current: Option<Arc<Snapshot>>,
    pub awaited: Option<Awaited>,
    /// Once the owner has sent an `action_id`, a publish without one answers nothing.
    sends_ids: bool,
}

/// The action that waits for its answer.
pub(crate) struct Awaited {
    pub id: String,
    pub event: String,
    pub answer: oneshot::Sender<Arc<Snapshot>>,
    /// Whether an answer has been let past the limits on frames.
    pub spared: bool,
}

impl SnapshotState {
    fn is_answer(&self, Publish { snapshot, action_id }: &Publish) -> bool {
        let Some(awaited) = self.awaited.as_ref().filter(|awaited| !awaited.answer.is_closed()) else { return false };
        let matches = match (action_id, snapshot.last_action()) {
            (Some(id), _) => *id == awaited.id,
            (None, last) => !self.sends_ids && (last.is_null() || last["event"] == awaited.event.as_str()),
        };
        matches && self.current.as_ref().is_none_or(|current| snapshot.version > current.version)
    }
}

/// A session's current snapshot, and the action that waits for the next.
pub(crate) fn snapshots(session: &SessionState) -> &Mutex<SnapshotState> {
    session.state(Mutex::default)
}

pub(crate) fn current_snapshot(session: &SessionState) -> Option<Arc<Snapshot>> {
    snapshots(session).lock().current.clone()
}

/// The snapshot that a session has published last.
pub fn snapshot_of(session: &SessionState) -> Option<JsonText> {
    current_snapshot(session).map(|snapshot| snapshot.text.clone())
}

struct PublishRate(RateLimit);

/// A snapshot that has passed every check that depends on it alone.
pub(crate) struct Publish {
    snapshot: Arc<Snapshot>,
    action_id: Option<String>,
}

pub(crate) struct Snapshots(Context);

impl Snapshots {
    pub fn open(ctx: &Context, side: Side) -> Result<Self> {
        ctx.require(AGENT_CONTEXT)?;
        ctx.check_owner(side)?;
        Ok(Self(ctx.clone()))
    }

    pub fn prepare(&self, format: Format, snapshot: &[u8], action_id: Option<String>) -> Result<Publish> {
        let limit = quotas_of(&self.0).snapshot;
        let too_large = || {
            let message = format!("a snapshot has at most {limit} bytes; the one before it stays");
            Error::new(ErrorCode::ContextTooLarge, message)
        };
        if snapshot.len() as u64 > limit.saturating_mul(INDENTATION_ALLOWANCE) {
            return Err(too_large());
        }
        let malformed = |problem: String| invalid_request(format!("`snapshot` must be a JSON object: {problem:.200}"));
        let text: JsonText = wire::decode(format, snapshot).map_err(malformed)?;
        if text.as_str().len() as u64 > limit {
            return Err(too_large());
        }
        let tree = Value::Object(text.decode().map_err(|cause| malformed(cause.to_string()))?);
        let version =
            tree["version"].as_i64().ok_or_else(|| invalid_request("a snapshot needs an integer `version`"))?;
        Ok(Publish { snapshot: Arc::new(Snapshot { version, text, tree }), action_id })
    }

    /// Whether it must pass although the session sends too many frames. One for each action does.
    pub fn spare(&self, publish: &Publish) -> bool {
        let mut state = snapshots(&self.0).lock();
        state.is_answer(publish)
            && state.awaited.as_mut().is_some_and(|awaited| !std::mem::replace(&mut awaited.spared, true))
    }

    /// Returns the version.
    pub fn publish(&self, publish: Publish) -> Result<i64> {
        let (mut state, version) = (snapshots(&self.0).lock(), publish.snapshot.version);
        if let Some(current) = &state.current
            && (version < current.version || (version == current.version && publish.snapshot.tree != current.tree))
        {
            let message = format!("a changed snapshot needs a version above {}, not {version}", current.version);
            return Err(invalid_request(message).with_details(json!({ "version": current.version })));
        }
        let is_answer = state.is_answer(&publish);
        match state.awaited.take_if(|_| is_answer) {
            // The Agent may have given up just now.
            Some(awaited) => drop(awaited.answer.send(publish.snapshot.clone())),
            None => self
                .0
                .state(|| {
                    PublishRate(RateLimit::new(
                        quotas_of(&self.0).publish_rate,
                        Duration::from_secs(1),
                        "snapshots a second",
                    ))
                })
                .0
                .take()?,
        }
        state.sends_ids |= publish.action_id.is_some();
        state.current = Some(publish.snapshot);
        Ok(version)
    }
}
