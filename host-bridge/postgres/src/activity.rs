//! The queries for activity.

use witcell_core::Result;
use witcell_core::ids::TenantId;
use witcell_store::sql::{COLUMNS, STATUS, group_query};
use witcell_workspace::store::{Activity, ActivityStore, Filter, Group, GroupBy, Page};

use crate::database::Postgres;
use crate::values::{FromRow, from_row, params};

const ADD: &str = "
    WITH added AS (
        INSERT INTO activity
        SELECT $1, (SELECT coalesce(max(id), 0) FROM activity WHERE tenant = $1) + number, owner, class,
            (SELECT coalesce(max(position), 0) FROM activity old
             WHERE tenant = $1 AND old.owner = new.owner AND old.class = new.class)
                + row_number() OVER (PARTITION BY owner, class ORDER BY number),
            time, plugin, session, run, source, operation, risk, outcome, details, duration_us
        FROM unnest($2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[],
                    $10::text[], $11::text[], $12::text[], $13::bigint[])
        WITH ORDINALITY new (time, owner, plugin, session, run, source, class, operation, risk, outcome, details,
                             duration_us, number)
        RETURNING id, owner, class, position
    )
    SELECT max(id), owner, class, max(position) FROM added GROUP BY owner, class";

impl Postgres {
    /// Runs `SELECT {columns} ... {rest}` over the rows that pass the filter.
    async fn query<T: FromRow>(
        &self,
        (tenant, filter): (&TenantId, &Filter),
        (columns, rest): (&str, &str),
        (limit, offset): (Option<usize>, usize),
    ) -> Result<Vec<T>> {
        let Filter { source, plugins, sessions, run, statuses, after_id, before_id, since, until } = filter;
        let select = format!(
            "SELECT {columns} FROM activity WHERE tenant = $1 AND ($2::text IS NULL OR source = $2)
             AND ($3::text[] IS NULL OR plugin = ANY($3)) AND ($4::text[] IS NULL OR session = ANY($4))
             AND ($5::text IS NULL OR run = $5) AND ($6::text[] IS NULL OR {STATUS} = ANY($6))
             AND id > coalesce($7::bigint, 0) AND ($8::bigint IS NULL OR id < $8)
             AND ($9::bigint IS NULL OR time >= $9) AND ($10::bigint IS NULL OR time <= $10) {rest} LIMIT $11 OFFSET $12"
        );
        let [limit, offset] = [limit, Some(offset)].map(|count| count.map(|count| count.min(i64::MAX as usize)));
        let params =
            params![tenant, source, plugins, sessions, run, statuses, after_id, before_id, since, until, limit, offset];
        self.pool.rows(&select, params).await
    }
}

#[async_trait::async_trait]
impl ActivityStore for Postgres {
    async fn log(&self, tenant: &TenantId, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        let mut db = self.pool.begin(format!("activity {tenant}")).await?;
        // One at a time in a tenant, so that ids become visible in their order.
        db.run("SELECT pg_advisory_xact_lock(hashtext('witcell.activity'), hashtext($1))", params![tenant]).await?;
        let text = |field: fn(&Activity) -> &str| Vec::from_iter(rows.iter().map(field));
        let optional = |field: fn(&Activity) -> Option<&str>| Vec::from_iter(rows.iter().map(field));
        let number = |field: fn(&Activity) -> i64| Vec::from_iter(rows.iter().map(field));
        let (times, durations) = (number(|it| it.time), number(|it| it.duration_us));
        let (owners, plugins, sessions) = (text(|it| &it.owner), text(|it| &it.plugin), text(|it| &it.session));
        let (sources, classes, operations) = (text(|it| &it.source), text(|it| &it.class), text(|it| &it.operation));
        let (outcomes, details) = (text(|it| &it.outcome), text(|it| &it.details));
        let (runs, risks) = (optional(|it| it.run.as_deref()), optional(|it| it.risk.as_deref()));
        let params = params![
            tenant, times, owners, plugins, sessions, runs, sources, classes, operations, risks, outcomes, details,
            durations
        ];
        let added: Vec<(i64, String, String, i64)> = db.rows(ADD, params).await?;
        for (_, owner, class, position) in &added {
            let prune = "DELETE FROM activity WHERE tenant = $1 AND owner = $2 AND class = $3 AND position <= $4";
            db.run(prune, params![tenant, owner, class, position - keep.clamp(1, i64::MAX as u64) as i64]).await?;
        }
        db.commit().await.map(|()| added.iter().map(|(id, ..)| *id).max().unwrap_or_default())
    }

    async fn log_outcome(&self, tenant: &TenantId, row: Activity) -> Result<()> {
        let update = "UPDATE activity SET outcome = $3, details = $4, duration_us = $5 WHERE tenant = $1 AND id = $2";
        self.pool.run(update, params![tenant, row.id, row.outcome, row.details, row.duration_us]).await
    }

    async fn activity(&self, tenant: &TenantId, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)> {
        let order = if page.oldest_first { "ORDER BY id" } else { "ORDER BY id DESC" };
        let found = self.query((tenant, &filter), (COLUMNS, order), (Some(page.limit), page.offset)).await?;
        let total: Vec<(i64,)> = self.query((tenant, &filter), ("count(*)", ""), (None, 0)).await?;
        Ok((found, total[0].0))
    }

    async fn activity_groups(&self, tenant: &TenantId, filter: Filter, by: GroupBy) -> Result<Vec<Group>> {
        let (columns, rest) = group_query(by);
        self.query((tenant, &filter), (&columns, &rest), (None, 0)).await
    }

    async fn count_calls(&self, tenant: &TenantId, more: u64) -> Result<()> {
        let mut db = self.pool.begin(format!("activity {tenant}")).await?;
        let add = "INSERT INTO tenants (tenant, calls) VALUES ($1, $2) ON CONFLICT (tenant) DO UPDATE SET calls = tenants.calls + $2";
        db.run(add, params![tenant, more]).await?;
        db.commit().await
    }

    async fn calls(&self, tenant: &TenantId) -> Result<i64> {
        Ok(self.pool.one("SELECT calls FROM tenants WHERE tenant = $1", params![tenant]).await?.unwrap_or_default())
    }
}

from_row!(Activity {
    id,
    time,
    owner,
    plugin,
    session,
    run,
    source,
    class,
    operation,
    risk,
    outcome,
    details,
    duration_us
});
from_row!(Group { key, plugin, last_id, first_time, last_time, calls, failures });
