//! The queries for activity.

use serde::de::DeserializeOwned;
use serde_json::json;

use super::Postgres;
use super::cells::columns;
use crate::Result;
use crate::store::activity::{Activity, COLUMNS, Filter, Group, GroupBy, Page, STATUS};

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
    pub(super) async fn add_activity(&self, tenant: &str, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        let mut db = self.pool.begin(format!("activity {tenant}")).await?;
        // One at a time in a tenant, so that ids become visible in their order.
        db.run("SELECT pg_advisory_xact_lock(hashtext('witcell.activity'), hashtext($1))", json!([tenant])).await?;
        let cells = rows.into_iter().map(|it| {
            let names = [it.owner, it.plugin, it.session].map(Some).into_iter().chain([it.run]);
            let call =
                [Some(it.source), Some(it.class), Some(it.operation), it.risk, Some(it.outcome), Some(it.details)];
            [it.time.into()]
                .into_iter()
                .chain(names.chain(call).map(Into::into))
                .chain([it.duration_us.into()])
                .collect()
        });
        let params = [tenant.into()].into_iter().chain(columns(cells, 12)).collect();
        let added: Vec<(i64, String, String, i64)> = db.rows(ADD, params).await?;
        for (_, owner, class, position) in &added {
            let prune = "DELETE FROM activity WHERE tenant = $1 AND owner = $2 AND class = $3 AND position <= $4";
            db.run(prune, json!([tenant, owner, class, position - keep.clamp(1, i64::MAX as u64) as i64])).await?;
        }
        db.commit().await.map(|()| added.iter().map(|(id, ..)| *id).max().unwrap_or_default())
    }

    /// Runs `SELECT {columns} ... {rest}` over the rows that pass the filter.
    async fn query<T: DeserializeOwned>(
        &self,
        (tenant, filter): (&str, &Filter),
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
            json!([tenant, source, plugins, sessions, run, statuses, after_id, before_id, since, until, limit, offset]);
        self.pool.rows(&select, params).await
    }

    pub(super) async fn page(&self, tenant: &str, filter: &Filter, page: Page) -> Result<(Vec<Activity>, i64)> {
        let order = if page.oldest_first { "ORDER BY id" } else { "ORDER BY id DESC" };
        let found = self.query((tenant, filter), (COLUMNS, order), (Some(page.limit), page.offset)).await?;
        let total: Vec<(i64,)> = self.query((tenant, filter), ("count(*)", ""), (None, 0)).await?;
        Ok((found, total[0].0))
    }

    pub(super) async fn groups(&self, tenant: &str, filter: &Filter, by: GroupBy) -> Result<Vec<Group>> {
        let (columns, rest) = by.query();
        self.query((tenant, filter), (&columns, &rest), (None, 0)).await
    }
}
