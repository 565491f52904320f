//! What passes between a workspace and the host's Agent. `docs/agent.md` is the manual.

mod action;
mod binding;
mod capture;
mod refresh;
mod skill;
mod snapshot;
mod tools;
mod trigger;

use std::time::Duration;

pub(crate) use binding::half_bound;
pub use binding::{Binding, Condition};
pub use capture::Capture;
pub(crate) use capture::{Captures, Picture};
use parking_lot::Mutex;
pub use skill::Skill;
pub(crate) use skill::frontmatter_bounds;
pub(crate) use snapshot::Snapshots;
pub use tools::AgentTool;
pub(crate) use trigger::trigger;
pub use trigger::{Agent, Trigger};

use crate::session::{Bucket, SessionState};
use crate::{Error, ErrorCode, Quotas, Result};

/// How long a workspace has to answer an action or a request for a capture.
const WINDOW: Duration = Duration::from_secs(8);

/// A session's side of all this.
pub(crate) struct Liaison {
    board: Mutex<snapshot::Board>,
    /// Held by the action in progress.
    turn: tokio::sync::Mutex<()>,
    requested: capture::Requests,
    refreshes: refresh::Refreshes,
    publishes: Bucket,
}

impl Liaison {
    pub fn new(quotas: &Quotas) -> Self {
        Self {
            board: Mutex::default(),
            turn: Default::default(),
            requested: Mutex::default(),
            refreshes: Default::default(),
            publishes: Bucket::new(quotas.publish_rate, Duration::from_secs(1), "snapshots a second"),
        }
    }
}

/// Who in a session makes a request.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    /// The page or frame client.
    Client,
    /// The workspace's worker, or any worker where the workspace names none.
    Worker,
    OtherWorker,
}

impl SessionState {
    /// The one side that publishes snapshots, takes actions and makes captures.
    pub fn owner(&self) -> Side {
        let is_headless = self.workspace().is_some_and(|space| space.entry.is_none() && space.worker.is_some());
        if self.has_client() && !is_headless { Side::Client } else { Side::Worker }
    }

    fn check_owner(&self, side: Side) -> Result<()> {
        let owner = match self.owner() {
            owner if owner == side => return Ok(()),
            Side::Client => "its page or frame client",
            _ => "its workspace's worker",
        };
        let message = format!("this session's snapshots and captures come only from {owner}");
        Err(Error::new(ErrorCode::PermissionDenied, message).with_details(serde_json::json!({ "reason": "not_owner" })))
    }
}
