//! Loading a plugin from a path, without installing it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use witcell_runtime::Component;

use crate::access::Access;
use crate::plugin::{Compiled, PluginState};
use crate::{Consent, Host, Manifest, Package, Plugin, Result, blocking, hex, manifest, package, permission};

/// A plugin about to be loaded. Await it to get the [`Plugin`].
#[must_use = "nothing is loaded until this is awaited"]
pub struct Load {
    host: Host,
    path: PathBuf,
    consent: Consent,
    package: Option<Package>,
}

impl Load {
    pub(crate) fn new(host: Host, path: PathBuf) -> Self {
        Self { host, path, consent: Consent::default(), package: None }
    }

    /// Like [`Consent::grant`]. It has no effect unless the plugin declares the grant.
    pub fn grant(self, grant: impl AsRef<str>) -> Self {
        Self { consent: self.consent.grant(grant), ..self }
    }

    /// Grants everything that the plugin declares.
    pub fn grant_all(self) -> Self {
        Self { consent: self.consent.all(), ..self }
    }

    /// Gives grants, config and secrets, in place of those given so far.
    pub fn consent(self, consent: Consent) -> Self {
        Self { consent, ..self }
    }

    /// Runs this package, whatever is at the path now. Its data is still kept under the path.
    pub fn package(self, package: Package) -> Self {
        Self { package: Some(package), ..self }
    }

    async fn run(self) -> Result<Plugin> {
        let Self { host: Host { tenant, anchor, member }, path, consent, package } = self;
        let (place, source) = blocking(move || Source::open(&path, package)).await?;
        let compiled = match source {
            Source::Package(package) => Compiled::of(&tenant.shared, &package).await?,
            Source::Bare(bytes) => {
                let name = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
                let component =
                    tenant.shared.runtime.load(bytes).await.map_err(|error| error.about(name(place.file_name())))?;
                let mut manifest = Manifest::for_component(name(place.file_stem()));
                manifest.permissions.optional = implied_permissions(&component, &tenant.shared.settings.permissions);
                if imports(&component, "witcell:host/workspace") {
                    let operations = tenant.shared.settings.catalogue.all();
                    manifest.permissions.workspace_operations =
                        operations.map(|operation| operation.id.clone()).collect();
                }
                Compiled {
                    manifest: Arc::new(manifest),
                    catalogs: Arc::default(),
                    skill: None,
                    components: vec![component],
                    pages: None,
                }
            }
        };
        let access = consent.apply(&tenant, &member, &compiled.manifest, &Access::default()).await?;
        // The path, and not the id: an id is a claim that any folder could make.
        let owner = format!("path:{}", hex(&Sha256::digest(place.as_os_str().as_encoded_bytes())));
        Ok(Plugin { state: PluginState::new(tenant, compiled, access, &owner, None)?, anchor })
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
    Package(Package),
    Bare(Vec<u8>),
}

impl Source {
    /// Also returns the canonical path.
    fn open(path: &Path, given: Option<Package>) -> Result<(PathBuf, Self)> {
        let mut place = path.canonicalize().map_err(|cause| package::unreadable(path, &cause))?;
        if place.ends_with(manifest::FILE) {
            place.pop();
        }
        let source = if let Some(package) = given {
            Self::Package(package)
        } else if place.is_dir() {
            Self::Package(Package::read(&place)?)
        } else {
            let bytes = package::read_file(path)?;
            if package::is_archive(&bytes) { Self::Package(Package::from_archive(&bytes)?) } else { Self::Bare(bytes) }
        };
        Ok((place, source))
    }
}

/// What a bare component counts as declaring: the built-in permissions that guard
/// its imports, and all of the host's own.
fn implied_permissions(component: &Component, known: &BTreeSet<String>) -> Vec<String> {
    let imports = |interface| imports(component, interface);
    let is_implied =
        |name: &&String| permission::built_in(name).is_none_or(|known| known.interface.is_some_and(imports));
    known.iter().filter(is_implied).cloned().collect()
}

fn imports(component: &Component, interface: &str) -> bool {
    component.imports().iter().any(|import| import.split('@').next() == Some(interface))
}
