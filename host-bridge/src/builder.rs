//! The settings of a host, and the imports of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use witcell_runtime::RuntimeBuilder;
use witcell_runtime::wasmtime::component::{ComponentNamedList, Lift, Lower};

use crate::host::{Settings, Shared};
use crate::session::SessionState;
use crate::store::sqlite::Sqlite;
use crate::{Bounds, Compiler, Executor, Host, Limits, Payload, Quotas, Result, blocking, grants, wit};

/// Configures a [`Host`]. Every setting has a default.
#[must_use]
pub struct HostBuilder {
    home: PathBuf,
    runtime: RuntimeBuilder,
    settings: Settings,
}

impl HostBuilder {
    pub(crate) fn new(home: PathBuf) -> Self {
        let mut runtime = RuntimeBuilder::default();
        runtime.cache = Some(home.join("cache"));
        wit::define(&mut runtime.imports);
        let settings = Settings {
            limits: Limits::default(),
            ceilings: Limits::new(10_000_000_000_000, Duration::from_secs(3600), 2 << 30),
            quotas: Quotas::default(),
            permissions: grants::BUILT_IN.iter().map(|permission| permission.name.to_owned()).collect(),
        };
        Self { home, runtime, settings }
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

    /// Sets the limits that hold for every worker.
    pub fn bounds(mut self, bounds: Bounds) -> Self {
        self.runtime.bounds = bounds;
        self
    }

    /// Sets how much each plugin may store.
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
        P: ComponentNamedList + Lift + Payload + 'static,
        R: ComponentNamedList + Lower + Payload + 'static,
        F: Future<Output = R> + Send + 'static,
    {
        self.runtime
            .imports
            .async_func(interface, function, move |call, params| run(Caller(wit::session(&call).clone()), params));
        self
    }

    /// Opens the home folder, creating it if need be.
    pub async fn build(self) -> Result<Host> {
        blocking(move || {
            // The cache comes first, which creates the home as a private folder too.
            let runtime = self.runtime.build()?;
            let store = Box::new(Sqlite::open(&self.home.join("witcell.db"))?);
            Ok(Host::new(Shared { runtime, store, settings: self.settings, backlogs: Default::default() }))
        })
        .await
    }
}

/// Who is calling one of the host's own imports.
pub struct Caller(Arc<SessionState>);

impl Caller {
    /// The id in the plugin's manifest. It is the plugin's own claim.
    pub fn plugin_id(&self) -> &str {
        &self.0.plugin.manifest.id
    }

    /// The tenant that the plugin runs in.
    pub fn tenant(&self) -> &str {
        &self.0.plugin.space.tenant
    }

    /// The id of the session that the call belongs to.
    pub fn session_id(&self) -> &str {
        &self.0.id
    }

    /// Fails unless the plugin declares `permission` and was granted it.
    pub fn require(&self, permission: &str) -> Result<()> {
        self.0.plugin.grants.require(permission)
    }
}
