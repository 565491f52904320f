//! What each tenant's plugins have used, by day.

use serde::{Deserialize, Serialize};
use witcell_core::{Host, Result};

use crate::control::Control;
use crate::time;
use crate::writer::flush;

/// The sum of the receipts of one plugin's calls on one day. A call that another has made is part of that one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The tenant's id.
    pub tenant: String,
    /// The plugin's id.
    pub plugin_id: String,
    /// In UTC, such as `2026-03-01`.
    pub day: String,
    /// The calls that have ended.
    pub calls: u64,
    /// Those of them that have failed or were cancelled.
    pub failed: u64,
    /// Their fuel.
    pub fuel: u64,
    /// The fuel of the starts of instances that they have caused.
    pub start_fuel: u64,
    /// Their wall time in microseconds.
    pub wall_us: u64,
}

impl Usage {
    /// Adds the counts of `more`.
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.failed += more.failed;
        self.fuel += more.fuel;
        self.start_fuel += more.start_fuel;
        self.wall_us += more.wall_us;
    }
}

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
