//! Snapshots: their limits, their versions, and which one answers an action.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Side;
use crate::capability::INDENTATION_ALLOWANCE;
use crate::permission::AGENT_CONTEXT;
use crate::session::{Ctx, SessionState};
use crate::{Error, ErrorCode, Format, JsonText, Result, invalid_request, wire};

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
pub(super) struct Board {
    pub current: Option<Arc<Snapshot>>,
    pub awaited: Option<Awaited>,
    /// Once the owner has sent an `action_id`, a publish without one answers nothing.
    sends_ids: bool,
}

/// The action that waits for its answer.
pub(super) struct Awaited {
    pub id: String,
    pub event: String,
    pub answer: oneshot::Sender<Arc<Snapshot>>,
    /// Whether an answer has been let past the limits on frames.
    pub spared: bool,
}

impl Board {
    fn is_answer(&self, Publish { snapshot, action_id }: &Publish) -> bool {
        let Some(awaited) = self.awaited.as_ref().filter(|awaited| !awaited.answer.is_closed()) else { return false };
        let matches = match (action_id, snapshot.last_action()) {
            (Some(id), _) => *id == awaited.id,
            (None, last) => !self.sends_ids && (last.is_null() || last["event"] == awaited.event.as_str()),
        };
        matches && self.current.as_ref().is_none_or(|current| snapshot.version > current.version)
    }
}

impl SessionState {
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.liaison.board.lock().current.clone()
    }
}

/// A snapshot that has passed every check that depends on it alone.
pub(crate) struct Publish {
    snapshot: Arc<Snapshot>,
    action_id: Option<String>,
}

pub(crate) struct Snapshots(Ctx);

impl Snapshots {
    pub fn open(ctx: &Ctx, side: Side) -> Result<Self> {
        ctx.require(AGENT_CONTEXT)?;
        ctx.check_owner(side)?;
        Ok(Self(ctx.clone()))
    }

    pub fn prepare(&self, format: Format, snapshot: &[u8], action_id: Option<String>) -> Result<Publish> {
        let limit = self.0.plugin.host().settings.quotas.snapshot;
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
        let mut board = self.0.liaison.board.lock();
        board.is_answer(publish)
            && board.awaited.as_mut().is_some_and(|awaited| !std::mem::replace(&mut awaited.spared, true))
    }

    /// Returns the version.
    pub fn publish(&self, publish: Publish) -> Result<i64> {
        let (mut board, version) = (self.0.liaison.board.lock(), publish.snapshot.version);
        if let Some(current) = &board.current
            && (version < current.version || (version == current.version && publish.snapshot.tree != current.tree))
        {
            let message = format!("a changed snapshot needs a version above {}, not {version}", current.version);
            return Err(invalid_request(message).with_details(json!({ "version": current.version })));
        }
        let is_answer = board.is_answer(&publish);
        match board.awaited.take_if(|_| is_answer) {
            // The Agent may have given up just now.
            Some(awaited) => drop(awaited.answer.send(publish.snapshot.clone())),
            None => self.0.liaison.publishes.take()?,
        }
        board.sends_ids |= publish.action_id.is_some();
        board.current = Some(publish.snapshot);
        Ok(version)
    }
}
