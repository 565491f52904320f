//! `wit/agent.wit`.

use witcell_runtime::{HostCall, Imports};

use super::blobs::Blob;
use super::types::{Failure, Json, record};
use super::{ctx, noting_denial, session};
use crate::agent::{self, Captures, Side, Snapshots};
use crate::permission::AGENT_TRIGGER;
use crate::{Format, Result};

const AGENT: &str = "witcell:host/agent@1.0.0";

record!(
    #[derive(crate::wasmtime::component::Lift)]
    Picture { png: Vec<u8>, width: u32, height: u32 }
);

impl From<Picture> for agent::Picture {
    fn from(Picture { png, width, height }: Picture) -> Self {
        Self { png, width, height }
    }
}

fn side(call: &HostCall<'_>) -> Side {
    let session = session(call);
    let named = session.workspace().and_then(|workspace| workspace.worker.as_ref());
    let is_named = |worker: &crate::Worker| named.is_none_or(|id| id.0 == worker.id()) && call.runs_on(&worker.runner);
    if session.plugin.workers.iter().any(is_named) { Side::Worker } else { Side::OtherWorker }
}

pub(super) fn define(imports: &mut Imports) {
    imports.func(AGENT, "is-owner", |call, ()| (side(&call) == session(&call).owner(),));
    imports.func(AGENT, "version", |call, ()| (session(&call).snapshot().map(|snapshot| snapshot.version),));
    imports.func(AGENT, "snapshot", |call, ()| {
        (session(&call).snapshot().map(|snapshot| Json { text: snapshot.text.as_str().into() }),)
    });
    imports.func(AGENT, "snapshot-limit", |call, ()| (session(&call).plugin.host().settings.quotas.snapshot,));
    imports.func(AGENT, "publish", |mut call, (snapshot, action_id): (Json, _)| {
        let opened = Snapshots::open(&ctx(&call), side(&call));
        let published = noting_denial(&mut call, opened).and_then(|snapshots| {
            snapshots.publish(snapshots.prepare(Format::Json, snapshot.text.as_bytes(), action_id)?)
        });
        (published.map_err(Failure::from),)
    });
    imports.async_func(AGENT, "trigger", |mut call, (message, provider_id, picture): (_, _, Option<Picture>)| {
        let (ctx, side) = (ctx(&call), side(&call));
        let allowed = noting_denial(&mut call, ctx.require(AGENT_TRIGGER));
        let sent = async move {
            allowed?;
            agent::trigger(ctx, side, message, provider_id, picture.map(Into::into)).await
        };
        async { (sent.await.map_err(Failure::from),) }
    });
    type Completion = (String, Option<String>, Result<Picture, String>);
    imports.async_func(AGENT, "capture", |mut call, (provider_id, capture_id, picture): Completion| {
        let (ctx, side) = (ctx(&call), side(&call));
        let captures = noting_denial(&mut call, ctx.pace().and_then(|()| Captures::open(&ctx)));
        let stored =
            async move { captures?.complete(side, &provider_id, capture_id.as_deref(), picture.map(Into::into)).await };
        async { (stored.await.map(|capture| Blob::from(capture.blob)).map_err(Failure::from),) }
    });
}
