//! Delivering one of the Agent's actions, and waiting for the snapshot that answers it.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use witcell_core::ids::random_id;
use witcell_core::{Context, Error, ErrorCode, JsonText, Result, invalid_request};

use crate::session::SessionAgent;
use crate::settings::{AGENT_EVENTS, WINDOW, requires};
use crate::snapshot::{Awaited, Snapshot, current_snapshot, snapshots};

/// Held by the action in progress.
#[derive(Default)]
struct ActionLock(tokio::sync::Mutex<()>);

#[derive(Serialize)]
struct Custom<'a> {
    event: &'a str,
    payload: JsonText,
    action_id: &'a str,
}

/// Returns the answer. Dropping the future cancels a worker's handler.
pub(crate) async fn invoke_action(ctx: &Context, event: &str, payload: JsonText) -> Result<Arc<Snapshot>> {
    ctx.require(AGENT_EVENTS)?;
    if !requires(&ctx.plugin.manifest, AGENT_EVENTS) {
        let message = format!("`{AGENT_EVENTS}` must be among the `required` permissions in plugin.toml");
        return Err(Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "grant": AGENT_EVENTS })));
    }
    ctx.while_open(async {
        let _turn = ctx.state(ActionLock::default).0.lock().await;
        let (id, (sender, mut answer)) = (random_id(), oneshot::channel());
        {
            let mut state = snapshots(ctx).lock();
            check_available(state.current.as_ref().expect("a bound session has one"), event)?;
            state.awaited = Some(Awaited { id: id.clone(), event: event.into(), answer: sender, spared: false });
        }
        let deadline = Instant::now() + WINDOW;
        let waiter = ctx.ask_owner("agent.custom", &Custom { event, payload, action_id: &id });
        // The handler's end comes first, so that a crash after its publish counts too.
        match waiter.finish(deadline).await {
            None => Err(not_updated(ctx, None)),
            Some(Ok(())) => {
                timeout_at(deadline, answer).await.ok().and_then(Result::ok).ok_or_else(|| not_updated(ctx, None))
            }
            // Returning an `err` is no crash, so an answer before it stands.
            Some(Err(code @ ErrorCode::WorkerRequestFailed)) => {
                answer.try_recv().map_err(|_| not_updated(ctx, Some(code)))
            }
            Some(Err(code)) => Err(not_updated(ctx, Some(code))),
        }
    })
    .await
}

fn check_available(snapshot: &Snapshot, event: &str) -> Result<()> {
    if snapshot.actions().any(|name| name == event) {
        return Ok(());
    }
    // The names are a snapshot's, so they stay out of the message, which an Agent may trust.
    Err(invalid_request(format!("\"{event:.128}\" is not among the snapshot's `available_actions`")))
}

/// Only the code of a handler's failure is for the Agent. The rest goes to the shell, like logs.
fn not_updated(ctx: &Context, failure: Option<ErrorCode>) -> Error {
    let problem = match failure {
        Some(code) => format!("the workspace's handler failed with {code}"),
        None => format!("the workspace did not finish the action within {WINDOW:?}"),
    };
    let version = current_snapshot(ctx).map(|snapshot| snapshot.version);
    Error::new(ErrorCode::SnapshotNotUpdated, format!("{problem}; read the context before you try again"))
        .with_details(json!({ "version": version, "cause": failure }))
}
