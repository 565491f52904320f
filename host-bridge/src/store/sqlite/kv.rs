//! The KV queries.

use rusqlite::{Connection, OptionalExtension, params};

use super::Abort;
use crate::store::{KvWrite, Space, check_kv_total};

pub(super) fn get(db: &Connection, space: &Space, key: &str) -> Result<Option<String>, Abort> {
    let mut select =
        db.prepare_cached("SELECT value FROM kv JOIN spaces ON space = id WHERE tenant = ? AND owner = ? AND key = ?")?;
    Ok(select.query_row(params![space.tenant, space.owner, key], |row| row.get(0)).optional()?)
}

pub(super) fn write(db: &Connection, space: &Space, writes: &[KvWrite], quota: u64) -> Result<(), Abort> {
    let (id, before): (i64, i64) = db
        .prepare_cached(
            "INSERT INTO spaces (tenant, owner) VALUES (?, ?)
             ON CONFLICT DO UPDATE SET kv_bytes = kv_bytes RETURNING id, kv_bytes",
        )?
        .query_row(params![space.tenant, space.owner], |row| row.try_into())?;
    let mut after = before;
    for KvWrite { key, value } in writes {
        let freed: Option<i64> = db
            .prepare_cached(
                "DELETE FROM kv WHERE space = ? AND key = ? RETURNING octet_length(key) + octet_length(value)",
            )?
            .query_row(params![id, key], |row| row.get(0))
            .optional()?;
        after -= freed.unwrap_or(0);
        if let Some(value) = value {
            db.prepare_cached("INSERT INTO kv (space, key, value) VALUES (?, ?, ?)")?
                .execute(params![id, key, value])?;
            after += (key.len() + value.len()) as i64;
        }
    }
    check_kv_total(before as u64, after as u64, quota)?;
    db.prepare_cached("UPDATE spaces SET kv_bytes = ? WHERE id = ?")?.execute([after, id])?;
    Ok(())
}
