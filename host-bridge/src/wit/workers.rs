//! `wit/workers.wit`.

use serde::{Deserialize, Serialize};
use witcell_runtime::Imports;
use witcell_runtime::wasmtime::component::{ComponentType, Lift, Lower};

use super::types::{Failure, Json};
use super::{Door, anyone, ctx};
use crate::capability::workers::{self, Invocation};
use crate::{CallState, Format, Payload};

const WORKERS: &str = "witcell:host/workers@1.0.0";

#[derive(ComponentType, Lift, Serialize)]
#[component(variant)]
#[component(wasmtime_crate = crate::wasmtime)]
enum Target {
    #[component(name = "worker")]
    Worker(String),
    #[component(name = "service")]
    Service(String),
}

impl Payload for Target {
    fn size(&self) -> usize {
        let (Self::Worker(id) | Self::Service(id)) = self;
        id.len()
    }
}

#[derive(Clone, Copy, ComponentType, Lower, Serialize, Deserialize)]
#[component(enum)]
#[component(wasmtime_crate = crate::wasmtime)]
#[repr(u8)]
enum State {
    #[component(name = "queued")]
    Queued,
    #[component(name = "running")]
    Running,
    #[component(name = "succeeded")]
    Succeeded,
    #[component(name = "failed")]
    Failed,
    #[component(name = "cancelled")]
    Cancelled,
    #[component(name = "unknown")]
    Unknown,
}

impl Payload for State {
    fn size(&self) -> usize {
        1
    }
}

impl From<CallState> for State {
    fn from(state: CallState) -> Self {
        match state {
            CallState::Queued => Self::Queued,
            CallState::Running => Self::Running,
            CallState::Succeeded => Self::Succeeded,
            CallState::Failed => Self::Failed,
            CallState::Cancelled => Self::Cancelled,
            CallState::Unknown => Self::Unknown,
        }
    }
}

type Invoke = (Target, String, Json, Option<u64>, Option<String>, Option<String>, Vec<String>);

pub(super) fn define(imports: &mut Imports) {
    imports.async_func(
        WORKERS,
        "invoke",
        |mut call, (target, operation, input, timeout_ms, policy, request_id, lend): Invoke| {
            let (ctx, parent) = (ctx(&call), Some(call.as_parent()));
            let target = match target {
                Target::Worker(worker_id) => workers::Target::Worker { worker_id },
                Target::Service(service_id) => workers::Target::Service { service_id },
            };
            let invoke = async move {
                let (ticket, input) = (request_id.map(|id| ctx.scope.ticket(&id)).transpose()?, input.text.into());
                let invocation = Invocation {
                    target,
                    operation,
                    format: Format::Json,
                    input,
                    timeout_ms,
                    policy,
                    lend,
                    ticket,
                    parent,
                    run: None,
                };
                workers::invoke(ctx, invocation).await.result.map(Json::from_bytes)
            };
            async { (invoke.await.map_err(Failure::from),) }
        },
    );
    let mut door = Door { imports, interface: WORKERS, open: anyone };
    door.func("status", |ctx, (id,): (String,)| async move { Ok(State::from(ctx.scope.status(&id))) });
    door.func("cancel", |ctx, (id,): (String,)| async move { Ok(State::from(ctx.scope.cancel(&id))) });
}
