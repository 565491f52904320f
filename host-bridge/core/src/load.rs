//! Loading a plugin from a path, without installing it.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use witcell_runtime::{Result, blocking};

use crate::access::Access;
use crate::host::Host;
use crate::ids::hex;
use crate::install::consent::Consent;
use crate::package::Package;
use crate::plugin::Plugin;
use crate::state::compiled::Compiled;
use crate::state::plugin::PluginState;
use crate::{manifest, package};

/// A plugin about to be loaded. Await it to get the [`Plugin`].
#[must_use = "nothing is loaded until this is awaited"]
pub struct Load {
    host: Host,
    path: PathBuf,
    consent: Consent,
    /// In place of what is at the path.
    source: Option<Source>,
    /// Whether `path` is only a name.
    is_named: bool,
}

impl Host {
    /// Loads a plugin folder, a package or a bare component without installing it, and
    /// with no grants. Its data is kept under its path. Add grants, then await it.
    pub fn load(&self, path: impl Into<PathBuf>) -> Load {
        Load::new(self.clone(), path.into())
    }

    /// The same for a component or a package in memory. Its data is kept under `name`.
    pub fn load_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Load {
        Load { source: Some(Source::Bare(bytes.into())), is_named: true, ..Load::new(self.clone(), name.into()) }
    }
}

impl Load {
    pub(crate) fn new(host: Host, path: PathBuf) -> Self {
        Self { host, path, consent: Consent::default(), source: None, is_named: false }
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
        Self { source: Some(Source::Package(package)), ..self }
    }

    async fn run(self) -> Result<Plugin> {
        let Self { host: Host { tenant, guard, member }, path, consent, source, is_named } = self;
        let (canonical, source) = match source {
            Some(Source::Bare(bytes)) if is_named => (path, blocking(move || Source::of(bytes)).await?),
            Some(source) if is_named => (path, source),
            given => blocking(move || Source::open(&path, given)).await?,
        };
        let compiled = match source {
            Source::Package(package) => Compiled::of(&tenant, &package).await?,
            Source::Bare(bytes) => {
                let name = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
                let component = tenant.host.runtime.load_within(bytes, None, tenant.plan().bounds).await;
                let component = component.map_err(|error| error.about(name(canonical.file_name())))?;
                let manifest = Arc::new(tenant.host.manifest_for(&component, name(canonical.file_stem())));
                Compiled { manifest, catalogs: Arc::default(), components: vec![component], package: None }
            }
        };
        tenant.before_load().await?;
        let access = consent.apply(&tenant, &member, &compiled.manifest, &Access::default()).await?;
        // The path, and not the id: an id is a claim that any folder could make.
        let kind = if is_named { "name" } else { "path" };
        let owner = format!("{kind}:{}", hex(&Sha256::digest(canonical.as_os_str().as_encoded_bytes())));
        Ok(Plugin { state: PluginState::new(tenant, compiled, access, &owner, None)?, guard })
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
    fn of(bytes: Vec<u8>) -> Result<Self> {
        Ok(if package::is_archive(&bytes) { Self::Package(Package::from_archive(&bytes)?) } else { Self::Bare(bytes) })
    }

    /// Also returns the canonical path.
    fn open(path: &Path, given: Option<Self>) -> Result<(PathBuf, Self)> {
        let mut canonical = path.canonicalize().map_err(|cause| package::unreadable(path, &cause))?;
        if canonical.ends_with(manifest::FILE) {
            canonical.pop();
        }
        let source = if let Some(source) = given {
            source
        } else if canonical.is_dir() {
            Self::Package(Package::read(&canonical)?)
        } else {
            Self::of(package::read_file(path)?)?
        };
        Ok((canonical, source))
    }
}
