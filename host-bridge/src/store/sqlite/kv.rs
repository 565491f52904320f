//! The KV queries.

use rusqlite::{Connection, OptionalExtension, params};

use super::{Abort, rows, run, space_id};
use crate::ErrorCode;
use crate::store::{KvEntry, Space, check_total};

pub(super) fn get(db: &Connection, space: &Space, key: &str) -> Result<Option<String>, Abort> {
    let mut select =
        db.prepare_cached("SELECT value FROM kv JOIN spaces ON space = id WHERE tenant = ? AND owner = ? AND key = ?")?;
    Ok(select.query_row(params![space.tenant, space.owner, key], |row| row.get(0)).optional()?)
}

pub(super) fn keys(
    db: &Connection,
    space: &Space,
    prefix: &str,
    after: &str,
    limit: u32,
) -> Result<Vec<String>, Abort> {
    let select = "SELECT key FROM kv JOIN spaces ON space = id
                  WHERE tenant = ? AND owner = ? AND key >= ? AND key > ? ORDER BY key LIMIT ?";
    let keys: Vec<(String,)> = rows(db, select, params![space.tenant, space.owner, prefix, after, limit])?;
    Ok(keys.into_iter().map(|(key,)| key).take_while(|key| key.starts_with(prefix)).collect())
}

pub(super) fn write(
    db: &Connection,
    space: &Space,
    expect: &[KvEntry],
    writes: &[KvEntry],
    quota: u64,
) -> Result<bool, Abort> {
    for (key, value) in expect {
        if get(db, space, key)? != *value {
            return Ok(false);
        }
    }
    let id = space_id(db, space)?;
    let mut growth = 0;
    for (key, value) in writes {
        let select = "SELECT rowid, octet_length(key) + octet_length(value) FROM kv WHERE space = ? AND key = ?";
        let old: Option<(i64, i64)> = rows(db, select, params![id, key])?.pop();
        growth += value.as_ref().map_or(0, |value| key.len() + value.len()) as i64 - old.map_or(0, |(_, size)| size);
        // A value is replaced in its row, so that the commit need not write a page of the index too.
        match (old, value) {
            (Some((row, _)), Some(value)) => run(db, "UPDATE kv SET value = ? WHERE rowid = ?", params![value, row])?,
            (Some((row, _)), None) => run(db, "DELETE FROM kv WHERE rowid = ?", [row])?,
            (None, Some(value)) => {
                run(db, "INSERT INTO kv (space, key, value) VALUES (?, ?, ?)", params![id, key, value])?
            }
            (None, None) => {}
        }
    }
    if growth != 0 {
        let update = "UPDATE spaces SET kv_bytes = kv_bytes + ? WHERE id = ? RETURNING kv_bytes";
        let total: i64 = db.prepare_cached(update)?.query_row([growth, id], |row| row.get(0))?;
        check_total(ErrorCode::KvTotalQuotaExceeded, total - growth, total, quota)?;
    }
    Ok(true)
}
