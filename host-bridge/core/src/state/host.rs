//! What all the tenants of a host share.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use witcell_runtime::{Environment, Limits, Result, Runtime, Threads};

use crate::error::invalid_request;
use crate::grant::Permission;
use crate::ids::TenantId;
use crate::manifest::Asked;
use crate::quotas::Quotas;
use crate::state::asks::OWN_PERMISSION;
use crate::state::capability::{Capability, GrantRules};
use crate::state::definitions::{Definition, Definitions};
use crate::state::live::Live;
use crate::state::method::Method;
use crate::state::plan::Plan;
use crate::state::plans::Plans;
use crate::state::registry::Service;
use crate::state::tenant::TenantState;
use crate::state::worker::EndedCall;
use crate::store::InstallationStore;

/// A host, as its capabilities see it.
pub struct HostState {
    pub(crate) runtime: Runtime,
    pub(crate) store: Arc<dyn InstallationStore>,
    pub(crate) settings: Settings,
    pub(crate) plans: RwLock<Plans>,
    pub(crate) capabilities: Vec<Box<dyn Capability>>,
    pub(crate) permissions: RwLock<BTreeMap<String, Permission>>,
    pub(crate) definitions: Arc<Definitions>,
    pub(crate) methods: HashMap<String, Method>,
    pub(crate) services: HashMap<String, Service>,
    pub(crate) live: Live,
    pub(crate) tenants: Mutex<HashMap<TenantId, Arc<TenantState>>>,
    pub(crate) background: Handle,
    /// Those that `background` runs on, if they are the host's own.
    pub(crate) _threads: Option<Threads>,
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
    /// The host's own mounts and variables, which every worker gets.
    pub environment: Environment,
    /// If there are any such, nothing else is installed.
    pub trusted_signers: Option<Vec<String>>,
    pub hint: Option<GrantHint>,
    pub on_call: Option<Arc<OnCall>>,
}

impl Settings {
    pub fn plan(&self, bounds: witcell_runtime::Bounds) -> Plan {
        let mut plan = Plan::new(self.limits, self.ceilings, bounds, self.quotas);
        plan.trusted_signers.clone_from(&self.trusted_signers);
        plan
    }
}

impl HostState {
    /// Where its installations are kept.
    pub fn store(&self) -> &dyn InstallationStore {
        &*self.store
    }

    /// The host, acting in a tenant.
    pub fn tenant(self: &Arc<Self>, id: TenantId) -> Tenant {
        Tenant::new(self.clone(), id)
    }

    /// One of its capabilities, by its type.
    pub fn capability<C: Capability>(&self) -> Result<&C> {
        let found = self.capabilities.iter().find_map(|capability| (&**capability as &dyn Any).downcast_ref());
        found.ok_or_else(|| invalid_request(format!("this host lacks the capability {}", std::any::type_name::<C>())))
    }

    /// Whether manifests can declare this permission here.
    pub fn has_permission(&self, name: &str) -> bool {
        self.permissions.read().contains_key(name)
    }

    pub(crate) fn define(&self, definition: Definition) -> Result<()> {
        if let Some(id) = definition.service_id().filter(|id| self.services.contains_key(*id)) {
            return Err(invalid_request(format!("this host has the service {id} already")));
        }
        let permission = definition.permission.clone();
        if let Some(name) = permission.as_ref().filter(|name| name.is_empty() || name.contains([':', '*', ','])) {
            return Err(invalid_request(format!(
                "{name:?} is no name for a permission, which looks like `shop.customers`"
            )));
        }
        self.definitions.add(definition)?;
        if let Some(name) = permission {
            self.permissions.write().entry(name.clone()).or_insert_with(|| Permission::new(name, OWN_PERMISSION));
        }
        Ok(())
    }

    /// The runtime for housekeeping, which goes on whatever becomes of the call that began it.
    pub fn background(&self) -> &Handle {
        &self.background
    }

    /// Starts housekeeping on that runtime. Work that must finish keeps the host in an `Arc`.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.background.spawn(work)
    }

    pub(crate) fn grant_rules(&self) -> impl Iterator<Item = &dyn GrantRules> {
        self.capabilities.iter().filter_map(|capability| capability.grant_rules())
    }
}

/// A host, acting in one tenant.
#[derive(Clone)]
pub struct Tenant {
    /// The host.
    pub host: Arc<HostState>,
    /// The tenant's id.
    pub id: TenantId,
    /// Looked up on first use, so that merely naming a tenant leaves nothing behind.
    shared: OnceLock<Arc<TenantState>>,
}

impl Tenant {
    pub(crate) fn new(host: Arc<HostState>, id: TenantId) -> Self {
        Self { host, id, shared: OnceLock::new() }
    }

    pub(crate) fn shared(&self) -> &TenantState {
        let new = || Arc::new(TenantState::new(self.host.plans.read().of(&self.id), self.host.runtime.bounds()));
        self.shared.get_or_init(|| self.host.tenants.lock().entry(self.id.clone()).or_insert_with(new).clone())
    }
}

/// Held by every public handle. Live plugins and the host point at each other, and dropping this breaks the cycle.
pub(crate) struct HostGuard(pub Arc<HostState>);

impl Drop for HostGuard {
    fn drop(&mut self) {
        self.0.live.clear();
        self.0.capabilities.iter().for_each(|capability| capability.stop(&self.0));
    }
}
