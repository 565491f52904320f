//! The audit log: every call of the workspace API, with no free text that could hold a secret.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};
use witcell_core::ids::TenantId;
use witcell_core::{Context, Host, HostState, Member, Result, Risk, Run, Tenant};

use super::{row, time_text};
use crate::api::{HostExt, WorkspaceApi, WorkspaceQuotas};
use crate::secrets::is_secret;
use crate::store::{Activity, Filter, OK, Page, STARTED, WORKSPACE};

/// One call of the workspace API.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditEntry {
    /// Rises with each entry.
    pub id: i64,
    /// When the call began, in RFC 3339.
    pub time: String,
    /// The id in the plugin's manifest.
    pub plugin_id: String,
    /// Whether the plugin was installed. If not, its id was a mere claim.
    pub installed: bool,
    /// The session's id.
    pub instance_id: String,
    /// The run that the call was bound to.
    pub run_id: Option<String>,
    /// As the plugin gave it, cut at 128 characters.
    pub operation: String,
    /// `None` for an operation that does not exist.
    pub risk: Option<Risk>,
    /// `ok`, an error's code, `cancelled`, or `started` while no end is known.
    pub outcome: String,
    /// The ids and names that it acted on.
    pub subject: Value,
    /// How long it took.
    pub duration_us: i64,
}

/// Which entries to read. By default that is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditQuery {
    /// Only this plugin's.
    pub plugin_id: Option<String>,
    /// Only this run's.
    pub run_id: Option<String>,
    /// Only those with a lower id.
    pub before: Option<i64>,
    /// Only so many of the newest.
    pub limit: Option<usize>,
}

/// Reads the tenant's audit log, newest first.
pub async fn audit(host: &Host, query: AuditQuery) -> Result<Vec<AuditEntry>> {
    host.member().require(Member::AUDIT)?;
    let (plugins, run, before_id) = (query.plugin_id.map(|id| vec![id]), query.run_id, query.before);
    let filter = Filter { source: Some(WORKSPACE), plugins, run, before_id, ..Filter::default() };
    let page = Page { limit: query.limit.unwrap_or(usize::MAX), offset: 0, oldest_first: false };
    let (rows, _) =
        host.state().host.capability::<WorkspaceApi>()?.activity.activity(&host.state().id, filter, page).await?;
    let entries = rows.into_iter().map(|row| AuditEntry {
        id: row.id,
        time: time_text(row.time),
        plugin_id: row.plugin,
        installed: row.owner.starts_with("installed:"),
        instance_id: row.session,
        run_id: row.run,
        operation: row.operation,
        risk: row.risk.and_then(|risk| serde_json::from_value(risk.into()).ok()),
        outcome: row.outcome,
        subject: row.details.parse().unwrap_or_default(),
        duration_us: row.duration_us,
    });
    Ok(entries.collect())
}

/// A call on its way into the log. Dropping it unfinished records it as cancelled.
pub(crate) struct Audited {
    tenant: Tenant,
    risk: Option<Risk>,
    subject: Map<String, Value>,
    began: Instant,
    /// Taken when it is written for the last time.
    row: Option<Activity>,
}

impl Audited {
    pub fn new(ctx: &Context, run: Option<&Run>, operation: &str, risk: Option<Risk>) -> Self {
        let row = row(ctx, run, WORKSPACE, operation, Duration::ZERO);
        let row = Activity { class: "refused".into(), risk: risk.map(|risk| risk.as_str().into()), ..row };
        Self { tenant: ctx.plugin.tenant.clone(), risk, subject: Map::new(), began: Instant::now(), row: Some(row) }
    }

    /// Says that the call is about to run. Unless it only reads, that is durable when this returns.
    pub async fn begin(&mut self, arguments: &Value) -> Result<()> {
        self.note(arguments);
        let (row, host) = (self.row.as_mut().expect("it is unfinished"), &self.tenant.host);
        row.class = row.risk.clone().unwrap_or_default();
        if self.risk != Some(Risk::Read) {
            (row.outcome, row.details) = (STARTED.into(), Value::from(self.subject.clone()).to_string());
            let logged = host
                .workspace_api()
                .activity
                .log(&self.tenant.id, vec![row.clone()], WorkspaceQuotas::of(&self.tenant).audit_rows)
                .await;
            row.id = logged.map_err(|cause| cause.about("it was not run, because it could not be logged"))?;
        }
        Ok(())
    }

    pub async fn finish(mut self, outcome: Result<&Value, &str>) {
        if let Ok(result) = outcome
            && self.risk != Some(Risk::Read)
        {
            self.note(result);
        }
        if let Some(writing) = self.write(outcome.err().unwrap_or(OK)) {
            // It fails only if the host is going away.
            let _ = writing.await;
        }
    }

    fn note(&mut self, fields: &Value) {
        let is_name = |key: &str| {
            matches!(key, "uuid" | "author" | "path")
                || ["_uuid", "_id", "_name"].iter().any(|ending| key.ends_with(ending))
        };
        for (key, value) in fields.as_object().into_iter().flatten().filter(|(key, _)| is_name(key)).take(8) {
            let name = value.as_str().filter(|name| !name.contains("://") && !is_secret(key));
            name.map(|name| self.subject.entry(format!("{key:.64}")).or_insert(format!("{name:.128}").into()));
        }
    }

    /// On a task of its own, so that cancelling the call cannot lose the row.
    fn write(&mut self, outcome: &str) -> Option<tokio::task::JoinHandle<()>> {
        let (details, duration_us) =
            (Value::from(self.subject.clone()).to_string(), self.began.elapsed().as_micros() as i64);
        let row = Activity { outcome: outcome.into(), details, duration_us, ..self.row.take()? };
        Some(self.tenant.host.spawn(store(self.tenant.host.clone(), self.tenant.id.clone(), row)))
    }
}

async fn store(host: Arc<HostState>, tenant: TenantId, row: Activity) {
    let written = match row.id {
        0 => host
            .workspace_api()
            .activity
            .log(&tenant, vec![row], WorkspaceQuotas::of(&host.tenant(tenant.clone())).audit_rows)
            .await
            .map(drop),
        _ => host.workspace_api().activity.log_outcome(&tenant, row).await,
    };
    if let Err(cause) = written {
        tracing::warn!("the end of a workspace call is missing from the audit log: {cause}");
    }
}

impl Drop for Audited {
    fn drop(&mut self) {
        self.write("cancelled");
    }
}
