//! The KV queries.

use std::collections::HashMap;
use std::time::Instant;

use rusqlite::{Connection, OptionalExtension, params};
use witcell_core::Result;
use witcell_core::store::Space;
use witcell_storage::store::{KvBatch, KvStore};

use crate::database::Sqlite;
use crate::query::{Abort, check_tenant, find_space, open_space, rows, run};

/// The bytes of a value that may be read on its caller's thread.
const SMALL: usize = 16 << 10;

fn get(db: &Connection, space: &Space, key: &str) -> Result<Option<String>, Abort> {
    let mut select =
        db.prepare_cached("SELECT value FROM kv JOIN spaces ON space = id WHERE tenant = ? AND owner = ? AND key = ?")?;
    Ok(select.query_row(params![&*space.tenant, space.owner, key], |row| row.get(0)).optional()?)
}

/// The same, but it fails for a value that is not small, which it does not read.
fn get_small(db: &Connection, space: &Space, key: &str) -> rusqlite::Result<Option<String>> {
    let select = "SELECT iif(octet_length(value) <= ?, value) FROM kv JOIN spaces ON space = id
                  WHERE tenant = ? AND owner = ? AND key = ?";
    let params = params![SMALL as i64, &*space.tenant, space.owner, key];
    db.prepare_cached(select)?.query_row(params, |row| row.get(0)).optional()
}

fn keys(db: &Connection, space: &Space, prefix: &str, after: &str, limit: u32) -> Result<Vec<String>, Abort> {
    let select = "SELECT key FROM kv JOIN spaces ON space = id
                  WHERE tenant = ? AND owner = ? AND key >= ? AND key > ? ORDER BY key LIMIT ?";
    let keys: Vec<(String,)> = rows(db, select, params![&*space.tenant, space.owner, prefix, after, limit])?;
    Ok(keys.into_iter().map(|(key,)| key).take_while(|key| key.starts_with(prefix)).collect())
}

fn scan(db: &Connection, space: &Space, prefix: &str, after: &str, limit: u32) -> Result<Vec<(String, String)>, Abort> {
    // The values past the prefix are not read.
    let select = "SELECT key, iif(instr(key, ?3) = 1, value) FROM kv JOIN spaces ON space = id
                  WHERE tenant = ?1 AND owner = ?2 AND key >= ?3 AND key > ?4 ORDER BY key LIMIT ?5";
    let found: Vec<(String, Option<String>)> =
        rows(db, select, params![&*space.tenant, space.owner, prefix, after, limit])?;
    Ok(found.into_iter().map_while(|(key, value)| Some((key, value?))).collect())
}

fn write(db: &Connection, space: &Space, batch: &KvBatch) -> Result<bool, Abort> {
    if !batch.holds(|key| get(db, space, key))? {
        return Ok(false);
    }
    let ((id, before), mut stored) = (open_space(db, space)?, HashMap::new());
    for key in batch.writes.keys() {
        let select = "SELECT rowid, octet_length(value) FROM kv WHERE space = ? AND key = ?";
        stored.extend(rows::<(i64, i64)>(db, select, params![id, key])?.pop().map(|row| (key.as_str(), row)));
    }
    let after = batch.total_after(before, |key| stored.get(key).map(|(_, size)| *size as usize))?;
    check_tenant(db, space, batch.tenant_quota, after - before)?;
    for (key, value) in &batch.writes {
        // A value is replaced in its row, so that the commit need not write a page of the index too.
        match (stored.get(key.as_str()), value) {
            (Some((row, _)), Some(value)) => run(db, "UPDATE kv SET value = ? WHERE rowid = ?", params![value, row])?,
            (Some((row, _)), None) => run(db, "DELETE FROM kv WHERE rowid = ?", [row])?,
            (None, Some(value)) => {
                run(db, "INSERT INTO kv (space, key, value) VALUES (?, ?, ?)", params![id, key, value])?
            }
            (None, None) => {}
        }
    }
    if after != before {
        run(db, "UPDATE spaces SET kv_bytes = ? WHERE id = ?", [after, id])?;
    }
    Ok(true)
}

#[async_trait::async_trait]
impl KvStore for Sqlite {
    async fn kv_usage(&self, space: &Space) -> Result<u64> {
        let space = space.clone();
        self.threads.read(move |db| Ok(find_space(db, &space)?.map_or(0, |(_, bytes)| bytes as u64))).await
    }

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>> {
        let mark = self.recent.mark(space, &key, Instant::now());
        let read = |db: &Connection| get_small(db, space, &key).inspect(|_| mark.note_read());
        if mark.is_recent()
            && let Some(value) = self.threads.read_here(|db, cache| cache.get_or_read(db, (space, &key), || read(db)))
        {
            return Ok(value);
        }
        let space = space.clone();
        let value = self.threads.read(move |db| get(db, &space, &key)).await?;
        if value.as_ref().is_none_or(|value| value.len() <= SMALL) {
            mark.note_read();
        }
        Ok(value)
    }

    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>> {
        let space = space.clone();
        self.threads.read(move |db| keys(db, &space, &prefix, &after, limit)).await
    }

    async fn kv_scan(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<(String, String)>> {
        let space = space.clone();
        self.threads.read(move |db| scan(db, &space, &prefix, &after, limit)).await
    }

    async fn kv_write(&self, space: &Space, batch: KvBatch) -> Result<bool> {
        let (space, only_deletes) = (space.clone(), batch.writes.values().all(Option::is_none));
        self.threads.write_or_free(only_deletes, move |db| write(db, &space, &batch)).await
    }
}
