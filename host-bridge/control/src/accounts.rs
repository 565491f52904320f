//! Which plan each tenant is on, and whether it is enabled. Every host keeps all of that in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use witcell_core::ids::{TenantId, random_id};
use witcell_core::{Error, ErrorCode, Host, HostState, Plan, Result, Tenant, invalid_request};

use crate::control::Control;
use crate::store::{AccountChange, AccountRow};
use crate::writer::flush;

/// The mark that changes with every account.
const STAMP: &str = "accounts";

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
    plans: Option<Plans>,
    accounts: HashMap<TenantId, AccountRow>,
    stamp: Option<String>,
}

impl Directory {
    fn account(&self, tenant: &TenantId) -> Account {
        let row = self.accounts.get(tenant);
        let plan = row.and_then(|row| row.plan.clone());
        Account { id: tenant.to_string(), plan, enabled: row.is_none_or(|row| row.is_enabled) }
    }

    fn plan(&self, name: &str) -> Option<&Arc<Plan>> {
        self.plans.as_ref()?.named.get(name)
    }

    /// Why the tenant may run nothing, if that is so.
    pub fn bar(&self, tenant: &TenantId) -> Option<Error> {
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
    async fn apply(&self, host: &Arc<HostState>, plans: Option<Plans>) -> Result<()> {
        let _applying = self.applying.lock().await;
        let before = self.directory.read().clone();
        let (stamp, rows) = (self.store.mark(STAMP).await?, self.store.accounts().await?);
        let accounts = rows.into_iter().map(|row| Ok((TenantId::parse(&row.tenant)?, row))).collect::<Result<_>>()?;
        let next = Arc::new(Directory { plans: plans.or_else(|| before.plans.clone()), accounts, stamp });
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
        let is_current = stamp == self.directory.read().stamp;
        if is_current { Ok(()) } else { self.apply(host, None).await }
    }

    async fn change(&self, Tenant { host, id, .. }: &Tenant, change: AccountChange) -> Result<Account> {
        self.store.change_account(id, change, (STAMP, random_id())).await?;
        self.apply(host, None).await?;
        flush(host).await;
        Ok(self.directory.read().account(id))
    }
}

/// Replaces the host's plans. It changes nothing if that would take away a plan that a tenant is on.
pub async fn set_plans(host: &Host, plans: Plans) -> Result<()> {
    let control = Control::for_owner(host)?;
    control.apply(&host.state().host, Some(plans)).await?;
    if !control.standings.lock().is_empty() {
        flush(&host.state().host).await;
    }
    Ok(())
}

/// Has all hosts read the accounts again, after those were written behind their backs.
pub async fn reload_accounts(host: &Host) -> Result<()> {
    let control = Control::for_owner(host)?;
    control.store.set_mark(STAMP, random_id()).await?;
    control.apply(&host.state().host, None).await
}

/// The account of the tenant that `host` acts in.
pub fn account(host: &Host) -> Account {
    Control::of(&host.state().host).directory.read().account(&host.state().id)
}

/// Fails if that tenant is disabled, or on a plan that this host does not have.
pub fn check_account(host: &Host) -> Result<()> {
    Control::of(&host.state().host).directory.read().bar(&host.state().id).map_or(Ok(()), Err)
}

/// Those of all tenants that have an account, a token or an installation, in the order of their ids.
pub async fn accounts(host: &Host) -> Result<Vec<Account>> {
    let control = Control::for_owner(host)?;
    control.refresh_accounts(&host.state().host).await?;
    let tenants = control.tenants(&host.state().host).await?;
    Ok(tenants.iter().map(|id| control.directory.read().account(id)).collect())
}

/// Puts the tenant that `host` acts in on a plan, or with `None` on the settings for all.
pub async fn set_plan(host: &Host, plan: Option<&str>) -> Result<Account> {
    let control = Control::for_owner(host)?;
    let directory = control.directory.read().clone();
    if let Some(name) = plan.filter(|name| directory.plan(name).is_none()) {
        let names =
            Vec::from_iter(directory.plans.iter().flat_map(|plans| plans.named.keys()).map(|it| format!("{it:?}")));
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Err(invalid_request(format!("the settings have no plan \"{name:.64}\"; they have {names}")));
    }
    control.change(host.state(), AccountChange::Plan(plan.map(Into::into))).await
}

/// Lets that tenant's plugins be called, or no longer. Running calls finish.
pub async fn set_enabled(host: &Host, is_enabled: bool) -> Result<Account> {
    Control::for_owner(host)?.change(host.state(), AccountChange::Enabled(is_enabled)).await
}
