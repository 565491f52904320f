//! Loading a plugin from a path, without installing it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use witcell_runtime::Component;

use crate::grants::{self, Grants};
use crate::manifest::{self, Asked};
use crate::package::{self, Package};
use crate::store::Space;
use crate::{Error, ErrorCode, Host, Manifest, Plugin, Result, blocking, hex};

/// A plugin about to be loaded. Await it to get the [`Plugin`].
#[must_use = "nothing is loaded until this is awaited"]
pub struct Load {
    host: Host,
    path: PathBuf,
    grants: BTreeSet<String>,
    grant_all: bool,
    hint: Option<fn(&str) -> String>,
    limits: Asked,
}

impl Load {
    pub(crate) fn new(host: Host, path: PathBuf) -> Self {
        Self { host, path, grants: BTreeSet::new(), grant_all: false, hint: None, limits: Asked::default() }
    }

    /// Grants a permission, or a policy as `policy:NAME`. It has no effect unless the plugin declares it.
    pub fn grant(mut self, grant: impl Into<String>) -> Self {
        self.grants.insert(grant.into());
        self
    }

    /// Grants everything that the plugin declares.
    pub fn grant_all(self) -> Self {
        Self { grant_all: true, ..self }
    }

    /// Ends each denial with your words on how a user gives the missing grant.
    pub fn grant_hint(self, hint: fn(&str) -> String) -> Self {
        Self { hint: Some(hint), ..self }
    }

    /// Sets every call's fuel, whatever the manifest and the ceilings say.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.limits.fuel = Some(fuel);
        self
    }

    /// Sets every call's wall time, whatever the manifest and the ceilings say.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// Sets every instance's bytes of memory, whatever the manifest and the ceilings say.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    async fn run(self) -> Result<Plugin> {
        let Self { host, path, grants, grant_all, hint, limits } = self;
        let (runtime, known) = (&host.shared.runtime, &host.shared.settings.permissions);
        for grant in grants.iter().filter(|grant| !grant.starts_with(grants::POLICY)) {
            grants::check_known(grant, known).map_err(|problem| Error::new(ErrorCode::InvalidRequest, problem))?;
        }
        let limit = runtime.bounds().component;
        let (place, source) = blocking(move || Source::open(&path, limit)).await?;
        let mut components = BTreeMap::new();
        let manifest = match source {
            Source::Folder(package, manifest) => {
                for permission in manifest.declared_permissions() {
                    grants::check_known(permission, known).map_err(manifest::invalid)?;
                }
                for (id, worker) in &manifest.workers {
                    let (package, spec) = (package.clone(), worker.clone());
                    let bytes = blocking(move || package.component(&spec, limit)).await?;
                    components
                        .insert(id.clone(), runtime.load(bytes).await.map_err(|error| error.about(&worker.component))?);
                }
                manifest
            }
            Source::Bare(bytes) => {
                let name = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
                let component = runtime.load(bytes).await.map_err(|error| error.about(name(place.file_name())))?;
                let mut manifest = Manifest::for_component(name(place.file_stem()));
                manifest.permissions.optional = implied_permissions(&component, known);
                components.extend(manifest.workers.keys().map(|id| (id.clone(), component.clone())));
                manifest
            }
        };
        let declared = manifest.declared();
        let grants = Grants::new(declared.clone(), if grant_all { &declared } else { &grants }, hint);
        // The path, and not the id: an id is a claim that any folder could make.
        let owner = format!("path:{}", hex(&Sha256::digest(place.as_os_str().as_encoded_bytes())));
        let space = Space { tenant: host.tenant.clone(), owner: owner.into() };
        Plugin::new(&host, manifest, components, grants, space, limits)
    }
}

impl IntoFuture for Load {
    type Output = Result<Plugin>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Plugin>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

enum Source {
    Folder(Arc<Package>, Manifest),
    Bare(Vec<u8>),
}

impl Source {
    /// Also returns the canonical path.
    fn open(path: &Path, limit: usize) -> Result<(PathBuf, Self)> {
        let mut place = path.canonicalize().map_err(|cause| package::unreadable(path, &cause))?;
        if place.ends_with(manifest::FILE) {
            place.pop();
        }
        if !place.is_dir() {
            return Ok((place, Self::Bare(package::read_bare(path, limit)?)));
        }
        let package = Package::open(&place)?;
        let manifest = package.manifest()?;
        Ok((place, Self::Folder(Arc::new(package), manifest)))
    }
}

/// What a bare component counts as declaring: the built-in permissions that guard
/// its imports, and all of the host's own.
fn implied_permissions(component: &Component, known: &BTreeSet<String>) -> Vec<String> {
    let imports = |interface| component.imports().iter().any(|import| import.split('@').next() == Some(interface));
    let unused = |name: &str| {
        grants::BUILT_IN.iter().any(|permission| permission.name == name && !imports(permission.interface))
    };
    known.iter().filter(|name| !unused(name)).cloned().collect()
}
