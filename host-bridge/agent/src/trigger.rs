//! Messages from a workspace to the host's Agent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use witcell_core::{Context, Error, ErrorCode, RateLimit, Result, SessionBuilder, invalid_request};

use super::bindings::agent::Picture;
use crate::binding::check_bound;
use crate::capture::{Capture, Captures};
use crate::session::{SessionAgent, Side};
use crate::settings::{AGENT_TRIGGER, quotas_of};

const MAX_CHARS: usize = 4096;

/// The conversation that a session's workspace can speak to.
#[async_trait::async_trait]
pub trait Agent: Send + Sync {
    /// Accepts a message. Return once it is queued, and reply on another task: the workspace
    /// waits meanwhile, and could not take an action.
    async fn trigger(&self, trigger: Trigger) -> Result<()>;

    /// Whether it is still replying. Triggers are refused until it is not.
    fn is_busy(&self) -> bool {
        false
    }
}

/// A message that a workspace sends to the Agent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trigger {
    /// The id in the plugin's manifest.
    pub plugin_id: String,
    /// The id of the session.
    pub instance_id: String,
    /// The plugin chose this text, not the user.
    pub message: String,
    /// The picture, if the plugin named a provider.
    pub capture: Option<Capture>,
}

pub(crate) struct AgentOfSession(pub Arc<dyn Agent>);

/// Gives a session an Agent for its workspace to send messages to.
pub fn with_agent(session: SessionBuilder, agent: Arc<dyn Agent>) -> SessionBuilder {
    session.state(AgentOfSession(agent))
}

/// By user and not by session, since a page gets a new session whenever it reloads.
#[derive(Default)]
struct TriggerRates(Mutex<HashMap<Option<String>, RateLimit>>);

fn pace(ctx: &Context) -> Result<()> {
    let mut rates = ctx.plugin.state::<TriggerRates>().0.lock();
    rates.retain(|_, rate| !rate.is_unused());
    let new = || RateLimit::new(quotas_of(ctx).trigger_rate, Duration::from_secs(60), "triggers a minute");
    rates.entry(ctx.user_id().map(String::from)).or_insert_with(new).take()
}

/// `picture` is for a worker that is its own provider, and too busy with this call to be asked.
pub(crate) async fn send_trigger(
    ctx: Context,
    side: Side,
    message: String,
    provider_id: Option<String>,
    picture: Option<Picture>,
) -> Result<()> {
    ctx.require(AGENT_TRIGGER)?;
    if message.is_empty() || message.chars().nth(MAX_CHARS).is_some() {
        return Err(invalid_request(format!("a message has 1 to {MAX_CHARS} characters")));
    }
    if picture.is_some() && provider_id.is_none() {
        return Err(invalid_request("a picture needs the id of its capture provider"));
    }
    let captures = provider_id.map(|id| Captures::open(&ctx).map(|captures| (captures, id))).transpose()?;
    listener(&ctx)?;
    pace(&ctx)?;
    let capture = match (&captures, picture) {
        (None, _) => None,
        (Some((captures, id)), Some(picture)) => Some(captures.complete(side, id, None, Ok(picture)).await?),
        (Some(_), None) if side == Side::Worker && ctx.owner() == side => {
            return Err(Error::new(
                ErrorCode::CaptureFailed,
                "the worker is the provider, so it must pass the picture",
            ));
        }
        (Some((captures, id)), None) => Some(captures.request(id).await?),
    };
    let trigger = Trigger {
        plugin_id: ctx.plugin.manifest.id.clone(),
        instance_id: ctx.id.clone(),
        message,
        capture: capture.clone(),
    };
    // Asked again, because a capture takes time.
    let sent = async { listener(&ctx)?.trigger(trigger).await }.await;
    if let (Err(_), Some((captures, _)), Some(capture)) = (&sent, captures, capture) {
        captures.discard(&capture).await;
    }
    sent
}

/// The Agent, if the workspace may speak to it now.
fn listener(ctx: &Context) -> Result<&dyn Agent> {
    check_bound(ctx)?;
    if !ctx.is_focused() {
        let error = Error::new(ErrorCode::NotActive, "only the focused workspace may trigger the Agent");
        return Err(error.with_details(json!({ "missing": ["focus"] })));
    }
    match ctx.existing_state().map(|AgentOfSession(agent)| &**agent) {
        None => Err(Error::new(ErrorCode::RequestFailed, "this session's host has no Agent that takes messages")),
        Some(agent) if agent.is_busy() => Err(Error::new(ErrorCode::TriggerBusy, "the Agent is still replying")),
        Some(agent) => Ok(agent),
    }
}
