//! Reading what each tenant's plugins have used, and what is left of a budget.

use witcell_core::{Host, Result};

use crate::state::budget::{Budget, BudgetState};
use crate::state::control::Control;
use crate::state::writer::flush;
use crate::store::Usage;
use crate::time;

/// Which usage to read. By default it is all of one tenant's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UsageQuery {
    /// The first day, such as `2026-03-01`, or `30d` for the one that long ago.
    pub since: Option<String>,
    /// Whether to read that of all tenants, which needs an owner.
    pub all_tenants: bool,
}

/// In the order of tenants, days and plugins.
pub async fn usage(host: &Host, query: UsageQuery) -> Result<Vec<Usage>> {
    let control = if query.all_tenants { Control::for_owner(host)? } else { Control::for_viewer(host)? };
    let since = query.since.as_deref().map(time::parse).transpose()?.map(|time| time::day(time).to_string());
    let since = since.unwrap_or_default();
    flush(&host.state().host).await;
    let mut rows = control.store.usage((!query.all_tenants).then_some(&*host.state().id), since).await?;
    rows.sort_by(|a, b| (&a.tenant, &a.day, &a.plugin_id).cmp(&(&b.tenant, &b.day, &b.plugin_id)));
    Ok(rows)
}

/// The budget of the tenant which `host` acts in, if its plan has one.
pub async fn budget(host: &Host) -> Result<Option<BudgetState>> {
    let (control, tenant, day) = (Control::for_viewer(host)?, host.state(), time::day(time::now()));
    let Some(budget) = tenant.plan_part::<Budget>() else { return Ok(None) };
    flush(&tenant.host).await;
    Ok(Some(budget.state(day, control.spent(&tenant.id, budget, day).await?)))
}
