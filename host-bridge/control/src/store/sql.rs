//! The store in a database. Its statements are the same for SQLite and PostgreSQL, whose schemas have its tables.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use witcell_core::{Error, ErrorCode, Result};

use super::{
    AccountChange, AccountRow, Batch, CallFilter, CallRow, ControlStore, LogKey, ScheduleKey, TokenRow, Usage,
};
use crate::time::SECOND;

/// Text, integers and nulls.
pub type Row = Vec<Value>;
/// With the values of its parameters `$1`, `$2` and so on.
pub type Statement = (Cow<'static, str>, Row);

/// A database that runs portable SQL.
#[async_trait::async_trait]
pub trait Sql: Send + Sync {
    /// The rows of a query.
    async fn select(&self, query: Statement) -> Result<Vec<Row>>;

    /// Runs statements as one transaction. If `is_conditional` and the first changes no row, it runs no other, and
    /// returns false.
    async fn execute(&self, statements: Vec<Statement>, is_conditional: bool) -> Result<bool>;
}

/// A [`ControlStore`] in such a database.
pub struct SqlControl(pub Arc<dyn Sql>);

macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        (Cow::from($text), vec![$(Value::from($value)),*])
    };
}

/// Calls are inserted so many at a time, since each statement may be a round trip.
const ROWS_AT_ONCE: usize = 64;
/// No write is repeated, and no run is taken, this long after its time.
const LONG_PAST: i64 = 30 * 86_400 * SECOND;

impl SqlControl {
    /// Each row is read as the fields of a `T`, in their order.
    async fn rows<T: DeserializeOwned>(&self, query: Statement) -> Result<Vec<T>> {
        let rows = self.0.select(query).await?.into_iter().map(|row| serde_json::from_value(row.into()));
        let damaged =
            |cause| Error::new(ErrorCode::RequestFailed, format!("a row of the database is damaged: {cause}"));
        rows.collect::<Result<_, _>>().map_err(damaged)
    }

    async fn column(&self, query: Statement) -> Result<Vec<String>> {
        Ok(self.rows(query).await?.into_iter().map(|(text,)| text).collect())
    }

    async fn run(&self, statements: Vec<Statement>) -> Result<()> {
        self.0.execute(statements, false).await.map(drop)
    }
}

fn set_mark(name: &'static str, value: String) -> Statement {
    let upsert = "INSERT INTO settings (tenant, name, value) VALUES ('', $1, $2)
                  ON CONFLICT (tenant, name) DO UPDATE SET value = excluded.value";
    sql!(upsert, name, value)
}

fn integer(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn add_usage(it: &Usage) -> Statement {
    let upsert = "INSERT INTO usage (tenant, plugin, day, calls, failed, fuel, start_fuel, wall_us)
                  VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (tenant, day, plugin) DO UPDATE
                  SET calls = usage.calls + $4, failed = usage.failed + $5, fuel = usage.fuel + $6,
                      start_fuel = usage.start_fuel + $7, wall_us = usage.wall_us + $8";
    let (text, mut values) = sql!(upsert, &*it.tenant, &*it.plugin_id, &*it.day);
    values.extend([it.calls, it.failed, it.fuel, it.start_fuel, it.wall_us].map(|count| integer(count).into()));
    (text, values)
}

fn add_calls(key: &LogKey, calls: &[CallRow]) -> Statement {
    let (_, mut values) = sql!("", &*key.tenant, &*key.owner, &*key.plugin, i64::from(key.has_failures));
    let rows = calls.iter().map(|call| {
        let marks = Vec::from_iter((1..=6).map(|number| format!("${}", values.len() + number)));
        let CallRow { time, expires, request_id, entry, recording } = call.clone();
        values.extend(sql!("", time, expires, request_id, integer(call.size()), entry, recording).1);
        format!("($1, $2, $3, $4, {})", marks.join(", "))
    });
    let columns = "tenant, owner, plugin, failed, time, expires, request_id, size, entry, recording";
    (format!("INSERT INTO calls ({columns}) VALUES {}", Vec::from_iter(rows).join(", ")).into(), values)
}

fn trim_log(key: &LogKey, max_bytes: u64) -> Statement {
    let delete = "DELETE FROM calls WHERE tenant = $1 AND owner = $2 AND failed = $3 AND id <= (
                      SELECT id FROM (
                          SELECT id, CAST(sum(size) OVER (ORDER BY id DESC) AS bigint) AS total FROM calls
                          WHERE tenant = $1 AND owner = $2 AND failed = $3
                      ) AS sums WHERE total > $4 ORDER BY id DESC LIMIT 1)";
    sql!(delete, &*key.tenant, &*key.owner, i64::from(key.has_failures), integer(max_bytes))
}

#[async_trait::async_trait]
impl ControlStore for SqlControl {
    async fn mark(&self, name: &'static str) -> Result<Option<String>> {
        Ok(self.column(sql!("SELECT value FROM settings WHERE tenant = '' AND name = $1", name)).await?.pop())
    }

    async fn set_mark(&self, name: &'static str, value: String) -> Result<()> {
        self.run(vec![set_mark(name, value)]).await
    }

    async fn accounts(&self) -> Result<Vec<AccountRow>> {
        let rows = self.rows::<(_, _, i64)>(sql!("SELECT tenant, plan, enabled FROM accounts")).await?;
        Ok(rows
            .into_iter()
            .map(|(tenant, plan, enabled)| AccountRow { tenant, plan, is_enabled: enabled != 0 })
            .collect())
    }

    async fn change_account(&self, tenant: &str, change: AccountChange, mark: (&'static str, String)) -> Result<()> {
        let change = match change {
            AccountChange::Plan(plan) => {
                sql!(
                    "INSERT INTO accounts VALUES ($1, $2, 1) ON CONFLICT (tenant) DO UPDATE SET plan = $2",
                    tenant,
                    plan
                )
            }
            AccountChange::Enabled(is_enabled) => {
                let upsert =
                    "INSERT INTO accounts VALUES ($1, NULL, $2) ON CONFLICT (tenant) DO UPDATE SET enabled = $2";
                sql!(upsert, tenant, i64::from(is_enabled))
            }
        };
        self.run(vec![change, set_mark(mark.0, mark.1)]).await
    }

    async fn tenants(&self) -> Result<Vec<String>> {
        let select = "SELECT tenant FROM accounts UNION SELECT tenant FROM tokens WHERE tenant IS NOT NULL
                      UNION SELECT tenant FROM installations WHERE record IS NOT NULL
                      UNION SELECT tenant FROM settings WHERE tenant <> ''";
        self.column(sql!(select)).await
    }

    async fn add_token(&self, token: TokenRow) -> Result<()> {
        let TokenRow { id, hash, tenant, role, name, created, expires } = token;
        let insert =
            "INSERT INTO tokens (id, hash, tenant, role, name, created, expires) VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.run(vec![sql!(insert, id, hash, tenant, role.to_string(), name, created, expires)]).await
    }

    async fn tokens(&self, hash: Option<String>) -> Result<Vec<TokenRow>> {
        let select = "SELECT id, hash, tenant, role, name, created, expires FROM tokens";
        self.rows(hash.map_or_else(|| sql!(select), |hash| sql!(format!("{select} WHERE hash = $1"), hash))).await
    }

    async fn delete_token(&self, id: &str) -> Result<bool> {
        self.0.execute(vec![sql!("DELETE FROM tokens WHERE id = $1", id)], true).await
    }

    async fn write_batch(&self, batch: &Batch) -> Result<()> {
        let advance = "INSERT INTO writers (id, batch, time) VALUES ($1, $2, $3)
                       ON CONFLICT (id) DO UPDATE SET batch = $2, time = $3 WHERE writers.batch < $2";
        let mut statements = vec![sql!(advance, &*batch.writer, batch.number, batch.time)];
        statements.extend(batch.usage.iter().map(add_usage));
        for (key, calls, max_bytes) in &batch.logs {
            // In two sizes only, since a connection keeps each statement that it has prepared.
            let chunks = calls.chunks_exact(ROWS_AT_ONCE);
            statements.extend(chunks.clone().chain(chunks.remainder().chunks(1)).map(|calls| add_calls(key, calls)));
            statements.push(trim_log(key, *max_bytes));
        }
        self.0.execute(statements, true).await.map(drop)
    }

    async fn usage(&self, tenant: Option<&str>, since: String) -> Result<Vec<Usage>> {
        let select = "SELECT tenant, plugin, day, calls, failed, fuel, start_fuel, wall_us FROM usage WHERE day >= $1";
        match tenant {
            Some(tenant) => self.rows(sql!(format!("{select} AND tenant = $2"), since, tenant)).await,
            None => self.rows(sql!(select, since)).await,
        }
    }

    async fn calls(&self, tenant: &str, filter: CallFilter) -> Result<Vec<String>> {
        let CallFilter { plugin, request_id, only_failures, times, now, limit, max_bytes } = filter;
        let has_id = if request_id.is_some() { "request_id = $3" } else { "CAST($3 AS text) IS NULL" };
        let select = format!(
            "SELECT entry FROM calls WHERE id IN (
                 SELECT id FROM (
                     SELECT id, CAST(sum(bytes) OVER (ORDER BY time DESC, id DESC) - bytes AS bigint) AS earlier FROM (
                         SELECT id, time, octet_length(entry) AS bytes FROM calls
                         WHERE tenant = $1 AND (CAST($2 AS text) IS NULL OR plugin = $2) AND {has_id} AND failed >= $4
                           AND time >= $5 AND time < $6 AND expires > $7
                         ORDER BY time DESC, id DESC LIMIT $8
                     ) AS page
                 ) AS sums WHERE earlier < $9
             ) ORDER BY time DESC, id DESC"
        );
        let (failed, max_bytes) = (i64::from(only_failures), integer(max_bytes));
        self.column(sql!(select, tenant, plugin, request_id, failed, times.start, times.end, now, limit, max_bytes))
            .await
    }

    async fn recording(&self, tenant: &str, request_id: &str, now: i64) -> Result<Option<(String, String)>> {
        let select = "SELECT entry, recording FROM calls
                      WHERE tenant = $1 AND request_id = $2 AND expires > $3 AND recording IS NOT NULL ORDER BY time DESC LIMIT 1";
        Ok(self.rows(sql!(select, tenant, request_id, now)).await?.pop())
    }

    async fn delete_calls(&self, tenant: &str, owner: &str) -> Result<()> {
        self.run(vec![sql!("DELETE FROM calls WHERE tenant = $1 AND owner = $2", tenant, owner)]).await
    }

    async fn delete_expired(&self, now: i64) -> Result<()> {
        let statements = vec![
            sql!("DELETE FROM calls WHERE expires <= $1", now),
            sql!("DELETE FROM writers WHERE time < $1", now - LONG_PAST),
            sql!("DELETE FROM runs WHERE due < $1 AND held_until < $1", now - LONG_PAST),
        ];
        self.run(statements).await
    }

    async fn claim_run(&self, [tenant, plugin, name]: &ScheduleKey, due: i64, now: i64, until: i64) -> Result<bool> {
        let claim = "INSERT INTO runs (tenant, plugin, name, due, held_until) VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (tenant, plugin, name) DO UPDATE SET due = $4, held_until = $5
                     WHERE runs.due < $4 AND runs.held_until <= $6";
        self.0.execute(vec![sql!(claim, &**tenant, &**plugin, &**name, due, until, now)], true).await
    }

    async fn release_run(&self, [tenant, plugin, name]: &ScheduleKey, due: i64) -> Result<()> {
        let release = "UPDATE runs SET held_until = 0 WHERE tenant = $1 AND plugin = $2 AND name = $3 AND due = $4";
        self.run(vec![sql!(release, &**tenant, &**plugin, &**name, due)]).await
    }
}
