//! A plugin as JSON, for the doors that are not Rust.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use witcell_core::{Operation, Worker};

use crate::plugin::Plugin;

impl Plugin {
    /// Its manifest, what it asks for and its operations with their schemas, as `witcell inspect --json` prints them.
    pub fn describe(&self) -> Value {
        let manifest = self.manifest();
        let workers = self.workers();
        json!({
            "id": manifest.id,
            "version": manifest.version,
            "name": manifest.name,
            "permissions": manifest.permissions,
            "installer": manifest.installer,
            "asks": self.asks(),
            "workspaces": manifest.workspaces.iter().map(|workspace| &workspace.id).collect::<Vec<_>>(),
            "methods": workers.iter().flat_map(Worker::operations).map(Operation::name).collect::<BTreeSet<_>>(),
            "workers": workers.iter().map(describe_worker).collect::<Value>(),
        })
    }
}

fn describe_worker(worker: &Worker) -> Value {
    let operations = worker.operations().iter().map(|operation| {
        json!({
            "name": operation.name(),
            "wit_name": operation.wit_name(),
            "description": operation.description(),
            "input_schema": operation.input_schema(),
            "output_schema": operation.output_schema(),
            "error_schema": operation.error_schema(),
        })
    });
    let limits = worker.limits();
    json!({
        "id": worker.id(),
        "limits": { "fuel": limits.fuel, "timeout_ms": limits.timeout.as_millis() as u64, "memory": limits.memory },
        "operations": operations.collect::<Value>(),
        "unsupported": worker.unsupported(),
        "imports": worker.imports(),
        "missing_imports": worker.missing_imports(),
    })
}
