//! Letting a session's owner publish what has changed behind its back, before the Agent reads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use witcell_core::Context;

use crate::session::{SessionAgent, Side};

/// How long `get_context` waits for a busy worker, before it gives the snapshot that there is.
pub(crate) const WORKER_TIME: Duration = Duration::from_secs(1);
/// The same for a page, which needs several round trips.
const CLIENT_TIME: Duration = Duration::from_secs(3);
const EVENT: &str = "host.snapshot_requested";

/// The requests to a frame client, by their rising ids.
#[derive(Default)]
pub(crate) struct Refreshes {
    asked: AtomicU64,
    /// `None` for a client that does not answer them, and so gets none.
    answered: watch::Sender<Option<u64>>,
}

/// An answer also stands for those to earlier requests. One without an id only offers to answer.
pub(crate) fn note_refreshed(ctx: &Context, id: Option<u64>) {
    let Refreshes { asked, answered } = ctx.state(Refreshes::default);
    let id = id.unwrap_or(0).min(asked.load(Relaxed));
    answered.send_modify(|answered| *answered = Some(id).max(*answered));
}

pub(crate) async fn refresh(ctx: &Context, time_limit: Duration) {
    let Refreshes { asked, answered } = ctx.state(Refreshes::default);
    if ctx.owner() == Side::Worker {
        ctx.ask_owner(EVENT, &()).finish(Instant::now() + time_limit).await;
    } else if answered.borrow().is_some() {
        let (id, mut answers) = (asked.fetch_add(1, Relaxed) + 1, answered.subscribe());
        drop(ctx.ask_owner(EVENT, &json!({ "refresh_id": id })));
        drop(timeout(time_limit.max(CLIENT_TIME), answers.wait_for(|answer| *answer >= Some(id))).await);
    }
}
