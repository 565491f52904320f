//! The operator's settings file, and the plans that it makes. `docs/settings.md` has its keys.

mod tables;
mod values;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ipnet::IpNet;
use serde_json::json;
use witcell_control::{Budget, CallLog, Plans};
use witcell_core::ids::TenantId;
use witcell_core::{Bounds, Error, HostState, Limits, Plan, Result, invalid_request};

use self::tables::Table;
use crate::quotas::Quotas;

/// Limits, ceilings, bounds, quotas and budgets, for all tenants and by plan.
///
/// What a [`HostBuilder`](crate::HostBuilder) has changed from its default wins over the settings for all, and a plan
/// wins over both.
///
/// ```
/// let settings = witcell::Settings::parse("[plans.free]\nceilings = { timeout = '2s' }")?;
/// let builder = witcell::Host::in_memory().settings(settings);
/// # Ok::<_, witcell::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Settings(Arc<Table>);

impl Settings {
    /// Reads the TOML of a settings file. An error has the line.
    pub fn parse(text: &str) -> Result<Self> {
        let table: Table =
            toml::from_str(text).map_err(|cause| at(text, cause.span().unwrap_or_default(), cause.message()))?;
        for plan in table.plans.values() {
            let spans = plan.plans.keys().map(|name| (name.span(), "a plan has no `plans`"));
            let spans =
                spans.chain(plan.installations.iter().map(|it| (it.id.span(), "`installations` is no part of a plan")));
            let slots = plan
                .bounds
                .instances
                .iter()
                .map(|it| (it.span(), "`instances` is the whole host's; a plan has `tenant_instances`"));
            if let Some((span, problem)) = spans.chain(slots).next() {
                return Err(at(text, span, problem));
            }
        }
        Ok(Self(Arc::new(table)))
    }

    /// The same from a file. It blocks.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let text = std::fs::read_to_string(&path).map_err(|cause| invalid_request(cause.to_string()));
        let about = format!("cannot use the settings in {}", path.as_ref().display());
        text.and_then(|text| Self::parse(&text)).map_err(|error| error.about(about))
    }

    /// The host's instance slots, given those of its builder.
    pub(crate) fn instances(&self, built_with: u32) -> u32 {
        let own = self.0.bounds.instances.as_ref().filter(|_| built_with == Bounds::default().instances);
        own.map_or(built_with, |count| count.get_ref().0)
    }

    pub(crate) fn plans(&self, host: &HostState, quotas: Quotas) -> Plans {
        let plan = |own: Option<&Table>| {
            let (mut plan, mut quotas, mut call_log) = (host.base_plan(), quotas, CallLog::default());
            let mut budget = None;
            for (table, is_for_all) in [(&*self.0, true)].into_iter().chain(own.map(|table| (table, false))) {
                table.limits.apply(&mut plan.limits, is_for_all.then(Limits::default));
                table.ceilings.apply(&mut plan.ceilings, is_for_all.then_some(Plan::CEILINGS));
                table.bounds.apply(&mut plan.bounds, is_for_all.then(Bounds::default));
                table.quotas.apply(&mut quotas, is_for_all.then(Quotas::default));
                table.call_log.apply(&mut call_log, None);
                plan.recording =
                    table.call_log.record.map(|bytes| bytes.0).or(plan.recording).filter(|bytes| *bytes > 0);
                plan.kept_versions = table.upgrades.kept_versions.map_or(plan.kept_versions, |count| count.0);
                plan.confirms_breaking_changes =
                    table.upgrades.confirm_breaking.unwrap_or(plan.confirms_breaking_changes);
                budget = table.budget.as_ref().map(|it| Budget { fuel: it.fuel.0, per: it.per }).or(budget);
                if let Some(signers) =
                    table.trusted_signers.as_ref().filter(|_| !is_for_all || plan.trusted_signers.is_none())
                {
                    plan.trusted_signers = Some(signers.iter().map(|signer| signer.0.clone()).collect());
                }
            }
            plan.quotas = quotas.core();
            let plan = plan.with(quotas.storage()).with(quotas.net()).with(quotas.agent()).with(quotas.workspace());
            Arc::new(budget.into_iter().fold(plan.with(call_log), Plan::with))
        };
        let named = self.0.plans.iter().map(|(name, table)| (name.get_ref().clone(), plan(Some(table))));
        Plans { usual: plan(None), named: named.collect() }
    }

    /// The private addresses that single installations may reach, by their tenant and id.
    pub(crate) fn ranges(&self) -> HashMap<(TenantId, String), Arc<[IpNet]>> {
        let mut ranges = HashMap::<_, Vec<_>>::new();
        for installation in &self.0.installations {
            let key = (installation.tenant.0.clone(), installation.id.get_ref().0.to_string());
            ranges.entry(key).or_default().extend(installation.allow_addresses.iter().map(|range| range.0));
        }
        ranges.into_iter().map(|(key, ranges)| (key, ranges.into())).collect()
    }
}

fn at(text: &str, span: Range<usize>, problem: &str) -> Error {
    let line = 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
    let quoted = format!("{:.100}", text.lines().nth(line - 1).unwrap_or_default().trim_ascii());
    invalid_request(format!("line {line}: {problem}, in {quoted:?}")).with_details(json!({ "line": line }))
}
