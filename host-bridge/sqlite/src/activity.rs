//! The queries for activity.

use rusqlite::{Connection, Row, ToSql, params};
use witcell_core::ids::TenantId;
use witcell_core::{Result, Risk};
use witcell_store::sql::{COLUMNS, STATUS, group_query};
use witcell_workspace::store::{Activity, ActivityStore, Filter, Group, GroupBy, Page};

use crate::database::Sqlite;
use crate::query::{Abort, rows};

/// Returns the last row's id.
fn add(db: &Connection, tenant: &str, new: &[Activity], keep: u64) -> Result<i64, Abort> {
    let latest = "SELECT coalesce(max(id), 0) FROM activity WHERE tenant = ?";
    let mut last: i64 = db.prepare_cached(latest)?.query_row([tenant], |row| row.get(0))?;
    for it in new {
        let key = params![tenant, it.owner, it.class];
        let latest = "SELECT coalesce(max(position), 0) FROM activity WHERE tenant = ? AND owner = ? AND class = ?";
        let position = db.prepare_cached(latest)?.query_row(key, |row| row.get::<_, i64>(0))? + 1;
        last += 1;
        db.prepare_cached(
            "INSERT INTO activity (tenant, id, owner, class, position, time, plugin, session, run, source,
                 operation, risk, outcome, details, duration_us) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![
            tenant,
            last,
            it.owner,
            it.class,
            position,
            it.time,
            it.plugin,
            it.session,
            it.run,
            it.source,
            it.operation,
            it.risk,
            it.outcome,
            it.details,
            it.duration_us
        ])?;
        db.prepare_cached("DELETE FROM activity WHERE tenant = ? AND owner = ? AND class = ? AND position <= ?")?
            .execute(params![tenant, it.owner, it.class, position - keep.clamp(1, i64::MAX as u64) as i64])?;
    }
    Ok(last)
}

fn settle(db: &Connection, tenant: &str, it: &Activity) -> Result<(), Abort> {
    db.prepare_cached("UPDATE activity SET outcome = ?, details = ?, duration_us = ? WHERE tenant = ? AND id = ?")?
        .execute(params![it.outcome, it.details, it.duration_us, tenant, it.id])?;
    Ok(())
}

fn count_calls(db: &Connection, tenant: &str, more: u64) -> Result<(), Abort> {
    db.prepare_cached(
        "INSERT INTO tenants (tenant, calls) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET calls = calls + ?2",
    )?
    .execute(params![tenant, more as i64])?;
    Ok(())
}

fn calls(db: &Connection, tenant: &str) -> Result<i64, Abort> {
    Ok(rows(db, "SELECT calls FROM tenants WHERE tenant = ?", [tenant])?.pop().map_or(0, |(calls,)| calls))
}

/// Runs `SELECT {columns} ... {rest}` over the rows that pass the filter.
fn query<T>(
    db: &Connection,
    (tenant, filter): (&str, &Filter),
    (columns, rest): (&str, &str),
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Abort> {
    let list = |items: &Option<Vec<String>>| items.as_ref().map(|items| serde_json::json!(items).to_string());
    let Filter { source, run, after_id, before_id, since, until, .. } = filter;
    let values: [&dyn ToSql; 10] = [
        &tenant,
        source,
        &list(&filter.plugins),
        &list(&filter.sessions),
        run,
        &list(&filter.statuses),
        after_id,
        before_id,
        since,
        until,
    ];
    let select = format!(
        "SELECT {columns} FROM activity WHERE tenant = ?1 AND (?2 IS NULL OR source = ?2)
         AND (?3 IS NULL OR plugin IN (SELECT value FROM json_each(?3)))
         AND (?4 IS NULL OR session IN (SELECT value FROM json_each(?4)))
         AND (?5 IS NULL OR run = ?5) AND (?6 IS NULL OR {STATUS} IN (SELECT value FROM json_each(?6)))
         AND id > coalesce(?7, 0) AND (?8 IS NULL OR id < ?8)
         AND (?9 IS NULL OR time >= ?9) AND (?10 IS NULL OR time <= ?10) {rest}"
    );
    Ok(db.prepare(&select)?.query_map(values, read)?.collect::<Result<_, _>>()?)
}

/// A page, and how many rows there are in all.
fn select(db: &Connection, tenant: &str, filter: &Filter, page: Page) -> Result<(Vec<Activity>, i64), Abort> {
    let order = if page.oldest_first { "ASC" } else { "DESC" };
    let rest = format!("ORDER BY id {order} LIMIT {} OFFSET {}", page.limit.min(i64::MAX as usize), page.offset);
    let found = query(db, (tenant, filter), (COLUMNS, &rest), |row| {
        let (id, time, owner, plugin, session, run, source, class, operation, risk, outcome, details, duration_us) =
            row.try_into()?;
        Ok(Activity {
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
            duration_us,
        })
    })?;
    Ok((found, query(db, (tenant, filter), ("count(*)", ""), |row| row.get(0))?[0]))
}

/// The one with the newest row first.
fn groups(db: &Connection, tenant: &str, filter: &Filter, by: GroupBy) -> Result<Vec<Group>, Abort> {
    let (columns, rest) = group_query(by);
    query(db, (tenant, filter), (&columns, &rest), |row| {
        let (key, plugin, last_id, first_time, last_time, calls, failures) = row.try_into()?;
        Ok(Group { key, plugin, last_id, first_time, last_time, calls, failures })
    })
}

#[async_trait::async_trait]
impl ActivityStore for Sqlite {
    async fn log(&self, tenant: &TenantId, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        // A deletion in the workspace is not run until it is logged.
        let is_deletion = |row: &Activity| row.class == Risk::Dangerous.as_str();
        let (tenant, deletes) = (tenant.to_string(), rows.iter().any(is_deletion));
        self.threads.write_or_free(deletes, move |db| add(db, &tenant, &rows, keep)).await
    }

    async fn log_outcome(&self, tenant: &TenantId, row: Activity) -> Result<()> {
        let tenant = tenant.to_string();
        self.threads.write(move |db| settle(db, &tenant, &row)).await
    }

    async fn activity(&self, tenant: &TenantId, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)> {
        let tenant = tenant.to_string();
        self.threads.read(move |db| select(db, &tenant, &filter, page)).await
    }

    async fn activity_groups(&self, tenant: &TenantId, filter: Filter, by: GroupBy) -> Result<Vec<Group>> {
        let tenant = tenant.to_string();
        self.threads.read(move |db| groups(db, &tenant, &filter, by)).await
    }

    async fn count_calls(&self, tenant: &TenantId, more: u64) -> Result<()> {
        let tenant = tenant.to_string();
        self.threads.write(move |db| count_calls(db, &tenant, more)).await
    }

    async fn calls(&self, tenant: &TenantId) -> Result<i64> {
        let tenant = tenant.to_string();
        self.threads.read(move |db| calls(db, &tenant)).await
    }
}
