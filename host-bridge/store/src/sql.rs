//! The parts of queries that are the same in SQLite and PostgreSQL.

use witcell_workspace::store::GroupBy;

/// The fields of an `Activity`, in their order.
pub const COLUMNS: &str =
    "id, time, owner, plugin, session, run, source, class, operation, risk, outcome, details, duration_us";
/// `Activity::status` as an expression.
pub const STATUS: &str = "CASE outcome WHEN 'ok' THEN 'completed' WHEN 'started' THEN 'running' ELSE 'failed' END";

/// The bytes that count against the `storage_total` of the tenant `$1`.
pub const STORED_BYTES: &str = "SELECT CAST(
    (SELECT coalesce(sum(kv_bytes), 0) FROM spaces WHERE tenant = $1)
    + (SELECT coalesce(sum(size), 0) FROM blobs JOIN spaces ON space = spaces.id WHERE tenant = $1) AS bigint)";

/// The columns of a `Group`, and the end of their query.
pub fn group_query(by: GroupBy) -> (String, String) {
    let key = match by {
        GroupBy::Plugin => "plugin",
        GroupBy::Session => "session",
        GroupBy::Run => "run",
    };
    let failures = format!("count(*) FILTER (WHERE {STATUS} = 'failed')");
    (
        format!("{key}, min(plugin), max(id), min(time), max(time), count(*), {failures}"),
        format!("AND {key} IS NOT NULL GROUP BY 1 ORDER BY 3 DESC"),
    )
}
