//! The settings of a host, and the imports and services of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use witcell_runtime::{
    Bounds, Compiler, Environment, Executor, Folder, JsonText, Limits, Params, Result, Results, RuntimeBuilder,
    Threads, blocking,
};

use crate::grant::Permission;
use crate::host::Host;
use crate::manifest::Asked;
use crate::package::parse_signer;
use crate::quotas::Quotas;
use crate::state::asks::OWN_PERMISSION;
use crate::state::caller::Caller;
use crate::state::capability::Capability;
use crate::state::definitions::{Definition, Definitions};
use crate::state::host::{HostState, Settings};
use crate::state::plan::Plan;
use crate::state::plans::Plans;
use crate::state::registry::Registry;
use crate::state::request::{HostAnswer, HostRequest};
use crate::state::worker::EndedCall;
use crate::store::{InstallationStore, MemoryInstallations};
use crate::{frames, imports, services, wasi};

/// Configures a [`Host`]. By default it has no capability, and keeps installations and compiled code in memory.
#[must_use]
pub struct HostBuilder {
    runtime: RuntimeBuilder,
    settings: Settings,
    store: Arc<dyn InstallationStore>,
    capabilities: Vec<Box<dyn Capability>>,
    /// The host's own imports and services.
    registry: Registry,
    permissions: Vec<String>,
    definitions: Vec<Definition>,
    threads: Option<Threads>,
    /// Folders of the host's, each with its path in a guest.
    mounts: Vec<(PathBuf, String)>,
    variables: Vec<(String, String)>,
}

impl Host {
    /// Starts configuring a host.
    pub fn builder() -> HostBuilder {
        let mut runtime = RuntimeBuilder::default();
        runtime.reserved = Some("witcell:host/");
        let settings = Settings {
            limits: Limits::default(),
            ceilings: Plan::CEILINGS,
            overrides: Default::default(),
            quotas: Quotas::default(),
            environment: Environment::default(),
            trusted_signers: None,
            hint: None,
            on_call: None,
        };
        let (capabilities, registry, permissions, definitions, threads, mounts, variables) = Default::default();
        HostBuilder {
            runtime,
            settings,
            store: Arc::new(MemoryInstallations::default()),
            capabilities,
            registry,
            permissions,
            definitions,
            threads,
            mounts,
            variables,
        }
    }
}

impl HostBuilder {
    /// Adds something that plugins can ask of the host.
    pub fn capability(mut self, capability: impl Capability) -> Self {
        self.capabilities.push(Box::new(capability));
        self
    }

    /// Keeps installations in this store.
    pub fn store(self, store: Arc<dyn InstallationStore>) -> Self {
        Self { store, ..self }
    }

    /// Does housekeeping on these threads, and not on the runtime that builds the host, which must else outlive it.
    pub fn background(self, threads: Threads) -> Self {
        Self { threads: Some(threads), ..self }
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
        self.settings.overrides = Asked { fuel, timeout, memory };
        self
    }

    /// Sets the limits that hold for every worker.
    pub fn bounds(mut self, bounds: Bounds) -> Self {
        self.runtime.bounds = bounds;
        self
    }

    /// Sets how much sessions and tenants may hold and send.
    pub fn quotas(mut self, quotas: Quotas) -> Self {
        self.settings.quotas = quotas;
        self
    }

    /// Lets every worker, in every tenant, read `folder` at an absolute `path` such as `/data`. It takes the place of
    /// a manifest's mount there.
    pub fn mount(mut self, folder: impl Into<PathBuf>, path: impl Into<String>) -> Self {
        self.mounts.push((folder.into(), path.into()));
        self
    }

    /// Sets an environment variable for every worker, in every tenant.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Installs and upgrades only to packages that one of these keys has signed, or has signed over to their signer.
    pub fn trusted_signers(mut self, signers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.trusted_signers = Some(signers.into_iter().map(Into::into).collect());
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

    /// Keeps compiled code in this private folder. Whoever can write to it can run native code.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.runtime.cache = Some(folder.into());
        self
    }

    /// Gives each receipt a [recording](crate::Receipt::recording), until an instance's calls and their answers pass `max_bytes`.
    pub fn record(mut self, max_bytes: usize) -> Self {
        self.runtime.recording = Some(max_bytes);
        self
    }

    /// Lets components import WASI 0.3. It is off by default, since wasmtime 48 makes no security releases for it.
    pub fn wasi_0_3(mut self, is_on: bool) -> Self {
        self.runtime.wasi_0_3 = is_on;
        self
    }

    /// Gives each receipt [samples](crate::Receipt::samples). Calls take several times as long.
    pub fn sample(mut self) -> Self {
        self.runtime.sampling = true;
        self
    }

    /// Ends each denial with your words on how a user gives the missing grant.
    /// `hint` gets the grant, and the plugin's id if it is installed.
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
    pub fn service<F>(
        mut self,
        id: &str,
        permission: &str,
        serve: impl Fn(Caller, String, JsonText) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<JsonText>> + Send + 'static,
    {
        services::define(&mut self.registry, id, permission, serve);
        self.permission(permission)
    }

    /// Adds a permission of your own, for manifests to declare and [`Caller::require`] to check.
    pub fn permission(mut self, name: impl Into<String>) -> Self {
        self.permissions.push(name.into());
        self
    }

    /// Defines a function of your own WIT for workers to import.
    ///
    /// Parameters and results are tuples. The call is counted and charged for like
    /// a built-in one, and its future is dropped if the call stops.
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
        self.registry.imports.async_func(interface, function, move |call, params| run(Caller::of(&call), params));
        self
    }

    /// Like [`import`](Self::import), and faster, for a function that answers at once. It must not block.
    pub fn import_sync<P: Params, R: Results>(
        mut self,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> R + Send + Sync + 'static,
    ) -> Self {
        self.registry.imports.func(interface, function, move |call, params| run(Caller::of(&call), params));
        self
    }

    /// Like [`Host::define`], before the host is built.
    pub fn define<F>(
        mut self,
        name: &str,
        permission: Option<&str>,
        run: impl Fn(HostRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<HostAnswer>> + Send + 'static,
    {
        self.definitions.push(Definition::new(name, permission, run));
        self
    }

    /// Builds the host, and starts its capabilities.
    pub async fn build(self) -> Result<Host> {
        let Self { mut runtime, mut settings, store, capabilities, mut registry, permissions, threads, .. } = self;
        for (folder, path) in &self.mounts {
            settings.environment.mount(path, Folder::open(folder)?)?;
        }
        self.variables.iter().try_for_each(|(name, value)| settings.environment.set_variable(name, value))?;
        for signer in settings.trusted_signers.iter_mut().flatten() {
            *signer = parse_signer(signer).map_err(|error| error.about("`trusted_signers`"))?;
        }
        imports::register(&mut registry);
        wasi::register(&mut registry.imports);
        frames::register(&mut registry);
        capabilities.iter().for_each(|capability| capability.register(&mut registry));
        permissions.into_iter().for_each(|name| registry.permission(Permission::new(name, OWN_PERMISSION)));
        let Registry { imports, permissions, methods, services } = registry;
        let definitions = Arc::<Definitions>::default();
        let defined = definitions.clone();
        runtime.imports = imports;
        runtime.imports.by_name(move |name| defined.provider(name));
        let background =
            threads.as_ref().map_or_else(tokio::runtime::Handle::current, |threads| threads.handle().clone());
        let usual = Arc::new(settings.plan(runtime.bounds));
        let host = Arc::new(HostState {
            plans: Plans { usual, own: Default::default() }.into(),
            runtime: blocking(move || runtime.build()).await?,
            live: Default::default(),
            tenants: Default::default(),
            _threads: threads,
            store,
            settings,
            capabilities,
            permissions: permissions.into(),
            definitions,
            methods,
            services,
            background,
        });
        self.definitions.into_iter().try_for_each(|definition| host.define(definition))?;
        for capability in &host.capabilities {
            capability.start(&host).await?;
        }
        Ok(Host::new(host))
    }
}
