//! The grants of the workspace API, and its doors: WIT imports and the service `host.workspace`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;
use witcell_core::{
    Ask, CallObserver, Caller, Capability, Component, Error, ErrorCode, Format, Grant, GrantRules, HostState, Manifest,
    Member, Package, Permissions, PluginState, Registry, Result, Tenant, invalid_package, noting_denial, wire,
};

use super::bindings::types::Json;
use super::bindings::workspace;
use crate::activity::{note_loaded, write_journals_soon};
use crate::api::WorkspaceApi;
use crate::backend::{read_setting, write_setting};
use crate::catalogue::{WorkspaceOperation, covers};
use crate::gate::{Gate, SERVICE};
use crate::journals::Journal;

#[async_trait::async_trait]
impl Capability for WorkspaceApi {
    fn register(&self, registry: &mut Registry) {
        registry.async_func(workspace::CALL, |mut call, (id, arguments)| {
            let gate = Gate(Caller::of(&call));
            // The gate denies it too. This only puts the denial on the receipt.
            let _ = noting_denial(
                &mut call,
                gate.0.context().plugin.check_grant(&format!("{id:.128}"), ErrorCode::PermissionDenied),
            );
            async move { (Json::from_bytes(gate.call(&id, Format::Json, arguments.text.into()).await),) }
        });
        registry.async_func(workspace::LIST, |call, ()| {
            let gate = Gate(Caller::of(&call));
            async move { (Json { text: gate.list().await.to_string() },) }
        });
        registry.async_func(workspace::OFFERED, |call, ()| {
            let gate = Gate(Caller::of(&call));
            async move { (Json { text: gate.offered().await.to_string() },) }
        });
        registry.func(workspace::RUN_ID, |call, ()| (Caller::of(&call).run_id().map(String::from),));

        let service = registry.service(SERVICE, |caller, method, format, params| {
            Box::pin(async move {
                let gate = Gate(caller);
                if method == "list" {
                    wire::encode(format, &gate.list().await)
                } else {
                    Ok(gate.call(&method, format, params).await)
                }
            })
        });
        service.always_answers();
    }

    fn grant_rules(&self) -> Option<&dyn GrantRules> {
        Some(self)
    }

    async fn start(&self, host: &Arc<HostState>) -> Result<()> {
        self.catalogue.check(|id| host.has_permission(id))
    }

    fn stop(&self, host: &Arc<HostState>) {
        write_journals_soon(host);
    }

    fn check_package(&self, package: &Package) -> Result<()> {
        let mut patterns = package.manifest().permissions.workspace_operations.iter();
        patterns
            .try_for_each(|pattern| self.catalogue.check_pattern(pattern))
            .map_err(|problem| invalid_package(problem).about("plugin.toml"))
    }

    fn plugin_loaded(&self, plugin: &Arc<PluginState>, _: Option<&Package>) -> Result<()> {
        note_loaded(plugin);
        Ok(())
    }

    async fn check_secrets(&self, tenant: &Tenant) -> Result<()> {
        read_setting(tenant).await.map(drop)
    }

    async fn reencrypt_secrets(&self, tenant: &Tenant) -> Result<()> {
        match read_setting(tenant).await? {
            Some(text) => write_setting(tenant, Some(text)).await,
            None => Ok(()),
        }
    }

    fn observer(&self, tenant: &Tenant) -> Option<CallObserver> {
        let journal = Journal::new(tenant.id.clone());
        Some(Box::new(move |worker, call| journal.note(worker, call)))
    }
}

impl GrantRules for WorkspaceApi {
    /// Wildcards stand for what the catalogue has now.
    fn asks(&self, manifest: &Manifest) -> Vec<Ask> {
        let ask = |operation: &WorkspaceOperation| {
            let mut ask = Ask::new(operation.id.as_str().into(), &operation.summary);
            (ask.risk, ask.carries_endpoint) = (Some(operation.risk), operation.carries_endpoint);
            ask
        };
        self.catalogue.matching(&manifest.permissions.workspace_operations).map(ask).collect()
    }

    fn declare_for(&self, component: &Component, permissions: &mut Permissions) {
        if component.imports_interface("witcell:host/workspace") {
            permissions.workspace_operations = self.names().into_iter().map(String::from).collect();
        }
    }

    fn names(&self) -> Vec<&str> {
        self.catalogue.all().map(|operation| operation.id.as_str()).collect()
    }

    fn check_name(&self, name: &str) -> Option<Result<(), String>> {
        Some(self.catalogue.check_pattern(name))
    }

    fn covers(&self, wildcard: &str, grant: &Grant) -> bool {
        covers(wildcard, grant)
    }

    fn keeps(&self, manifest: &Manifest, grant: &Grant) -> bool {
        manifest.permissions.workspace_operations.iter().any(|pattern| covers(pattern, grant))
    }

    /// Refuses all of them if the member lacks the permission of one.
    fn check_member(&self, member: &Member, added: &[&Grant]) -> Result<()> {
        // Without the scoped ones, so that a plugin that has no operation does not make the catalogue be read.
        let added = added
            .iter()
            .filter(|grant| !grant.contains(':'))
            .filter_map(|grant| self.catalogue.get(grant))
            .map(|entry| &entry.operation);

        let lack = |permission| [Member::MANAGE, permission].into_iter().filter(|needed| !member.has(needed));
        let denied: Vec<_> = added.filter(|operation| lack(&operation.permission).next().is_some()).collect();
        if denied.is_empty() {
            return Ok(());
        }
        let missing: BTreeSet<_> = denied.iter().flat_map(|operation| lack(&operation.permission)).collect();
        let ids: Vec<_> = denied.iter().map(|operation| operation.id.as_str()).collect();
        let message = format!(
            "nothing was granted, because granting {} needs a member who has {}",
            ids.join(", "),
            Vec::from_iter(missing).join(" and ")
        );
        Err(Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "denied_operations": ids })))
    }
}
