//! Whether a package would run here, and what in it is likely a mistake.

use crate::access::Access;
use crate::permission::{NET_FETCH, STORAGE_BLOB};
use crate::plugin::{Compiled, PluginState};
use crate::session::HANDLER;
use crate::{Host, Package, Result, agent};

impl Host {
    /// Compiles a package's workers and checks it against this host, without running
    /// or installing anything. Returns warnings about what is allowed but unlikely to be meant.
    pub async fn check(&self, package: &Package) -> Result<Vec<String>> {
        let compiled = Box::pin(Compiled::of(&self.tenant.shared, package)).await?;
        let plugin = PluginState::new(self.tenant.clone(), compiled, Access::default(), "", None)?;
        let manifest = package.manifest();
        let declares = |permission| manifest.declared_permissions().any(|name| name == permission);
        let mut warnings = Vec::new();
        if declares(NET_FETCH) && manifest.permissions.hosts.is_empty() {
            warnings.push(format!("`{NET_FETCH}` is declared with no `hosts`, so every request will be denied"));
        }
        for workspace in &manifest.workspaces {
            let id = &workspace.id;
            if workspace.drops.is_some() && !declares(STORAGE_BLOB) {
                warnings
                    .push(format!("the workspace `{id}` takes drops, but cannot read them without `{STORAGE_BLOB}`"));
            }
            if let Some(worker) = &workspace.worker
                && !plugin.worker(Some(&worker.0), "")?.component.has_reserved(HANDLER)
            {
                warnings
                    .push(format!("the worker of the workspace `{id}` exports no event handler, so it gets no events"));
            }
        }
        warnings.extend(agent::half_bound(&plugin));
        Ok(warnings)
    }
}
