//! One of a plugin's workers, with its limits settled.

use std::sync::Arc;

use witcell_runtime::{
    Component, Ended, Environment, Error, Folder, HostCall, Lifecycle, Limits, Operation, Receipt, Result, Unsupported,
};

use crate::manifest;
use crate::manifest::WorkerSpec;
use crate::state::capability::CallObserver;
use crate::state::host::Tenant;
use crate::state::limits::WorkerLimits;
use crate::state::session::SessionState;

/// What [`HostBuilder::on_call`](crate::HostBuilder::on_call) is told.
#[derive(Debug)]
#[non_exhaustive]
pub struct EndedCall<'a> {
    /// The tenant's id.
    pub tenant: &'a str,
    /// The id in the manifest.
    pub plugin_id: &'a str,
    /// The worker's id in the manifest.
    pub worker_id: &'a str,
    /// As the caller has named it. The worker may have none such.
    pub operation: &'a str,
    /// Why it failed, if it did.
    pub error: Option<&'a Error>,
    /// What it cost.
    pub receipt: &'a Receipt,
}

/// One of a plugin's workers.
pub struct Worker {
    id: String,
    pub(crate) component: Component,
    pub(crate) runner: witcell_runtime::Worker,
    pub(crate) limits: WorkerLimits,
    pub(crate) requires: Vec<String>,
}

impl Worker {
    pub(crate) fn new(
        tenant: &Tenant,
        (id, spec): (&str, &WorkerSpec),
        is_installed: bool,
        (component, mounted): (Component, &Folder),
        listener: impl Fn(Lifecycle) + Send + Sync + 'static,
        observers: Arc<[CallObserver]>,
    ) -> Result<Self> {
        let invalid = |problem: String| manifest::invalid(format!("workers.{id} {problem}"));
        let limits = WorkerLimits::new(spec, tenant.host.settings.overrides);
        // A plan may have been lowered since it was installed, and then only cuts it down.
        if !is_installed {
            let plan = tenant.plan();
            let most = plan.bounds.worker_instances;
            if spec.instances.is_some_and(|count| count.get() > most) {
                return Err(invalid(format!("may have at most {most} instances on this host")));
            }
            limits.check(&plan).map_err(invalid)?;
        }
        for (service, interface) in &spec.provides {
            if !component.operations().iter().any(|operation| belongs_to(operation, interface)) {
                return Err(invalid(format!("provides {} as `{interface}`, but exports no such interface", service.0)));
            }
        }
        let mut environment = Environment::default();
        for (path, folder) in &spec.mounts {
            environment.mount(&path.0, mounted.subfolder(&folder.0).expect("the package was checked"))?;
        }
        environment.extend(&tenant.host.settings.environment)?;
        let (own_id, on_call) = (id.to_owned(), tenant.host.settings.on_call.clone());
        let observer = move |call: &Ended<'_>| {
            observers.iter().for_each(|observe| observe(&own_id, call));
            if let Some(observe) = on_call.as_ref().filter(|_| !call.was_dropped) {
                let Ended { scope, operation, error, receipt, .. } = *call;
                let plugin = &SessionState::of(scope).plugin;
                let (tenant, plugin_id) = (&*plugin.tenant.id, &*plugin.manifest.id);
                observe(&EndedCall { tenant, plugin_id, worker_id: &own_id, operation, error, receipt });
            }
        };
        let runner = witcell_runtime::Worker::new(
            &component,
            (spec.mode(), spec.recycle()),
            tenant.tenancy(),
            listener,
            observer,
        )
        .with_environment(environment);
        Ok(Self { id: id.into(), component, runner, limits, requires: spec.requires.clone() })
    }

    /// Its id in the manifest.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The exported functions that can be called.
    pub fn operations(&self) -> &[Operation] {
        self.component.operations()
    }

    /// Its operations and its named types, for generating a client. `docs/values.md` has the format.
    pub fn signatures(&self) -> serde_json::Value {
        self.component.signatures()
    }

    /// The exported functions that cannot be called, and why.
    pub fn unsupported(&self) -> &[Unsupported] {
        self.component.unsupported()
    }

    /// The interfaces that it imports.
    pub fn imports(&self) -> &[String] {
        self.component.imports()
    }

    /// The full names of the functions and resources that it imports and this host lacks. A call that reaches one fails.
    pub fn missing_imports(&self) -> Vec<&str> {
        self.component.missing_imports()
    }

    /// The names of the policies that its manifest declares.
    pub fn policies(&self) -> impl Iterator<Item = &str> {
        self.limits.policies.keys().map(String::as_str)
    }

    /// How many of its calls are running, and how many are queued.
    pub fn load(&self) -> (usize, usize) {
        self.runner.load()
    }

    /// Whether a host function was called by an instance of this worker.
    pub fn has_made(&self, call: &HostCall<'_>) -> bool {
        call.runs_on(&self.runner)
    }

    /// The limits of a call that names no policy.
    #[inline]
    pub fn limits(&self) -> Limits {
        self.limits.usual()
    }
}

/// `interface` is a short name such as `search`, or a full one with or without its version.
pub(crate) fn belongs_to(operation: &Operation, interface: &str) -> bool {
    let Some((full, _)) = operation.wit_name().split_once('#') else { return false };
    let unversioned = full.split('@').next().unwrap_or(full);
    let short = unversioned.rsplit('/').next().unwrap_or(unversioned);
    [full, unversioned, short].contains(&interface.replace('_', "-").as_str())
}
