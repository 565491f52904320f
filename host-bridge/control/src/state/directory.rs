//! Which plan each tenant is on, and whether it is enabled. Every host keeps all of that in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use witcell_core::ids::{TenantId, random_id};
use witcell_core::{Error, ErrorCode, HostState, Plan, Result, Tenant, invalid_request};

use super::control::Control;
use super::writer::flush;
use crate::store::{AccountChange, AccountRow};

/// The mark that changes with every account.
pub(crate) const STAMP: &str = "accounts";

/// A tenant, as the operator has set it up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The tenant's id.
    pub id: String,
    /// The name of its plan, unless it has the settings for all.
    pub plan: Option<String>,
    /// Whether its plugins may be called.
    pub enabled: bool,
}

/// The plans that tenants can be on.
#[derive(Clone)]
pub struct Plans {
    /// For the tenants that are on none of the others.
    pub usual: Arc<Plan>,
    /// By name.
    pub named: BTreeMap<String, Arc<Plan>>,
}

#[derive(Default)]
pub(crate) struct Directory {
    pub plans: Option<Plans>,
    accounts: HashMap<TenantId, AccountRow>,
    stamp: Option<String>,
    /// Why the accounts have never been read, if that is so.
    failure: Option<Error>,
}

impl Directory {
    pub fn account(&self, tenant: &TenantId) -> Account {
        let row = self.accounts.get(tenant);
        let plan = row.and_then(|row| row.plan.clone());
        Account { id: tenant.to_string(), plan, enabled: row.is_none_or(|row| row.is_enabled) }
    }

    pub fn plan(&self, name: &str) -> Option<&Arc<Plan>> {
        self.plans.as_ref()?.named.get(name)
    }

    /// Why the tenant may run nothing, if that is so.
    pub fn bar(&self, tenant: &TenantId) -> Option<Error> {
        if self.failure.is_some() {
            return self.failure.clone();
        }
        let row = self.accounts.get(tenant)?;
        let (reason, message) = match &row.plan {
            _ if !row.is_enabled => ("tenant_disabled", "the operator has disabled this tenant".into()),
            // The settings for all may allow much more than its plan.
            Some(name) if self.plan(name).is_none() => {
                ("plan_unknown", format!("the tenant is on the plan {name:?}, which this host's settings do not have"))
            }
            _ => return None,
        };
        Some(Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "reason": reason })))
    }
}

impl Control {
    /// Reads the accounts, and puts them in force with `plans`, or with those that it has.
    pub(crate) async fn apply(&self, host: &Arc<HostState>, plans: Option<Plans>) -> Result<()> {
        let _applying = self.applying.lock().await;
        let before = self.directory.read().clone();
        let read = async { Ok((self.store.mark(STAMP).await?, self.store.accounts().await?)) };
        let ((stamp, rows), failure) = match read.await {
            // A host must start on a damaged store, to say what is damaged. It runs nothing meanwhile.
            Err(cause) if before.plans.is_none() => (Default::default(), Some(cause)),
            read => (read?, None),
        };
        let accounts = rows.into_iter().map(|row| Ok((TenantId::parse(&row.tenant)?, row))).collect::<Result<_>>()?;
        let next = Arc::new(Directory { plans: plans.or_else(|| before.plans.clone()), accounts, stamp, failure });
        let names = || next.accounts.iter().filter_map(|(tenant, row)| Some((tenant, row.plan.as_deref()?)));
        if let Some((tenant, name)) = names().find(|(_, name)| before.plan(name).is_some() && next.plan(name).is_none())
        {
            return Err(invalid_request(format!(
                "the plan {name:?} is missing, and the tenant {:?} is on it",
                &**tenant
            )));
        }
        if let Some(Plans { usual, .. }) = &next.plans {
            let own = names().filter_map(|(tenant, name)| Some((tenant.clone(), next.plan(name)?.clone())));
            host.set_plans(usual.clone(), own.collect());
        }
        *self.directory.write() = next.clone();
        let tenants = Vec::from_iter(self.standings.lock().keys().cloned());
        tenants.iter().for_each(|id| self.standing(id).follow_plan(&host.tenant(id.clone())));
        Ok(())
    }

    /// Hears of what other processes have changed.
    pub(crate) async fn refresh_accounts(&self, host: &Arc<HostState>) -> Result<()> {
        let stamp = self.store.mark(STAMP).await?;
        let known = self.directory.read().clone();
        let is_current = stamp == known.stamp && known.failure.is_none();
        if is_current { Ok(()) } else { self.apply(host, None).await }
    }

    pub(crate) async fn change(&self, Tenant { host, id, .. }: &Tenant, change: AccountChange) -> Result<Account> {
        self.store.change_account(id, change, (STAMP, random_id())).await?;
        self.apply(host, None).await?;
        flush(host).await;
        Ok(self.directory.read().account(id))
    }
}
