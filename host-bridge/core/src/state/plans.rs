//! Which plan each tenant has, and applying a change of that to what is running.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use witcell_runtime::Bounds;

use crate::ids::TenantId;
use crate::state::host::{HostState, Tenant};
use crate::state::plan::Plan;
use crate::state::plugin::PluginState;
use crate::state::tenant::TenantState;

pub(crate) struct Plans {
    pub usual: Arc<Plan>,
    pub own: HashMap<TenantId, Arc<Plan>>,
}

impl Plans {
    pub fn of(&self, tenant: &TenantId) -> Arc<Plan> {
        self.own.get(tenant).unwrap_or(&self.usual).clone()
    }
}

impl HostState {
    /// A plan with what the host was built with.
    pub fn base_plan(&self) -> Plan {
        self.settings.plan(*self.runtime.bounds())
    }

    /// Gives some tenants plans of their own, and all others the `usual` one. Running calls keep their limits.
    pub fn set_plans(&self, usual: Arc<Plan>, own: HashMap<TenantId, Arc<Plan>>) {
        let mut plugins = Vec::new();
        let tenants = self.tenants.lock();
        let plans = Plans { usual, own };
        for (id, tenant) in tenants.iter().filter(|(id, tenant)| !Arc::ptr_eq(&tenant.plan.read(), &plans.of(id))) {
            tenant.set_plan(plans.of(id), self.runtime.bounds());
            plugins.extend(tenant.plugins.lock().iter().filter_map(std::sync::Weak::upgrade));
        }
        *self.plans.write() = plans;
        drop(tenants);
        plugins.iter().for_each(|plugin| plugin.settle_limits());
    }
}

impl TenantState {
    pub(super) fn set_plan(&self, plan: Arc<Plan>, usual: &Bounds) {
        let before = std::mem::replace(&mut *self.plan.write(), plan.clone());
        // A tenant that has never had other bounds than the host's reads those without a lock.
        if plan.bounds != *usual || before.bounds != *usual {
            self.tenancy.set_bounds(plan.bounds);
        }
        self.tenancy.set_recording(plan.recording);
    }
}

impl Tenant {
    /// What it may use now.
    pub fn plan(&self) -> Arc<Plan> {
        self.shared().plan.read().clone()
    }

    /// A capability's part of that, if the plan has one.
    pub fn plan_part<T: Any + Copy>(&self) -> Option<T> {
        self.shared().plan.read().part().copied()
    }
}

impl PluginState {
    /// Has its workers' limits follow its tenant's plan from now on.
    pub(super) fn follow_plan(self: &Arc<Self>) {
        let mut plugins = self.tenant.shared().plugins.lock();
        if plugins.len() == plugins.capacity() {
            plugins.retain(|plugin| plugin.strong_count() > 0);
        }
        plugins.push(Arc::downgrade(self));
        drop(plugins);
        self.settle_limits();
    }

    fn settle_limits(&self) {
        // Under the lock, so that an older plan never lands on a newer one.
        let plan = self.tenant.shared().plan.read();
        self.workers.iter().for_each(|worker| worker.limits.settle(&plan));
    }
}
