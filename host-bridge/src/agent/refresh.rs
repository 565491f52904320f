//! Letting a session's owner publish what has changed behind its back, before the Agent reads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::Side;
use crate::session::{Ctx, SessionState};

/// How long `get_context` waits for a busy worker, before it gives the snapshot that there is.
pub(super) const WORKER_TIME: Duration = Duration::from_secs(1);
/// The same for a page, which needs several round trips.
const CLIENT_TIME: Duration = Duration::from_secs(3);
const EVENT: &str = "host.snapshot_requested";

/// The requests to a frame client, by their rising ids.
#[derive(Default)]
pub(super) struct Refreshes {
    asked: AtomicU64,
    /// `None` for a client that does not answer them, and so gets none.
    answered: watch::Sender<Option<u64>>,
}

impl SessionState {
    /// An answer also stands for those to earlier requests. One without an id only offers to answer.
    pub fn note_refreshed(&self, id: Option<u64>) {
        let id = id.unwrap_or(0).min(self.liaison.refreshes.asked.load(Relaxed));
        self.liaison.refreshes.answered.send_modify(|answered| *answered = Some(id).max(*answered));
    }
}

pub(super) async fn refresh(ctx: &Ctx, patience: Duration) {
    let Refreshes { asked, answered } = &ctx.liaison.refreshes;
    if ctx.owner() == Side::Worker {
        ctx.ask_owner(EVENT, &()).finish(Instant::now() + patience).await;
    } else if answered.borrow().is_some() {
        let (id, mut answers) = (asked.fetch_add(1, Relaxed) + 1, answered.subscribe());
        drop(ctx.ask_owner(EVENT, &json!({ "refresh_id": id })));
        drop(timeout(patience.max(CLIENT_TIME), answers.wait_for(|answer| *answer >= Some(id))).await);
    }
}
