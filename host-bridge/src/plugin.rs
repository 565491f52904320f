//! A plugin in a tenant, and loading one.

use std::pin::Pin;

use witcell_agent::Skill;
use witcell_core::{Ask, Consent, LifecycleEvent, Manifest, Result, Worker};

use crate::package::Package;
use crate::session::{Session, SessionBuilder};

/// A plugin about to be loaded. Await it to get the [`Plugin`].
#[must_use = "nothing is loaded until this is awaited"]
pub struct Load(pub(crate) witcell_core::Load);

impl Load {
    /// Like [`Consent::grant`]. It has no effect unless the plugin declares the grant.
    pub fn grant(self, grant: impl AsRef<str>) -> Self {
        Self(self.0.grant(grant))
    }

    /// Grants everything that the plugin declares.
    pub fn grant_all(self) -> Self {
        Self(self.0.grant_all())
    }

    /// Gives grants, config and secrets, in place of those given so far.
    pub fn consent(self, consent: Consent) -> Self {
        Self(self.0.consent(consent))
    }

    /// Runs this package, whatever is at the path now. Its data is still kept under the path.
    pub fn package(self, package: Package) -> Self {
        Self(self.0.package(package.0))
    }
}

impl IntoFuture for Load {
    type Output = Result<Plugin>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Plugin>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.0.await.map(Plugin) })
    }
}

/// A plugin that is ready to run. Clones share its workers.
///
/// Revoking, disabling, upgrading or uninstalling expires it with all its sessions.
/// Ask the host for it again after that. An upgrade lets the calls that have begun finish.
#[derive(Clone)]
pub struct Plugin(pub(crate) witcell_core::Plugin);

impl Plugin {
    /// The manifest. A bare component gets one with a single worker, `main`.
    pub fn manifest(&self) -> &Manifest {
        self.0.manifest()
    }

    /// Whether it has expired, so that the host must be asked for it again.
    pub fn has_expired(&self) -> bool {
        self.0.has_expired()
    }

    /// Everything that can be granted to it.
    pub fn asks(&self) -> Vec<Ask> {
        self.0.asks()
    }

    /// What it has been granted, in order.
    pub fn grants(&self) -> Vec<String> {
        self.0.grants()
    }

    /// The workers, in the order of their ids.
    pub fn workers(&self) -> &[Worker] {
        self.0.workers()
    }

    /// Listens to the workers' lifecycle from now on. A slow listener loses the oldest events.
    pub fn lifecycle(&self) -> tokio::sync::broadcast::Receiver<LifecycleEvent> {
        self.0.lifecycle()
    }

    /// What its skill files tell the Agent, if it has any.
    pub fn skill(&self) -> Option<&Skill> {
        Skill::of(self.0.state())
    }

    /// Opens a bare session: one with no workspace and no shell.
    pub fn connect(&self) -> Session {
        Session(self.0.connect())
    }

    /// Starts describing a session.
    pub fn session(&self) -> SessionBuilder {
        SessionBuilder(self.0.session())
    }
}
