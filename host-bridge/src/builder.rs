//! The settings of a host, and putting it together from the core and the capabilities.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use witcell_agent::AgentBinding;
use witcell_control::{Control, Keys, LoggedCall};
use witcell_core::{
    Bounds, Caller, Compiler, EndedCall, Executor, HostAnswer, HostRequest, JsonText, Limits, Params, Result, Results,
    Threads,
};
use witcell_files::FileDialogs;
use witcell_net::Network;
use witcell_remote::ClientFunctions;
use witcell_storage::Storage;
use witcell_store::Stores;
use witcell_ui::Ui;
use witcell_workspace::{WorkspaceApi, WorkspaceError, WorkspaceOperation};

use crate::host::{BuiltWith, Host};
use crate::inspect::Inspector;
use crate::location::Location;
use crate::quotas::Quotas;
use crate::settings::Settings;

/// Configures a [`Host`]. Every setting has a default.
#[must_use]
pub struct HostBuilder {
    core: witcell_core::HostBuilder,
    home: Option<PathBuf>,
    quotas: Quotas,
    network: Network,
    workspace: WorkspaceApi,
    location: Location,
    bounds: Bounds,
    settings: Settings,
    keys: Option<Keys>,
    on_failure: Option<Box<OnFailure>>,
}

type OnFailure = dyn Fn(&LoggedCall) + Send + Sync;

impl Host {
    /// A host with default settings that keeps its state in the folder `home`.
    pub async fn open(home: impl Into<PathBuf>) -> Result<Self> {
        Self::builder(home).build().await
    }

    /// Starts configuring a host that keeps its state in the folder `home`.
    pub fn builder(home: impl Into<PathBuf>) -> HostBuilder {
        let home = home.into();
        HostBuilder { home: Some(home.clone()), ..Self::in_memory() }.cache(home.join("cache"))
    }

    /// Starts configuring a host that writes nothing to disk. What it stores ends with it, and its workspaces have no skills.
    pub fn in_memory() -> HostBuilder {
        let (quotas, network, location, bounds, settings, keys, on_failure) = Default::default();
        let (core, workspace) = (witcell_core::Host::builder(), WorkspaceApi::new(None));
        HostBuilder { core, home: None, quotas, network, workspace, location, bounds, settings, keys, on_failure }
    }
}

impl HostBuilder {
    /// Sets the limits of workers whose manifest asks for none. The ceilings cap them.
    pub fn limits(self, limits: Limits) -> Self {
        Self { core: self.core.limits(limits), ..self }
    }

    /// Sets the most that a manifest may ask for.
    pub fn ceilings(self, ceilings: Limits) -> Self {
        Self { core: self.core.ceilings(ceilings), ..self }
    }

    /// Puts those limits that are given in place of every manifest's, whatever the ceilings say.
    pub fn override_limits(self, fuel: Option<u64>, timeout: Option<Duration>, memory: Option<u64>) -> Self {
        Self { core: self.core.override_limits(fuel, timeout, memory), ..self }
    }

    /// Sets the limits that hold for every worker.
    pub fn bounds(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// Sets how much each plugin may store, fetch and send.
    pub fn quotas(mut self, quotas: Quotas) -> Self {
        self.quotas = quotas;
        self
    }

    /// Applies an operator's settings file. [`Host::reload`] replaces them.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Encrypts secrets and LangBot's credentials in the store and in exports. Those that are stored already are
    /// converted as the host is built, which fails if one of them needs another key.
    pub fn keys(self, keys: Keys) -> Self {
        Self { keys: Some(keys), ..self }
    }

    /// Tells `observe` of each failed call as it goes into the [call log](Host::calls). It must not block.
    pub fn on_failure(self, observe: impl Fn(&LoggedCall) + Send + Sync + 'static) -> Self {
        Self { on_failure: Some(Box::new(observe)), ..self }
    }

    /// Lets every worker, in every tenant, read `folder` at an absolute `path` such as `/data`. It takes the place of
    /// a manifest's mount there.
    pub fn mount(self, folder: impl Into<PathBuf>, path: impl Into<String>) -> Self {
        Self { core: self.core.mount(folder, path), ..self }
    }

    /// Sets an environment variable for every worker, in every tenant.
    pub fn env(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { core: self.core.env(name, value), ..self }
    }

    /// Installs and upgrades only to packages that one of these keys has signed, or has signed over to their signer.
    pub fn trusted_signers(self, signers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { core: self.core.trusted_signers(signers), ..self }
    }

    /// Chooses where guest code runs.
    pub fn executor(self, executor: Executor) -> Self {
        Self { core: self.core.executor(executor), ..self }
    }

    /// Compiles in a child process. Use one for components from strangers: in this
    /// process, a compilation can be neither stopped nor capped.
    pub fn compiler(self, compiler: Compiler) -> Self {
        Self { core: self.core.compiler(compiler), ..self }
    }

    /// Keeps compiled code in this private folder, and not in the home folder. Whoever can write to it can run native code.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { core: self.core.cache(folder), ..self }
    }

    /// Keeps installations and data in the PostgreSQL database at this URL, which several hosts may share, and not in
    /// the home folder. It needs the feature `postgres`.
    pub fn store(mut self, url: impl Into<String>) -> Self {
        self.location.store = Some(url.into());
        self
    }

    /// Keeps the bytes of blobs, and with a [store](Self::store) those of packages, at `s3://BUCKET/PREFIX` or in a
    /// shared folder. It needs the feature `postgres`.
    pub fn blobs(mut self, url: impl Into<String>) -> Self {
        self.location.blobs = Some(url.into());
        self
    }

    /// Keeps installations and data in these stores, which may be in memory or your own, whatever [`store`](Self::store)
    /// and [`blobs`](Self::blobs) say. Exports and repairs need stores that are one database.
    pub fn stores(mut self, stores: Stores) -> Self {
        self.location.given = Some(stores);
        self
    }

    /// Adds a capability of your own.
    pub fn capability(self, capability: impl witcell_core::Capability) -> Self {
        Self { core: self.core.capability(capability), ..self }
    }

    /// Answers other hosts' [questions](Host::ask_nodes), given the tenant. It must not block, and an answer of
    /// more than 7,000 bytes may be dropped.
    pub fn answer_nodes(mut self, answer: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.location.answerer = Some(Arc::new(answer));
        self
    }

    /// Gives each receipt a [recording](crate::Receipt::recording), until an instance's calls and their answers pass `max_bytes`.
    pub fn record(self, max_bytes: usize) -> Self {
        Self { core: self.core.record(max_bytes), ..self }
    }

    /// Lets components import WASI 0.3. It is off by default, since wasmtime 48 makes no security releases for it.
    pub fn wasi_0_3(self, is_on: bool) -> Self {
        Self { core: self.core.wasi_0_3(is_on), ..self }
    }

    /// Gives each receipt [samples](crate::Receipt::samples). Calls take several times as long.
    pub fn sample(self) -> Self {
        Self { core: self.core.sample(), ..self }
    }

    /// Answers plugins' HTTP requests in place of the network. Grants are checked and secrets added before, and
    /// redirects are followed after.
    pub fn answer_fetches<F>(mut self, answer: impl Fn(http::Request<Vec<u8>>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<http::Response<Vec<u8>>>> + Send + 'static,
    {
        self.network.answer_fetches(answer);
        self
    }

    /// Lets plugins reach those private, loopback and link-local addresses for which
    /// `allows` is true. They still need a grant for the host.
    pub fn allow_addresses(mut self, allows: impl Fn(IpAddr) -> bool + Send + Sync + 'static) -> Self {
        self.network.allow_addresses(allows);
        self
    }

    /// Trusts a certificate authority, given in DER, besides the system's.
    pub fn root_certificate(mut self, der: Vec<u8>) -> Self {
        self.network.roots.push(der.into());
        self
    }

    /// Ends each denial with your words on how a user gives the missing grant.
    /// `hint` gets the grant, or `address` for a refused one, and the plugin's id if it is installed.
    pub fn grant_hint(self, hint: fn(&str, Option<&str>) -> String) -> Self {
        Self { core: self.core.grant_hint(hint), ..self }
    }

    /// Tells `observe` of every call of a worker as it ends, whoever has made it. It runs on the call's
    /// task, so it must not block. A call whose future is dropped is not reported.
    pub fn on_call(self, observe: impl Fn(&EndedCall<'_>) + Send + Sync + 'static) -> Self {
        Self { core: self.core.on_call(observe), ..self }
    }

    /// Registers a service that plugins with `permission` may call, from workers and as frames.
    /// `serve` gets the method's name and its params.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> witcell::Result<()> {
    /// # let home = tempfile::tempdir().unwrap();
    /// # let home = home.path();
    /// let host = witcell::Host::builder(home)
    ///     .service("acme.whoami", "acme.identity", |caller, _method, _params| async move {
    ///         Ok(serde_json::json!({ "tenant": caller.tenant() }).into())
    ///     })
    ///     .build()
    ///     .await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn service<F>(
        self,
        id: &str,
        permission: &str,
        serve: impl Fn(Caller, String, JsonText) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<JsonText>> + Send + 'static,
    {
        Self { core: self.core.service(id, permission, serve), ..self }
    }

    /// Serves an operation of the workspace API in every tenant, in place of its backend. The gate has
    /// checked the grant and the arguments, and it redacts and records the result. If the operation
    /// changes an endpoint, `serve` must not keep the secrets that were stored for the old one.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> witcell::Result<()> {
    /// # let home = tempfile::tempdir().unwrap();
    /// # let home = home.path();
    /// let host = witcell::Host::builder(home)
    ///     .workspace_handler("bot.list", |caller, _arguments| async move {
    ///         Ok(serde_json::json!([{ "name": format!("{}'s helpdesk", caller.tenant()) }]))
    ///     })
    ///     .build()
    ///     .await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn workspace_handler<F>(mut self, id: &str, serve: impl Fn(Caller, Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, WorkspaceError>> + Send + 'static,
    {
        self.workspace.handle(id, serve);
        self
    }

    /// Adds an operation of your own to the workspace API, with its [handler](Self::workspace_handler).
    pub fn workspace_operation<F>(
        mut self,
        operation: WorkspaceOperation,
        serve: impl Fn(Caller, Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, WorkspaceError>> + Send + 'static,
    {
        let id = operation.id.clone();
        self.workspace.add(operation);
        self.workspace_handler(&id, serve)
    }

    /// Adds a permission of your own, for manifests to declare and [`Caller::require`] to check.
    pub fn permission(self, name: impl Into<String>) -> Self {
        Self { core: self.core.permission(name), ..self }
    }

    /// Defines a function of your own WIT for workers to import.
    ///
    /// Parameters and results are tuples. The call is counted and charged for like
    /// a built-in one, and its future is dropped if the call stops.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> witcell::Result<()> {
    /// # let home = tempfile::tempdir().unwrap();
    /// # let home = home.path();
    /// // interface prices { lookup: func(sku: string) -> result<u32, string>; }
    /// let host = witcell::Host::builder(home)
    ///     .permission("shop.prices")
    ///     .import("acme:shop/prices@1.0.0", "lookup", |caller, (sku,): (String,)| async move {
    ///         let price = caller.require("shop.prices").map(|()| 100 * sku.len() as u32);
    ///         (price.map_err(|denied| denied.to_string()),)
    ///     })
    ///     .build()
    ///     .await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn import<P, R, F>(
        self,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> F + Send + Sync + 'static,
    ) -> Self
    where
        P: Params,
        R: Results,
        F: Future<Output = R> + Send + 'static,
    {
        Self { core: self.core.import(interface, function, run), ..self }
    }

    /// Like [`import`](Self::import), and faster, for a function that answers at once. It must not block.
    pub fn import_sync<P: Params, R: Results>(
        self,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> R + Send + Sync + 'static,
    ) -> Self {
        Self { core: self.core.import_sync(interface, function, run), ..self }
    }

    /// Like [`Host::define`], before the host is built.
    pub fn define<F>(
        self,
        name: &str,
        permission: Option<&str>,
        run: impl Fn(HostRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<HostAnswer>> + Send + 'static,
    {
        Self { core: self.core.define(name, permission, run), ..self }
    }

    /// Opens the home folder, creating it if need be.
    pub async fn build(self) -> Result<Host> {
        let Self { core, home, quotas, mut network, mut workspace, location, mut bounds, settings, keys, on_failure } =
            self;
        let built_with = Arc::new(BuiltWith { instances: bounds.instances, quotas });
        bounds.instances = settings.instances(bounds.instances);
        let stores = Box::pin(location.open(home.as_deref(), &network)).await?;
        let (mut storage, mut agent) = (Storage::default(), AgentBinding::default());
        (storage.kv, storage.blobs, storage.bytes) = (stores.kv.clone(), stores.blobs.clone(), stores.bytes.clone());
        (workspace.store, workspace.activity) = (stores.workspace.clone(), stores.activity.clone());
        let skills = if stores.workspace.skills().is_some() { "skill-copies" } else { "skills" };
        workspace.skills = home.map(|home| home.join(skills));
        (storage.quotas, network.quotas, agent.quotas, workspace.quotas) =
            (quotas.storage(), quotas.net(), quotas.agent(), quotas.workspace());
        let threads = Threads::start("witcell-chores", NonZeroUsize::MIN)?;
        let core = core.bounds(bounds).quotas(quotas.core()).store(stores.installations.clone()).background(threads);
        let core = core.capability(network).capability(storage).capability(Ui).capability(FileDialogs);
        let core = core.capability(agent).capability(workspace).capability(Inspector).capability(ClientFunctions);
        let mut control = Control::new(stores.control.clone());
        on_failure.into_iter().for_each(|observe| control.on_failure(observe));
        let host =
            Host { core: Box::pin(core.capability(control).build()).await?, stores: Arc::new(stores), built_with };
        Box::pin(host.reload(&settings)).await?;
        if let Some(keys) = keys {
            Box::pin(host.set_keys(keys)).await?;
        }
        Ok(host)
    }
}
