//! From a package to what a plugin is started with.

use std::sync::Arc;

use witcell_runtime::{Component, Result, blocking};

use crate::i18n::Catalog;
use crate::manifest;
use crate::manifest::Manifest;
use crate::package::Package;
use crate::state::host::{HostState, Tenant};

/// A package with its workers compiled, in the order of their ids.
pub(crate) struct Compiled {
    pub manifest: Arc<Manifest>,
    pub catalogs: Arc<[Catalog]>,
    pub components: Vec<Component>,
    /// A bare component has none.
    pub package: Option<Package>,
}

impl Compiled {
    pub async fn of(tenant: &Tenant, package: &Package) -> Result<Self> {
        let (host, bounds) = (&tenant.host, tenant.plan().bounds);
        let mut compiled = Self::without_workers(host, package)?;
        for worker in compiled.manifest.workers.values() {
            let source = package.named_file(&worker.component).to_vec();
            let component = host.runtime.load_within(source, worker.limits.stack(), bounds).await;
            compiled.components.push(component.map_err(|error| error.about(&worker.component))?);
        }
        Ok(compiled)
    }

    /// The same, and lets [`recall`](Self::recall) find it from now on, if that saves time.
    pub async fn of_installed(tenant: &Tenant, package: &Package) -> Result<Self> {
        let (compiled, whole) = (Self::of(tenant, package).await?, package.clone());
        // The digest is made here, and not taken from a store that others may write to.
        if let Some((rest, digest)) = blocking(move || Some((whole.without_components()?, whole.digest()))).await {
            tenant.host.runtime.remember(digest, compiled.components.clone(), rest).await;
        }
        Ok(compiled)
    }

    /// That of the package with this digest, from the cache alone. Its `package` has empty components.
    pub async fn recall(tenant: &Tenant, digest: &str) -> Option<Self> {
        let (components, rest) = tenant.host.runtime.recall(digest.into(), tenant.plan().bounds).await?;
        let package = blocking(move || Package::from_archive(&rest)).await.ok()?;
        Some(Self { components, ..Self::without_workers(&tenant.host, &package).ok()? })
    }

    fn without_workers(host: &HostState, package: &Package) -> Result<Self> {
        let (manifest, catalogs) = package.description();
        for name in manifest.declared_permissions() {
            host.check_permission(name).map_err(manifest::invalid)?;
        }
        host.capabilities.iter().try_for_each(|capability| capability.check_package(package))?;
        Ok(Self { manifest, catalogs, components: Vec::new(), package: Some(package.clone()) })
    }
}
