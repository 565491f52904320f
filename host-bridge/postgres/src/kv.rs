//! Values by key.

use std::collections::HashMap;

use witcell_core::Result;
use witcell_core::store::Space;
use witcell_storage::store::{KvBatch, KvStore};

use crate::database::Postgres;
use crate::spaces::check_tenant;
use crate::values::params;

#[async_trait::async_trait]
impl KvStore for Postgres {
    async fn kv_usage(&self, space: &Space) -> Result<u64> {
        let select = "SELECT kv_bytes FROM spaces WHERE tenant = $1 AND owner = $2";
        Ok(self.pool.one(select, params![space.tenant, space.owner]).await?.unwrap_or_default())
    }

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>> {
        let select = "SELECT value FROM kv JOIN spaces ON space = id WHERE tenant = $1 AND owner = $2 AND key = $3";
        self.pool.one(select, params![space.tenant, space.owner, key]).await
    }

    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>> {
        let select = "SELECT key FROM kv WHERE space = (SELECT id FROM spaces WHERE tenant = $1 AND owner = $2)
                      AND key >= $3 AND key > $4 ORDER BY key LIMIT $5";
        let keys = self.pool.column(select, params![space.tenant, space.owner, prefix, after, limit]).await?;
        Ok(keys.into_iter().take_while(|key| key.starts_with(&prefix)).collect())
    }

    async fn kv_scan(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<(String, String)>> {
        // The values past the prefix are not sent.
        let select = "SELECT key, CASE WHEN starts_with(key, $3) THEN value END FROM kv
                      WHERE space = (SELECT id FROM spaces WHERE tenant = $1 AND owner = $2)
                      AND key >= $3 AND key > $4 ORDER BY key LIMIT $5";
        let found: Vec<(String, Option<String>)> =
            self.pool.rows(select, params![space.tenant, space.owner, prefix, after, limit]).await?;
        Ok(found.into_iter().map_while(|(key, value)| Some((key, value?))).collect())
    }

    async fn kv_write(&self, space: &Space, batch: KvBatch) -> Result<bool> {
        let (mut db, id, before) = self.lock(space).await?;
        let (expected, written) =
            (Vec::from_iter(batch.expect.iter().map(|(key, _)| key)), Vec::from_iter(batch.writes.keys()));
        let select = "SELECT key, CASE WHEN key = ANY($2) THEN value END, octet_length(value)::bigint FROM kv
                      WHERE space = $1 AND key = ANY($2::text[] || $3::text[])";
        let old: Vec<(String, Option<String>, usize)> = db.rows(select, params![id, expected, written]).await?;
        let old: HashMap<_, _> = old.into_iter().map(|(key, value, size)| (key, (value, size))).collect();
        if !batch.holds(|key| Result::<_>::Ok(old.get(key).and_then(|(value, _)| value.clone())))? {
            return Ok(false);
        }
        let after = batch.total_after(before, |key| old.get(key).map(|(_, size)| *size))?;
        check_tenant(&mut db, space, batch.tenant_quota, after - before).await?;
        let write = "
            WITH writes AS (SELECT * FROM unnest($2::text[], $3::text[]) w (key, value)),
            deleted AS (DELETE FROM kv WHERE space = $1 AND key = ANY(ARRAY(SELECT key FROM writes WHERE value IS NULL))),
            counted AS (UPDATE spaces SET kv_bytes = $4 WHERE id = $1 AND kv_bytes <> $4)
            INSERT INTO kv SELECT $1, key, value FROM writes WHERE value IS NOT NULL
            ON CONFLICT (space, key) DO UPDATE SET value = excluded.value";
        db.run(write, params![id, written, Vec::from_iter(batch.writes.values()), after]).await?;
        db.commit().await.map(|()| true)
    }
}
