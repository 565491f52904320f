//! The writes that count against a plugin's quotas. Each first locks its space's row, for all nodes.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::Postgres;
use super::db::Db;
use crate::store::{BlobRecord, KvEntry, Space, check_count, check_total, not_open, purged};
use crate::{ErrorCode, Result};

impl Postgres {
    /// Returns the transaction, the space's id and its bytes in KV.
    pub(super) async fn lock(&self, space: &Space) -> Result<(Db, i64, i64)> {
        let mut db = self.pool.begin(subject(space)).await?;
        let key = json!([*space.tenant, *space.owner]);
        loop {
            let select = "SELECT id, kv_bytes FROM spaces WHERE tenant = $1 AND owner = $2 FOR NO KEY UPDATE";
            match db.rows(select, key.clone()).await?.pop() {
                Some((id, bytes)) => return Ok((db, id, bytes)),
                None if space.is_installed => return Err(purged()),
                None => db.run(CREATE, key.clone()).await?,
            };
        }
    }

    pub(super) async fn write_values(
        &self,
        space: &Space,
        (expect, writes): (Vec<KvEntry>, Vec<KvEntry>),
        quota: u64,
    ) -> Result<bool> {
        let (mut db, id, before) = self.lock(space).await?;
        // The last write of a key wins.
        let writes = BTreeMap::from_iter(writes);
        let (expected, written) = (Vec::from_iter(expect.iter().map(|(key, _)| key)), Vec::from_iter(writes.keys()));
        let select = "SELECT key, CASE WHEN key = ANY($2) THEN value END, octet_length(value) FROM kv
                      WHERE space = $1 AND key = ANY($2::text[] || $3::text[])";
        let old: Vec<(String, Option<String>, usize)> = db.rows(select, json!([id, expected, written])).await?;
        let old: HashMap<_, _> = old.into_iter().map(|(key, value, size)| (key, (value, size))).collect();
        if expect.iter().any(|(key, value)| old.get(key).and_then(|(old, _)| old.as_ref()) != value.as_ref()) {
            return Ok(false);
        }
        let growth = writes.iter().map(|(key, value)| {
            let size = |value: Option<usize>| value.map_or(0, |size| key.len() + size) as i64;
            size(value.as_ref().map(String::len)) - size(old.get(key).map(|(_, size)| *size))
        });
        let after = before + growth.sum::<i64>();
        check_total(ErrorCode::KvTotalQuotaExceeded, before, after, quota)?;
        let write = "
            WITH writes AS (SELECT * FROM unnest($2::text[], $3::text[]) w (key, value)),
            deleted AS (DELETE FROM kv WHERE space = $1 AND key = ANY(ARRAY(SELECT key FROM writes WHERE value IS NULL))),
            counted AS (UPDATE spaces SET kv_bytes = $4 WHERE id = $1 AND kv_bytes <> $4)
            INSERT INTO kv SELECT $1, key, value FROM writes WHERE value IS NOT NULL
            ON CONFLICT (space, key) DO UPDATE SET value = excluded.value";
        db.run(write, json!([id, written, Vec::from_iter(writes.values()), after])).await?;
        db.commit().await.map(|()| true)
    }

    pub(super) async fn begin_upload(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()> {
        let (mut db, space, _) = self.lock(space).await?;
        let count = db.one("SELECT count(*) FROM blobs WHERE space = $1", json!([space])).await?;
        check_count(count.unwrap_or_default(), max_count)?;
        let insert = "INSERT INTO blobs (id, space, size, media_type, filename, lease) VALUES ($1, $2, 0, $3, $4, $5)";
        db.run(insert, json!([blob.id, space, blob.media_type, blob.filename, self.node.lease])).await?;
        db.commit().await
    }

    pub(super) async fn grow_upload(&self, space: &Space, id: String, size: u64, quota: u64) -> Result<()> {
        let (mut db, space, _) = self.lock(space).await?;
        // The subqueries see the table as it was before.
        let update = "UPDATE blobs SET size = $3 WHERE id = $2 AND lease IS NOT NULL
                      RETURNING (SELECT sum(size)::bigint FROM blobs WHERE space = $1), (SELECT size FROM blobs WHERE id = $2)";
        let (before, old): (i64, i64) = db.rows(update, json!([space, id, size])).await?.pop().ok_or_else(not_open)?;
        check_total(ErrorCode::BlobTotalQuotaExceeded, before, before - old + size as i64, quota)?;
        db.commit().await
    }

    /// In the space's turn, so that it comes after a beginning whose call was cancelled.
    pub(super) async fn discard_upload(&self, space: &Space, id: String) -> Result<()> {
        let mut db = self.pool.begin(subject(space)).await?;
        db.run("DELETE FROM blobs WHERE id = $1 AND lease IS NOT NULL", json!([id])).await?;
        // Another node may have swept it while this one was cut off, and before its bytes were sent.
        let again =
            "INSERT INTO trash SELECT $1 WHERE NOT EXISTS (SELECT FROM blobs WHERE id = $1) ON CONFLICT DO NOTHING";
        db.run(again, json!([id])).await?;
        db.commit().await
    }

    pub(super) async fn commit_uploads(&self, ids: Vec<String>) -> Result<()> {
        let mut db = self.pool.begin(ids.concat()).await?;
        let update = "UPDATE blobs SET lease = NULL WHERE id = ANY($1) AND lease IS NOT NULL";
        if db.run(update, json!([ids])).await? == ids.len() as u64 { db.commit().await } else { Err(not_open()) }
    }
}

pub(super) const CREATE: &str = "INSERT INTO spaces (tenant, owner) VALUES ($1, $2) ON CONFLICT DO NOTHING";

fn subject(space: &Space) -> String {
    format!("space {}\n{}", space.tenant, space.owner)
}
