//! The doors to the Agent: WIT imports and frame methods.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use serde_json::json;
use witcell_core::{
    Capability, Context, Format, HostCall, JsonText, Package, Permission, PluginState, Registry, Reply, Request,
    Result, SessionState, Worker, Workspace, anyone, invalid_request, method, noting_denial, wire,
};

use super::bindings::agent::{self, Picture};
use super::bindings::types::{self, Json};
use crate::binding::{binding_of, half_bound};
use crate::capture::{Captures, request_capture};
use crate::client::{WithData, client_agent};
use crate::refresh::note_refreshed;
use crate::session::{SessionAgent, Side};
use crate::settings::{AGENT_CAPTURE, AGENT_CONTEXT, AGENT_EVENTS, AGENT_TRIGGER, AgentBinding, quotas_of};
use crate::skill::Skill;
use crate::snapshot::{Snapshots, current_snapshot, snapshot_of};
use crate::tool::AgentTool;
use crate::tools::use_tool;
use crate::trigger::send_trigger;

impl Capability for AgentBinding {
    fn register(&self, registry: &mut Registry) {
        for (name, meaning) in [
            (AGENT_CONTEXT, "show its state to the Agent"),
            (AGENT_EVENTS, "take actions from the Agent"),
            (AGENT_TRIGGER, "send messages to the Agent"),
            (AGENT_CAPTURE, "show pictures of itself to the Agent"),
        ] {
            registry.permission(Permission::new(name, meaning).needing_a_manifest());
        }
        register_imports(registry);
        register_methods(registry);
    }

    fn plugin_loaded(&self, plugin: &Arc<PluginState>, package: Option<&Package>) -> Result<()> {
        if let Some(skill) = package.map(Skill::read).transpose()?.flatten() {
            skill.check_operations(plugin.workers.iter().any(|worker| !worker.operations().is_empty()))?;
            plugin.state::<OnceLock<Skill>>().get_or_init(|| skill);
        }
        Ok(())
    }

    fn warnings(&self, plugin: &PluginState) -> Vec<String> {
        half_bound(plugin)
    }
}

fn side_of(call: &HostCall<'_>) -> Side {
    let session = SessionState::of(call.scope());
    let named = session.workspace().and_then(Workspace::worker);
    let is_named = |worker: &Worker| named.is_none_or(|id| id == worker.id()) && worker.has_made(call);
    if session.plugin.workers.iter().any(is_named) { Side::Worker } else { Side::OtherWorker }
}

async fn trigger(
    ctx: Context,
    side: Side,
    message: String,
    provider_id: Option<String>,
    picture: Option<Picture>,
) -> Result<()> {
    client_agent(&ctx);
    send_trigger(ctx, side, message, provider_id, picture).await
}

fn register_imports(registry: &mut Registry) {
    registry.func(agent::IS_OWNER, |call, ()| (side_of(&call) == Context::of(&call).owner(),));
    registry.func(agent::VERSION, |call, ()| (current_snapshot(&Context::of(&call)).map(|snapshot| snapshot.version),));
    registry
        .func(agent::SNAPSHOT, |call, ()| (snapshot_of(&Context::of(&call)).map(|text| Json { text: text.into() }),));
    registry.func(agent::SNAPSHOT_LIMIT, |call, ()| (quotas_of(&Context::of(&call)).snapshot,));
    registry.func(agent::PUBLISH, |mut call, (snapshot, action_id)| {
        let opened = Snapshots::open(&Context::of(&call), side_of(&call));
        let published = noting_denial(&mut call, opened).and_then(|snapshots| {
            snapshots.publish(snapshots.prepare(Format::Json, snapshot.text.as_bytes(), action_id)?)
        });
        (published.map_err(types::Error::from),)
    });
    registry.async_func(agent::TRIGGER, |mut call, (message, provider_id, picture)| {
        let (ctx, side) = (Context::of(&call), side_of(&call));
        let allowed = noting_denial(&mut call, ctx.require(AGENT_TRIGGER));
        let sent = async move {
            allowed?;
            trigger(ctx, side, message, provider_id, picture).await
        };
        async { (sent.await.map_err(types::Error::from),) }
    });
    registry.async_func(agent::CAPTURE, |mut call, (provider_id, capture_id, picture)| {
        let (ctx, side) = (Context::of(&call), side_of(&call));
        let captures = noting_denial(&mut call, ctx.pace().and_then(|()| Captures::open(&ctx)));
        let stored = async move { captures?.complete(side, &provider_id, capture_id.as_deref(), picture).await };
        async { (stored.await.map(|capture| capture.blob.into()).map_err(types::Error::from),) }
    });
}

fn register_methods(registry: &mut Registry) {
    registry.method("context.publish", publish).ordered().decides_refusal();
    registry
        .method("context.refreshed", method!(ctx = anyone, |refresh_id: Option<u64>| note_refreshed(&ctx, refresh_id)))
        .ordered();
    registry.method("ui.capture_complete", complete_capture);
    registry.method(
        "agent.trigger",
        method!(ctx = anyone, |message: String, capture_provider_id: Option<String>| {
            trigger(ctx, Side::Client, message, capture_provider_id, None).await?
        }),
    );

    registry.method(
        "control.set_agent_busy",
        method!(ctx = anyone, |busy: bool| {
            client_agent(&ctx).iter().for_each(|agent| agent.is_busy.store(busy, Relaxed))
        }),
    );
    registry.method(
        "control.binding",
        method!(ctx = anyone, || {
            ctx.settled().await;
            binding_of(&ctx)
        }),
    );
    registry.method(
        "control.use_tool",
        method!(ctx = anyone, |tool: AgentTool, arguments: JsonText| use_tool(&ctx, tool, &arguments).await?),
    );
    registry.method(
        "control.capture",
        method!(ctx = anyone, |provider_id: String| WithData::from(request_capture(&ctx, &provider_id).await?)),
    );
}

/// The answer to an action passes the limits on frames.
fn publish(Request { ctx, format, mut params, refusal, .. }: Request<'_>) -> Result<Reply> {
    let snapshots = Snapshots::open(&ctx, Side::Client)?;
    let (snapshot, action_id) = (params.raw("snapshot"), params.take("action_id")?);
    params.finish()?;
    let publish = snapshots.prepare(format, snapshot, action_id);
    if let Some(refusal) = refusal
        && !publish.as_ref().is_ok_and(|publish| snapshots.spare(publish))
    {
        return Err(refusal);
    }
    let publish = publish?;
    Ok(Box::pin(async move { wire::encode(format, &json!({ "version": snapshots.publish(publish)? })) }))
}

fn complete_capture(Request { ctx, format, mut params, .. }: Request<'_>) -> Result<Reply> {
    let captures = Captures::open(&ctx)?;
    let (provider_id, capture_id): (String, Option<String>) = (params.take("provider_id")?, params.take("capture_id")?);
    let picture = match (params.take::<Option<wire::Bytes>>("data")?, params.take::<Option<String>>("error")?) {
        (Some(png), None) => Ok(Picture { png: png.0, width: params.take("width")?, height: params.take("height")? }),
        (None, Some(reason)) => Err(reason),
        _ => return Err(invalid_request("a capture has either `data`, `width` and `height`, or an `error`")),
    };
    params.finish()?;
    Ok(Box::pin(async move {
        wire::encode(format, &captures.complete(Side::Client, &provider_id, capture_id.as_deref(), picture).await?)
    }))
}
