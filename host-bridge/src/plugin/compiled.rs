//! From a package to what a plugin is started with.

use std::sync::Arc;

use witcell_runtime::Component;

use crate::host::Shared;
use crate::i18n::Catalog;
use crate::{Manifest, Package, Result, Skill, manifest, permission};

/// A package with its workers compiled, in the order of their ids.
pub(crate) struct Compiled {
    pub manifest: Arc<Manifest>,
    pub catalogs: Arc<[Catalog]>,
    pub skill: Option<Arc<Skill>>,
    pub components: Vec<Component>,
    /// Kept only if a workspace has a page.
    pub pages: Option<Package>,
}

impl Compiled {
    pub async fn of(host: &Shared, package: &Package) -> Result<Self> {
        let (manifest, catalogs, skill) = package.description();
        for name in manifest.declared_permissions() {
            permission::check_known(name, &host.settings.permissions).map_err(manifest::invalid)?;
        }
        for pattern in &manifest.permissions.workspace_operations {
            host.settings.catalogue.check_pattern(pattern).map_err(manifest::invalid)?;
        }
        let mut components = Vec::new();
        for worker in manifest.workers.values() {
            let component = host.runtime.load(package.file(&worker.component).into()).await;
            components.push(component.map_err(|error| error.about(&worker.component))?);
        }
        let has_operations = components.iter().any(|component| !component.operations().is_empty());
        skill.iter().try_for_each(|skill| skill.check_operations(has_operations))?;
        let pages = manifest.workspaces.iter().any(|workspace| workspace.entry.is_some()).then(|| package.clone());
        Ok(Self { manifest, catalogs, skill, components, pages })
    }
}
