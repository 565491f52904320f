//! The records of blobs and uploads, and the trash.

use std::time::Duration;

use tokio::task::JoinSet;
use witcell_core::Result;
use witcell_core::store::Space;
use witcell_storage::store::{
    BlobRecord, BlobStore, TenantQuota, TrashHold, check_blob_count, check_blob_total, not_open,
};

use crate::database::Postgres;
use crate::errors::{away, soon};
use crate::node::RECONNECT;
use crate::spaces::check_tenant;
use crate::spaces::subject;
use crate::values::params;

/// The class of the advisory lock that each hold shares.
const HOLDS: i32 = 2_003_399_780;

impl Postgres {
    /// `value` is the parameter `$3` of `condition`.
    async fn select_blobs(&self, space: &Space, condition: &str, value: Option<String>) -> Result<Vec<BlobRecord>> {
        let select = format!(
            "SELECT blobs.id, size, media_type, filename FROM blobs JOIN spaces ON space = spaces.id
             WHERE tenant = $1 AND owner = $2 AND lease IS NULL AND {condition} ORDER BY position"
        );
        let blobs = self.pool.rows(&select, params![space.tenant, space.owner, value]).await?;
        Ok(blobs
            .into_iter()
            .map(|(id, size, media_type, filename)| BlobRecord { id, size, media_type, filename })
            .collect())
    }
}

#[async_trait::async_trait]
impl BlobStore for Postgres {
    async fn blob_usage(&self, space: &Space) -> Result<u64> {
        let select = "SELECT coalesce(sum(size), 0)::bigint FROM blobs JOIN spaces ON space = spaces.id
                      WHERE tenant = $1 AND owner = $2";
        Ok(self.pool.one(select, params![space.tenant, space.owner]).await?.unwrap_or_default())
    }

    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()> {
        let (mut db, space, _) = self.lock(space).await?;
        let count = db.one("SELECT count(*) FROM blobs WHERE space = $1", params![space]).await?;
        check_blob_count(count.unwrap_or_default(), max_count)?;
        let insert = "INSERT INTO blobs (id, space, size, media_type, filename, lease) VALUES ($1, $2, 0, $3, $4, $5)";
        db.run(insert, params![blob.id, space, blob.media_type, blob.filename, self.node.lease]).await?;
        db.commit().await
    }

    async fn upload_grow(
        &self,
        space: &Space,
        id: String,
        size: u64,
        (quota, tenant_quota): (u64, Option<TenantQuota>),
    ) -> Result<()> {
        let (mut db, row, _) = self.lock(space).await?;
        if tenant_quota.is_some() {
            let old: i64 = db.one("SELECT size FROM blobs WHERE id = $1", params![id]).await?.unwrap_or_default();
            check_tenant(&mut db, space, tenant_quota, size as i64 - old).await?;
        }
        // The subqueries see the table as it was before.
        let update = "UPDATE blobs SET size = $3 WHERE id = $2 AND lease IS NOT NULL
                      RETURNING (SELECT sum(size)::bigint FROM blobs WHERE space = $1), (SELECT size FROM blobs WHERE id = $2)";
        let (before, old): (i64, i64) = db.rows(update, params![row, id, size]).await?.pop().ok_or_else(not_open)?;
        check_blob_total(before, before - old + size as i64, quota)?;
        db.commit().await
    }

    async fn upload_commit(&self, ids: Vec<String>) -> Result<()> {
        let mut db = self.pool.begin(ids.concat()).await?;
        let update = "UPDATE blobs SET lease = NULL WHERE id = ANY($1) AND lease IS NOT NULL";
        if db.run(update, params![ids]).await? == ids.len() as u64 { db.commit().await } else { Err(not_open()) }
    }

    /// In the space's turn, so that it comes after a beginning whose call was cancelled.
    async fn upload_discard(&self, space: &Space, id: String) -> Result<()> {
        let mut db = self.pool.begin(subject(space)).await?;
        db.run("DELETE FROM blobs WHERE id = $1 AND lease IS NOT NULL", params![id]).await?;
        // Another node may have swept it while this one was cut off, and before its bytes were sent.
        let again =
            "INSERT INTO trash SELECT $1 WHERE NOT EXISTS (SELECT FROM blobs WHERE id = $1) ON CONFLICT DO NOTHING";
        db.run(again, params![id]).await?;
        db.commit().await
    }

    async fn discard_abandoned(&self) -> Result<()> {
        let select = "SELECT lease FROM blobs WHERE lease <> $1 UNION SELECT lease FROM trash WHERE lease <> $1
                      EXCEPT SELECT lease FROM nodes";
        let absent: Vec<(i64,)> = self.pool.rows(select, params![self.node.lease]).await?;
        if absent.is_empty() {
            return Ok(());
        }
        // A node that has only lost its connection is back by then.
        tokio::time::sleep(4 * RECONNECT).await;
        let sweep = "WITH dead AS (SELECT unnest($1::bigint[]) AS lease EXCEPT SELECT lease FROM nodes),
                     uploads AS (DELETE FROM blobs WHERE lease IN (SELECT lease FROM dead))
                     UPDATE trash SET lease = NULL WHERE lease IN (SELECT lease FROM dead)";
        self.pool.run(sweep, params![Vec::from_iter(absent.into_iter().map(|(lease,)| lease))]).await
    }

    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>> {
        self.select_blobs(space, if id.is_some() { "blobs.id = $3" } else { "$3::text IS NULL" }, id).await
    }

    async fn blobs_named(&self, space: &Space, name: String, is_prefix: bool) -> Result<Vec<BlobRecord>> {
        self.select_blobs(space, if is_prefix { "starts_with(filename, $3)" } else { "filename = $3" }, Some(name))
            .await
    }

    async fn blob_delete(&self, space: &Space, id: String) -> Result<()> {
        let delete = "DELETE FROM blobs WHERE id = $3 AND lease IS NULL
                      AND space = (SELECT id FROM spaces WHERE tenant = $1 AND owner = $2)";
        self.pool.run(delete, params![space.tenant, space.owner, id]).await
    }

    async fn trash(&self) -> Result<Vec<String>> {
        self.pool.column("SELECT id FROM trash WHERE lease IS NULL", params![]).await
    }

    async fn trash_forget(&self, ids: Vec<String>) -> Result<()> {
        self.pool.run("DELETE FROM trash WHERE id = ANY($1)", params![ids]).await
    }

    /// On a connection of its own, so that the server ends the hold with a process that dies or freezes.
    async fn hold_trash(&self) -> Result<TrashHold> {
        let (address, (taken, outcome)) = (self.address.clone(), tokio::sync::oneshot::channel());
        let hold = async move {
            let (client, connection) = match address.connect().await {
                Ok(connected) => connected,
                Err(cause) => return drop(taken.send(Err(cause))),
            };
            let keep = async {
                let lock = format!("SET idle_session_timeout = '30s'; SELECT pg_advisory_lock_shared({HOLDS}, 0)");
                let _ = taken.send(soon(client.batch_execute(&lock)).await);
                while client.batch_execute("").await.is_ok() {
                    tokio::time::sleep(Duration::from_secs(5)).await;
                }
            };
            let _ = tokio::join!(keep, connection);
        };
        // Dropping the set stops its task.
        let mut task = JoinSet::new();
        task.spawn_on(hold, self.threads.handle());
        outcome.await.map_err(away)?.map(|()| Box::new(task) as TrashHold)
    }

    async fn is_trash_held(&self) -> Result<bool> {
        let select = format!(
            "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = {HOLDS} AND granted
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) LIMIT 1"
        );
        Ok(self.pool.one::<i32>(&select, params![]).await?.is_some())
    }
}
