//! `wit/workspace.wit`.

use serde_json::Value;
use witcell_runtime::{HostCall, Imports};

use super::types::Json;
use super::{caller, session};
use crate::workspace::Gate;
use crate::{ErrorCode, Format, LogLevel, Run};

const WORKSPACE: &str = "witcell:host/workspace@1.0.0";

fn gate(call: &HostCall<'_>) -> Gate {
    Gate(caller(call))
}

fn encode(value: Value) -> (Json,) {
    (Json { text: value.to_string() },)
}

pub(super) fn define(imports: &mut Imports) {
    imports.async_func(WORKSPACE, "call", |mut call, (id, arguments): (String, Json)| {
        // A worker may swallow a denial, and its host should still learn of it.
        if let Err(denial) = session(&call).plugin.check_grant(&format!("{id:.128}"), ErrorCode::PermissionDenied) {
            call.log(LogLevel::Warn, denial.message());
        }
        let gate = gate(&call);
        async move { (Json::from_bytes(gate.call(&id, Format::Json, arguments.text.into()).await),) }
    });
    imports.async_func(WORKSPACE, "list", |call, ()| {
        let gate = gate(&call);
        async move { encode(gate.list().await) }
    });
    imports.async_func(WORKSPACE, "offered", |call, ()| {
        let gate = gate(&call);
        async move { encode(gate.offered().await) }
    });
    imports.func(WORKSPACE, "run-id", |call, ()| (Run::of(call.tag()).map(|run| run.0.id.clone()),));
}
