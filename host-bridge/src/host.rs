//! The host: one engine and one store, seen from a tenant.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use witcell_runtime::{Runtime, Threads};

use crate::activity::Journals;
use crate::blobs::Vault;
use crate::capability::net::Network;
use crate::capability::services::Service;
use crate::install::Live;
use crate::manifest::Asked;
use crate::store::Store;
use crate::tenant::TenantState;
use crate::workspace::{Catalogue, Member};
use crate::{EndedCall, HostBuilder, Limits, Load, Quotas, Replay, Reservation, Result, Worker, invalid_request};

/// Loads and installs plugins, and keeps their data. Clones share everything.
#[derive(Clone)]
pub struct Host {
    pub(crate) tenant: Tenant,
    pub(crate) anchor: Arc<Anchor>,
    pub(crate) member: Member,
}

/// The host's insides, acting in one tenant.
#[derive(Clone)]
pub(crate) struct Tenant {
    pub shared: Arc<Shared>,
    pub id: Arc<str>,
}

/// Held by every public handle. Live plugins and the host point at each other, and
/// this parts them when the last handle goes.
pub(crate) struct Anchor(Arc<Shared>);

impl Drop for Anchor {
    fn drop(&mut self) {
        self.0.live.clear();
        self.0.write_journals_soon();
    }
}

pub(crate) struct Shared {
    pub runtime: Runtime,
    pub store: Box<dyn Store>,
    pub blobs: Arc<dyn Vault>,
    pub network: Network,
    pub settings: Settings,
    pub live: Live,
    /// For housekeeping, which must go on whatever becomes of the caller's runtime.
    pub chores: Threads,
    pub tenants: Mutex<HashMap<Arc<str>, Arc<TenantState>>>,
    pub journals: Journals,
    /// The folder of the local workspaces' skills, or of this node's copies.
    pub skills: PathBuf,
}

/// Given a grant, and the plugin's id if it is installed.
pub(crate) type GrantHint = fn(&str, Option<&str>) -> String;

pub(crate) type OnCall = dyn Fn(&EndedCall<'_>) + Send + Sync;

pub(crate) struct Settings {
    pub limits: Limits,
    pub ceilings: Limits,
    /// In place of whatever a manifest says.
    pub overrides: Asked,
    pub quotas: Quotas,
    /// The built-in permissions and the host's own.
    pub permissions: BTreeSet<String>,
    pub services: BTreeMap<String, Service>,
    pub catalogue: Catalogue,
    pub hint: Option<GrantHint>,
    pub on_call: Option<Arc<OnCall>>,
}

impl Host {
    /// A host with default settings that keeps its state in the folder `home`.
    pub async fn open(home: impl Into<PathBuf>) -> Result<Self> {
        Self::builder(home).build().await
    }

    /// Starts configuring a host that keeps its state in the folder `home`.
    pub fn builder(home: impl Into<PathBuf>) -> HostBuilder {
        HostBuilder::new(home.into())
    }

    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self {
            anchor: Arc::new(Anchor(shared.clone())),
            tenant: Tenant { shared, id: "default".into() },
            member: Member::default(),
        }
    }

    /// The same host, acting in another tenant. Tenants share compiled code and
    /// nothing else. A new host acts in the tenant `default`.
    pub fn tenant(&self, id: &str) -> Result<Self> {
        if !(1..=128).contains(&id.len()) || id.contains(char::is_control) {
            return Err(invalid_request("a tenant's id has 1 to 128 bytes and no control characters"));
        }
        Ok(Self { tenant: Tenant { shared: self.tenant.shared.clone(), id: id.into() }, ..self.clone() })
    }

    /// Loads a plugin folder, a package or a bare component without installing it, and
    /// with no grants. Its data is kept under its path. Add grants, then await it.
    pub fn load(&self, path: impl Into<PathBuf>) -> Load {
        Load::new(self.clone(), path.into())
    }

    /// Counts memory that you are about to hold for this tenant, such as a request's body or an answer that its client
    /// has not read, against [its cap](crate::Bounds::tenant_memory). It fails with `Busy` if there is no room.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.tenant.reserve(bytes)
    }

    /// Puts a question to the other hosts on the same [store](HostBuilder::store), and returns what their
    /// [answerers](HostBuilder::answer_nodes) say within two seconds. With SQLite there are none.
    pub async fn ask_nodes(&self, question: &str) -> Result<Vec<String>> {
        match self.tenant.shared.store.cluster() {
            Some(cluster) => cluster.ask(&self.tenant.id, question).await,
            None => Ok(Vec::new()),
        }
    }

    /// Fails while this host refuses the calls of installed plugins, because it cannot confirm their grants, and while
    /// SQLite's folder is full or read-only.
    pub async fn check_ready(&self) -> Result<()> {
        self.tenant.shared.start_watching().await?;
        self.tenant.shared.live.watch.check_confirmed()?;
        self.tenant.shared.store.check_writable().await
    }

    /// Runs a [recording](crate::Recording::to_bytes) again, on the component in it or on that of `changed`.
    /// It needs no grant, and touches no storage or network.
    pub async fn replay(&self, recording: Vec<u8>, changed: Option<&Worker>) -> Result<Replay> {
        let Shared { runtime, settings, .. } = &*self.tenant.shared;
        runtime.replay(recording, changed.map(|worker| worker.component.clone()), settings.ceilings).await
    }
}
