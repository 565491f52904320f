//! The host: the core with every capability, seen from a tenant.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use witcell_core::{Ask, Consent, HostAnswer, HostRequest, Installation, Replay, Reservation, Result, Worker};
use witcell_store::{Diagnosis, Stores, Upkeep};
use witcell_workspace::{AuditEntry, AuditQuery, Availability, LangBot};

use crate::package::Package;
use crate::plugin::{Load, Plugin};
use crate::quotas::Quotas;

/// Loads and installs plugins, and keeps their data. Clones share everything.
#[derive(Clone)]
pub struct Host {
    pub(crate) core: witcell_core::Host,
    pub(crate) stores: Arc<Stores>,
    pub(crate) built_with: Arc<BuiltWith>,
}

/// What its builder was given, and settings are applied to.
pub(crate) struct BuiltWith {
    pub instances: u32,
    pub quotas: Quotas,
}

impl Host {
    /// The same host, acting in another tenant. Tenants share compiled code and
    /// nothing else. A new host acts in the tenant `default`.
    pub fn tenant(&self, id: &str) -> Result<Self> {
        Ok(Self { core: self.core.tenant(id)?, ..self.clone() })
    }

    /// The same host, acting for a member with just these permissions. Changing an installation
    /// then needs `resource.manage`, granting a workspace operation needs its permission too,
    /// and reading the audit log needs `audit.view`. Grants outlive the member's role.
    pub fn for_member(&self, permissions: &[impl AsRef<str>]) -> Self {
        Self { core: self.core.for_member(permissions), ..self.clone() }
    }

    /// Defines a host function with no Rust types: they come from each component that imports it.
    ///
    /// `name` is a function such as `acme:shop/customers#lookup`, with or without a version, or a whole interface, or `*`
    /// for every import that nothing else provides. `service:ID` defines a service. A plugin needs `permission`, which
    /// for a service is its id unless you name one.
    ///
    /// The future is dropped when the call stops. If it fails, the call does, with your error as the source of one whose
    /// message says nothing of it.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> witcell::Result<()> {
    /// # let home = tempfile::tempdir().unwrap();
    /// # let host = witcell::Host::open(home.path()).await?;
    /// host.define("acme:shop/customers#lookup", Some("shop.customers"), async |request| {
    ///     let arguments = serde_json::json!(request.arguments());
    ///     Ok(request.answer(&serde_json::json!({ "tier": if arguments["id"] == "ada" { "gold" } else { "basic" } })))
    /// })?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn define<F>(
        &self,
        name: &str,
        permission: Option<&str>,
        run: impl Fn(HostRequest) -> F + Send + Sync + 'static,
    ) -> Result<()>
    where
        F: Future<Output = Result<HostAnswer>> + Send + 'static,
    {
        self.core.define(name, permission, run)
    }

    /// Loads a plugin folder, a package or a bare component without installing it, and
    /// with no grants. Its data is kept under its path. Add grants, then await it.
    pub fn load(&self, path: impl Into<PathBuf>) -> Load {
        Load(self.core.load(path))
    }

    /// The same for a component or a package in memory. Its data is kept under `name`.
    pub fn load_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Load {
        Load(self.core.load_bytes(name, bytes))
    }

    /// Compiles a package's workers and checks it against this host, without running
    /// or installing anything. Returns warnings about what is allowed but unlikely to be meant,
    /// and about the operations that an upgrade to it would remove or change.
    pub async fn check(&self, package: &Package) -> Result<Vec<String>> {
        self.core.check(&package.0).await
    }

    /// The same, with what `consent` accepts of a package.
    pub async fn check_with(&self, package: &Package, consent: &Consent) -> Result<Vec<String>> {
        self.core.check_with(&package.0, consent).await
    }

    /// Fails unless the package is signed as `consent` and this host's trusted signers demand. Installing does this first.
    pub fn check_signer(&self, package: &Package, consent: &Consent) -> Result<()> {
        self.core.check_signer(&package.0, consent)
    }

    /// Makes a package of a bare component, so that it can be installed or signed. It declares the permissions that the
    /// component's imports need, and leaves its hosts and its config to whoever installs it.
    pub async fn package_component(&self, id: &str, version: &str, component: Vec<u8>) -> Result<Package> {
        self.core.package_component(id, version, component).await.map(Package)
    }

    /// What installing or upgrading to this package would ask for, beyond the grants that carry over.
    pub async fn asks(&self, package: &Package) -> Result<Vec<Ask>> {
        self.core.asks(&package.0).await
    }

    /// Compiles a package's workers and installs it in this tenant. `consent` must
    /// cover its required permissions. An id that is installed, or whose data was
    /// kept, needs [`Host::upgrade`].
    pub async fn install(&self, package: &Package, consent: Consent) -> Result<Installation> {
        self.check_account()?;
        self.core.install(&package.0, consent).await
    }

    /// Replaces an installed or uninstalled plugin and keeps its data. It keeps the
    /// grants that the new version still declares, and gains only those in `consent`.
    /// Calls that have begun finish on the old version, unless it loses a grant.
    pub async fn upgrade(&self, package: &Package, consent: Consent) -> Result<Installation> {
        self.check_account()?;
        self.core.upgrade(&package.0, consent).await
    }

    /// Goes back to a version that is [kept](Installation::kept_versions), by default the latest, as an upgrade would.
    /// It gets back the grants that it had and that upgrades have dropped. What newer versions have stored stays.
    pub async fn rollback(&self, id: &str, version: Option<&str>, consent: Consent) -> Result<Installation> {
        self.check_account()?;
        self.core.rollback(id, version, consent).await
    }

    /// The installed plugin with this id, ready to run. Every call gives the same
    /// workers, until the plugin expires.
    pub async fn plugin(&self, id: &str) -> Result<Plugin> {
        self.core.plugin(id).await.map(Plugin)
    }

    /// Like [`plugin`](Self::plugin), for a call that has this `timeout`: it fails if the store is silent for that
    /// long. Compiling the plugin may take longer.
    pub async fn plugin_within(&self, id: &str, timeout: Duration) -> Result<Plugin> {
        self.core.plugin_within(id, timeout).await.map(Plugin)
    }

    /// The installation with this id, if there is one.
    pub async fn installation(&self, id: &str) -> Result<Option<Installation>> {
        self.core.installation(id).await
    }

    /// The tenant's installations, in the order of their ids.
    pub async fn installations(&self) -> Result<Vec<Installation>> {
        self.core.installations().await
    }

    /// Fires whenever those may have changed, through this host or through another on the same store.
    pub async fn watch_installations(&self) -> Result<tokio::sync::watch::Receiver<()>> {
        self.core.watch_installations().await
    }

    /// Adds grants, or sets config and secrets. Open sessions go on, and see the change.
    pub async fn grant(&self, id: &str, consent: Consent) -> Result<Installation> {
        self.core.grant(id, consent).await
    }

    /// Takes grants away, and expires the plugin's sessions. Hosts go with `net.fetch`, and a
    /// wildcard takes the workspace operations that it covers.
    pub async fn revoke(&self, id: &str, grants: &[impl AsRef<str> + Sync]) -> Result<Installation> {
        self.core.revoke(id, grants).await
    }

    /// Lets a disabled plugin run again.
    pub async fn enable(&self, id: &str) -> Result<Installation> {
        self.core.enable(id).await
    }

    /// Keeps a plugin from running, and expires its sessions. Its grants and data stay.
    pub async fn disable(&self, id: &str) -> Result<Installation> {
        self.core.disable(id).await
    }

    /// Removes a plugin with its grants and secrets. Its data and config stay for an upgrade.
    pub async fn uninstall(&self, id: &str) -> Result<()> {
        self.core.uninstall(id).await
    }

    /// Removes an installed or uninstalled plugin with all its data, and frees its id.
    pub async fn purge(&self, id: &str) -> Result<()> {
        self.core.purge(id).await
    }

    /// Counts memory that you are about to hold for this tenant, such as a request's body or an answer that its client
    /// has not read, against [its cap](crate::Bounds::tenant_memory). It fails with `Busy` if there is no room.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.core.reserve(bytes)
    }

    /// Puts a question to the other hosts on the same [store](crate::HostBuilder::store), and returns what their
    /// [answerers](crate::HostBuilder::answer_nodes) say within two seconds. With SQLite there are none.
    pub async fn ask_nodes(&self, question: &str) -> Result<Vec<String>> {
        self.core.ask_nodes(question).await
    }

    /// Fails while this host refuses the calls of installed plugins, because it cannot confirm their grants, and while
    /// SQLite's folder is full or read-only.
    pub async fn check_ready(&self) -> Result<()> {
        self.core.check_ready().await
    }

    /// Runs a [recording](crate::Recording::to_bytes) again, on the component in it or on that of `changed`.
    /// It needs no grant, and touches no storage or network.
    pub async fn replay(&self, recording: Vec<u8>, changed: Option<&Worker>) -> Result<Replay> {
        self.core.replay(recording, changed).await
    }

    /// Every operation of the workspace API, in the order of their ids, as this tenant has it.
    pub async fn workspace_operations(&self) -> Result<Vec<Availability>> {
        witcell_workspace::operations(&self.core).await
    }

    /// Makes a LangBot this tenant's workspace, or with `None` the local one again, whose data stays
    /// meanwhile. The setting is stored with its credentials, which plugins never see.
    pub async fn set_langbot(&self, langbot: Option<LangBot>) -> Result<()> {
        witcell_workspace::set_langbot(&self.core, langbot).await
    }

    /// Reads the tenant's audit log, newest first.
    pub async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        witcell_workspace::audit(&self.core, query).await
    }

    /// Waits until the calls so far are in the usage, the call log, and the journal that the local workspace reports from.
    /// That takes up to a second by itself, so call this before the process exits.
    pub async fn flush(&self) {
        tokio::join!(witcell_workspace::flush(self.core.state()), witcell_control::flush(&self.core.state().host));
    }

    /// Writes the data of every tenant, secrets included as they are stored, to a new file that only this account can read. The
    /// database is read as of one moment, so the host may go on serving. Returns how many there are of each thing.
    ///
    /// A damaged package or blob does not stop it. Each is logged as a warning that names its owner, and counted under
    /// `faults`. Dropping the future stops the export, and leaves no file.
    pub async fn export(&self, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        Upkeep::new(&self.core, &self.stores)?.export(file).await
    }

    /// Fills an empty store from an [export](Self::export). After a failure the store has no plugin or data from it,
    /// and the import can be repeated. A damaged package is left out, and reported as an export reports it.
    pub async fn import(&self, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        let counts = Upkeep::new(&self.core, &self.stores)?.import(file).await?;
        witcell_control::reload_accounts(&self.core).await?;
        if let Err(cause) = witcell_control::adopt_secrets(&self.core).await {
            tracing::warn!("all is imported, but this host cannot read the secrets: {}", cause.message());
        }
        Ok(counts)
    }

    /// Checks the database, the packages, the blobs and the quotas of every tenant. The host may go on serving.
    pub async fn check_store(&self) -> Result<Diagnosis> {
        Upkeep::new(&self.core, &self.stores)?.check_store().await
    }

    /// Like [`check_store`](Self::check_store), and also corrects counts, deletes the records of blobs whose bytes are
    /// gone and bytes that have no record, and gives unused space back.
    pub async fn repair_store(&self) -> Result<Diagnosis> {
        Upkeep::new(&self.core, &self.stores)?.repair_store().await
    }
}
