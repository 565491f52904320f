//! Which side of a session speaks to the Agent.

use serde::Serialize;
use witcell_core::{Context, Error, ErrorCode, EventWaiter, Recipient, Result};

/// Who in a session makes a request.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    /// The page or frame client.
    Client,
    /// The workspace's worker, or any worker where the workspace names none.
    Worker,
    OtherWorker,
}

pub(crate) trait SessionAgent {
    /// The one side that publishes snapshots, takes actions and makes captures.
    fn owner(&self) -> Side;

    fn check_owner(&self, side: Side) -> Result<()>;

    /// Sends an event to the owner alone.
    fn ask_owner(&self, name: &'static str, payload: &impl Serialize) -> EventWaiter;
}

impl SessionAgent for Context {
    fn owner(&self) -> Side {
        let is_headless =
            self.workspace().is_some_and(|workspace| workspace.entry().is_none() && workspace.worker().is_some());
        if self.client().is_some() && !is_headless { Side::Client } else { Side::Worker }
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

    fn ask_owner(&self, name: &'static str, payload: &impl Serialize) -> EventWaiter {
        self.ask(if self.owner() == Side::Client { Recipient::Client } else { Recipient::Worker }, name, payload)
    }
}
