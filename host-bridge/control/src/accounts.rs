//! Putting tenants on plans, and disabling them.

use witcell_core::ids::random_id;
use witcell_core::{Host, Result, invalid_request};

use crate::state::control::Control;
use crate::state::directory::{Account, Plans, STAMP};
use crate::state::writer::flush;
use crate::store::AccountChange;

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
