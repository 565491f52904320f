//! The settings of a host, and the imports and services of its own.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use witcell_runtime::{RuntimeBuilder, Threads};

use crate::capability::net::Network;
use crate::capability::services::Service;
use crate::host::{Settings, Shared};
use crate::store::Place;
use crate::{
    Bounds, Caller, Compiler, EndedCall, Executor, Host, JsonText, Limits, Params, Quotas, Result, Results,
    WorkspaceError, WorkspaceOperation, blocking, permission, wit,
};

/// Configures a [`Host`]. Every setting has a default.
#[must_use]
pub struct HostBuilder {
    home: PathBuf,
    runtime: RuntimeBuilder,
    settings: Settings,
    network: Network,
    place: Place,
}

impl HostBuilder {
    pub(crate) fn new(home: PathBuf) -> Self {
        let mut runtime = RuntimeBuilder::default();
        (runtime.cache, runtime.reserved) = (Some(home.join("cache")), Some(wit::PACKAGE));
        let settings = Settings {
            limits: Limits::default(),
            ceilings: Limits::new(10_000_000_000_000, Duration::from_secs(3600), 2 << 30),
            overrides: Default::default(),
            quotas: Quotas::default(),
            permissions: permission::BUILT_IN.iter().map(|permission| permission.name.to_owned()).collect(),
            services: Default::default(),
            catalogue: Default::default(),
            hint: None,
            on_call: None,
        };
        Self { home, runtime, settings, network: Network::default(), place: Place::default() }
    }

    /// Sets the limits of workers whose manifest asks for none. The ceilings cap them.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Sets the most that a manifest may ask for.
    pub fn ceilings(mut self, ceilings: Limits) -> Self {
        self.settings.ceilings = ceilings;
        self
    }

    /// Puts those limits that are given in place of every manifest's, whatever the ceilings say.
    pub fn override_limits(mut self, fuel: Option<u64>, timeout: Option<Duration>, memory: Option<u64>) -> Self {
        self.settings.overrides = crate::manifest::Asked { fuel, timeout, memory };
        self
    }

    /// Sets the limits that hold for every worker.
    pub fn bounds(mut self, bounds: Bounds) -> Self {
        self.runtime.bounds = bounds;
        self
    }

    /// Sets how much each plugin may store, fetch and send.
    pub fn quotas(mut self, quotas: Quotas) -> Self {
        self.settings.quotas = quotas;
        self
    }

    /// Chooses where guest code runs.
    pub fn executor(mut self, executor: Executor) -> Self {
        self.runtime.executor = executor;
        self
    }

    /// Compiles in a child process. Use one for components from strangers: in this
    /// process, a compilation can be neither stopped nor capped.
    pub fn compiler(mut self, compiler: Compiler) -> Self {
        self.runtime.compiler = Some(compiler);
        self
    }

    /// Keeps compiled code in this private folder, and not in the home folder. Whoever can write to it can run native code.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.runtime.cache = Some(folder.into());
        self
    }

    /// Keeps installations and data in the PostgreSQL database at this URL, which several hosts may share, and not in
    /// the home folder. It needs the feature `postgres`.
    pub fn store(mut self, url: impl Into<String>) -> Self {
        self.place.store = Some(url.into());
        self
    }

    /// Keeps the bytes of blobs, and with a [store](Self::store) those of packages, at `s3://BUCKET/PREFIX` or in a
    /// shared folder. It needs the feature `postgres`.
    pub fn blobs(mut self, url: impl Into<String>) -> Self {
        self.place.blobs = Some(url.into());
        self
    }

    /// Answers other hosts' [questions](Host::ask_nodes), given the tenant. It must not block, and an answer of
    /// more than 7,000 bytes may be dropped.
    pub fn answer_nodes(mut self, answer: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.place.answerer = Some(Arc::new(answer));
        self
    }

    /// Gives each receipt a [recording](crate::Receipt::recording), until an instance's calls and their answers pass `max_bytes`.
    pub fn record(mut self, max_bytes: usize) -> Self {
        self.runtime.recording = Some(max_bytes);
        self
    }

    /// Gives each receipt [samples](crate::Receipt::samples). Calls take several times as long.
    pub fn sample(mut self) -> Self {
        self.runtime.sampling = true;
        self
    }

    /// Answers plugins' HTTP requests in place of the network. Grants are checked and secrets added before, and
    /// redirects are followed after.
    pub fn answer_fetches<F>(mut self, answer: impl Fn(http::Request<Vec<u8>>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<http::Response<Vec<u8>>>> + Send + 'static,
    {
        self.network.stand_in = Some(Box::new(move |request| Box::pin(answer(request))));
        self
    }

    /// Lets plugins reach those private, loopback and link-local addresses for which
    /// `allows` is true. They still need a grant for the host.
    pub fn allow_addresses(mut self, allows: impl Fn(IpAddr) -> bool + Send + Sync + 'static) -> Self {
        self.network.policy.0 = Some(Arc::new(allows));
        self
    }

    /// Trusts a certificate authority, given in DER, besides the system's.
    pub fn root_certificate(mut self, der: Vec<u8>) -> Self {
        self.network.roots.push(der.into());
        self
    }

    /// Ends each denial with your words on how a user gives the missing grant.
    /// `hint` gets the grant, or `address` for a refused one, and the plugin's id if it is installed.
    pub fn grant_hint(mut self, hint: fn(&str, Option<&str>) -> String) -> Self {
        self.settings.hint = Some(hint);
        self
    }

    /// Tells `observe` of every call of a worker as it ends, whoever has made it. It runs on the call's
    /// task, so it must not block. A call whose future is dropped is not reported.
    pub fn on_call(mut self, observe: impl Fn(&EndedCall<'_>) + Send + Sync + 'static) -> Self {
        self.settings.on_call = Some(Arc::new(observe));
        self
    }

    /// Registers a service that plugins with `permission` may call, from workers and as frames.
    /// `serve` gets the method's name and its params.
    ///
    /// ```no_run
    /// # async fn example() -> witcell::Result<()> {
    /// let host = witcell::Host::builder("witcell-data")
    ///     .service("acme.whoami", "acme.identity", |caller, _method, _params| async move {
    ///         Ok(serde_json::json!({ "tenant": caller.tenant() }).into())
    ///     })
    ///     .build()
    ///     .await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn service<F>(
        mut self,
        id: &str,
        permission: &str,
        serve: impl Fn(Caller, String, JsonText) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<JsonText>> + Send + 'static,
    {
        let handler = Box::new(move |caller, method, params| Box::pin(serve(caller, method, params)) as _);
        self.settings.services.insert(id.into(), Service { permission: permission.into(), handler });
        self.permission(permission)
    }

    /// Serves an operation of the workspace API in every tenant, in place of its backend. The gate has
    /// checked the grant and the arguments, and it redacts and records the result. If the operation
    /// changes an endpoint, `serve` must not keep the secrets that were stored for the old one.
    ///
    /// ```no_run
    /// # async fn example() -> witcell::Result<()> {
    /// let host = witcell::Host::builder("witcell-data")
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
        self.settings
            .catalogue
            .handlers
            .insert(id.into(), Box::new(move |caller, arguments| Box::pin(serve(caller, arguments))));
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
        self.settings.catalogue.add(operation);
        self.workspace_handler(&id, serve)
    }

    /// Adds a permission of your own, for manifests to declare and [`Caller::require`] to check.
    pub fn permission(mut self, name: impl Into<String>) -> Self {
        self.settings.permissions.insert(name.into());
        self
    }

    /// Defines a function of your own WIT for workers to import.
    ///
    /// Parameters and results are tuples. The call is counted and charged for like
    /// a built-in one, and its future is dropped if the call stops.
    ///
    /// ```no_run
    /// # async fn example() -> witcell::Result<()> {
    /// // interface prices { lookup: func(sku: string) -> result<u32, string>; }
    /// let host = witcell::Host::builder("witcell-data")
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
        mut self,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> F + Send + Sync + 'static,
    ) -> Self
    where
        P: Params,
        R: Results,
        F: Future<Output = R> + Send + 'static,
    {
        self.runtime.imports.async_func(interface, function, move |call, params| run(wit::caller(&call), params));
        self
    }

    /// Like [`import`](Self::import), and faster, for a function that answers at once. It must not block.
    pub fn import_sync<P: Params, R: Results>(
        mut self,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> R + Send + Sync + 'static,
    ) -> Self {
        self.runtime.imports.func(interface, function, move |call, params| run(wit::caller(&call), params));
        self
    }

    /// Opens the home folder, creating it if need be.
    pub async fn build(self) -> Result<Host> {
        let Self { home, mut runtime, settings, network, place } = self;
        settings.catalogue.check(|id| settings.permissions.contains(id))?;
        wit::define(&mut runtime.imports, &settings.quotas);
        let (store, blobs) = Box::pin(place.open(&home, &network.roots)).await?;
        let shared = blocking(move || -> Result<_> {
            Ok(Arc::new(Shared {
                runtime: runtime.build()?,
                chores: Threads::start("witcell-chores", NonZeroUsize::MIN)?,
                live: Default::default(),
                tenants: Default::default(),
                journals: Default::default(),
                skills: home.join(if store.cluster().is_some() { "skill-copies" } else { "skills" }),
                store,
                blobs,
                network,
                settings,
            }))
        });
        let shared = shared.await?;
        Box::pin(shared.sweep()).await;
        shared.keep_sweeping();
        Ok(Host::new(shared))
    }
}
