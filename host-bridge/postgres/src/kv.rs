//! Values by key.

use witcell_core::Result;
use witcell_core::store::Space;
use witcell_storage::store::{KvBatch, KvStore};

use crate::changes::{Changes, Locked};
use crate::database::Postgres;
use crate::group::Answer;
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
        let batch = match self.group_commit.write(&self.threads, space, batch).await {
            Answer::Done(result) => return result,
            Answer::HandedBack(batch) => batch,
        };
        let (mut db, id, kv_bytes) = self.lock(space).await?;
        let locked = Locked { id, kv_bytes };
        let mut changes = Changes::read(&mut db, [(locked, &batch)]).await?;
        let Some(growth) = changes.growth(locked, &batch)? else { return Ok(false) };
        check_tenant(&mut db, space, batch.tenant_quota, growth).await?;
        changes.apply(locked, &batch, growth);
        changes.commit(db).await.map(|()| true)
    }
}
