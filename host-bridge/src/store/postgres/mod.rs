//! The store in PostgreSQL, which nodes on several machines share.

mod activity;
mod address;
mod cells;
mod db;
mod installations;
mod node;
mod schema;
mod spaces;
mod tables;
mod tls;
mod upkeep;
mod verify;
mod workspace;

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use serde_json::json;
use tokio::sync::Notify;
use tokio::sync::mpsc::{Receiver, Sender};
use witcell_runtime::Threads;

use self::address::Address;
use self::db::{PATIENCE, Pool, away};
use self::node::Node;
use super::activity::{Activity, Filter, Group, GroupBy, Page};
use super::cluster::{Answerer, Cluster, Files};
use super::tables::{Cells, Load, Table};
use super::{BlobRecord, Change, Edit, Hit, KvEntry, Revision, Space, Store, StoredRecord, TrashHold};
use crate::blobs::Objects;
use crate::{Result, blocking};

pub(crate) struct Postgres {
    pool: Pool,
    address: Address,
    threads: Arc<Threads>,
    searches: tokio::sync::Semaphore,
    node: Arc<Node>,
    /// Where the bytes of packages are.
    objects: Arc<Objects>,
}

impl Postgres {
    pub async fn open(
        (url, roots): (String, Vec<CertificateDer<'static>>),
        objects: Arc<Objects>,
        answerer: Option<Arc<Answerer>>,
        threads: &Arc<Threads>,
    ) -> Result<Self> {
        let address = blocking(move || Address::parse(&url, roots)).await?;
        let (pool, node) = (Pool::new(&address, threads.clone()), Arc::new(Node::new(answerer)));
        pool.refuse_transaction_pooler().await?;
        schema::migrate(&pool).await?;
        threads.spawn(node.clone().stay_connected(address.clone(), pool.forgetter()));
        let joined = tokio::time::timeout(2 * PATIENCE, node.joined.notified()).await;
        joined.map_err(|_| away("it takes no LISTEN; use PostgreSQL 14 or later"))?;
        Ok(Self { pool, address, threads: threads.clone(), searches: tokio::sync::Semaphore::new(2), node, objects })
    }
}

#[async_trait::async_trait]
impl Store for Postgres {
    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }

    async fn usage(&self, space: &Space) -> Result<(u64, u64)> {
        let select = "SELECT kv_bytes, (SELECT coalesce(sum(size), 0)::bigint FROM blobs WHERE space = spaces.id)
                      FROM spaces WHERE tenant = $1 AND owner = $2";
        Ok(self.pool.rows(select, json!([*space.tenant, *space.owner])).await?.pop().unwrap_or_default())
    }

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>> {
        let select = "SELECT value FROM kv JOIN spaces ON space = id WHERE tenant = $1 AND owner = $2 AND key = $3";
        self.pool.one(select, json!([*space.tenant, *space.owner, key])).await
    }

    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>> {
        let select = "SELECT key FROM kv WHERE space = (SELECT id FROM spaces WHERE tenant = $1 AND owner = $2)
                      AND key >= $3 AND key > $4 ORDER BY key LIMIT $5";
        let keys = self.pool.column(select, json!([*space.tenant, *space.owner, prefix, after, limit])).await?;
        Ok(keys.into_iter().take_while(|key| key.starts_with(&prefix)).collect())
    }

    async fn kv_write(&self, space: &Space, expect: Vec<KvEntry>, writes: Vec<KvEntry>, quota: u64) -> Result<bool> {
        self.write_values(space, (expect, writes), quota).await
    }

    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()> {
        self.begin_upload(space, blob, max_count).await
    }

    async fn upload_grow(&self, space: &Space, id: String, size: u64, quota: u64) -> Result<()> {
        self.grow_upload(space, id, size, quota).await
    }

    async fn upload_commit(&self, ids: Vec<String>) -> Result<()> {
        self.commit_uploads(ids).await
    }

    async fn upload_discard(&self, space: &Space, id: String) -> Result<()> {
        self.discard_upload(space, id).await
    }

    async fn discard_abandoned(&self) -> Result<()> {
        let select = "SELECT lease FROM blobs WHERE lease <> $1 UNION SELECT lease FROM trash WHERE lease <> $1
                      EXCEPT SELECT lease FROM nodes";
        let absent: Vec<(i64,)> = self.pool.rows(select, json!([self.node.lease])).await?;
        if absent.is_empty() {
            return Ok(());
        }
        // A node that has only lost its connection is back by then.
        tokio::time::sleep(4 * node::RECONNECT).await;
        let sweep = "WITH dead AS (SELECT unnest($1::bigint[]) AS lease EXCEPT SELECT lease FROM nodes),
                     uploads AS (DELETE FROM blobs WHERE lease IN (SELECT lease FROM dead))
                     UPDATE trash SET lease = NULL WHERE lease IN (SELECT lease FROM dead)";
        self.pool.run(sweep, json!([Vec::from_iter(absent.into_iter().map(|(lease,)| lease))])).await
    }

    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>> {
        let select = format!(
            "SELECT blobs.id, size, media_type, filename FROM blobs JOIN spaces ON space = spaces.id
             WHERE tenant = $1 AND owner = $2 AND lease IS NULL AND {} ORDER BY position",
            if id.is_some() { "blobs.id = $3" } else { "$3::text IS NULL" }
        );
        let blobs = self.pool.rows(&select, json!([*space.tenant, *space.owner, id])).await?;
        Ok(blobs
            .into_iter()
            .map(|(id, size, media_type, filename)| BlobRecord { id, size, media_type, filename })
            .collect())
    }

    async fn blob_delete(&self, space: &Space, id: String) -> Result<()> {
        let delete = "DELETE FROM blobs WHERE id = $3 AND lease IS NULL
                      AND space = (SELECT id FROM spaces WHERE tenant = $1 AND owner = $2)";
        self.pool.run(delete, json!([*space.tenant, *space.owner, id])).await
    }

    async fn trash(&self) -> Result<Vec<String>> {
        self.pool.column("SELECT id FROM trash WHERE lease IS NULL", json!([])).await
    }

    async fn trash_forget(&self, ids: Vec<String>) -> Result<()> {
        self.pool.run("DELETE FROM trash WHERE id = ANY($1)", json!([ids])).await
    }

    async fn hold_trash(&self) -> Result<TrashHold> {
        self.take_hold().await
    }

    async fn is_trash_held(&self) -> Result<bool> {
        self.has_holds().await
    }

    async fn mark_vault(&self, mark: String) -> Result<()> {
        self.pool.run("INSERT INTO settings VALUES ('', 'vault', $1) ON CONFLICT DO NOTHING", json!([mark])).await
    }

    async fn installation(&self, tenant: &str, id: &str) -> Result<(Revision, Option<String>)> {
        let select = "SELECT revision, record FROM installations WHERE tenant = $1 AND id = $2";
        Ok(self.pool.rows(select, json!([tenant, id])).await?.pop().unwrap_or_default())
    }

    async fn installations(&self, tenant: &str) -> Result<Vec<(String, String)>> {
        let select = "SELECT id, record FROM installations WHERE tenant = $1 AND record IS NOT NULL ORDER BY id";
        self.pool.rows(select, json!([tenant])).await
    }

    async fn change_installation(&self, tenant: &str, change: Change) -> Result<bool> {
        self.change(tenant, change).await
    }

    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let Some(id) = self.object_of(Some(digest)).await? else { return Ok(None) };
        self.objects.get(&id).await
    }

    async fn latest_revision(&self) -> Result<Revision> {
        let select = "SELECT coalesce(max(revision), 0) FROM installations";
        Ok(self.pool.one(select, json!([])).await?.unwrap_or_default())
    }

    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>> {
        let select = "SELECT revision, tenant, id FROM installations WHERE revision > $1 ORDER BY revision";
        self.pool.rows(select, json!([revision])).await
    }

    async fn setting(&self, tenant: &str, name: &'static str) -> Result<Option<String>> {
        self.pool.one("SELECT value FROM settings WHERE tenant = $1 AND name = $2", json!([tenant, name])).await
    }

    async fn set_setting(&self, tenant: &str, name: &'static str, value: Option<String>) -> Result<()> {
        let put = "INSERT INTO settings VALUES ($1, $2, $3) ON CONFLICT (tenant, name) DO UPDATE SET value = $3";
        match value {
            Some(value) => self.pool.run(put, json!([tenant, name, value])).await,
            None => self.pool.run("DELETE FROM settings WHERE tenant = $1 AND name = $2", json!([tenant, name])).await,
        }
    }

    /// The revision is read first, so it is never newer than the records.
    async fn records(&self, tenant: &str) -> Result<(Revision, Vec<StoredRecord>)> {
        let revision = self.pool.one("SELECT revision FROM tenants WHERE tenant = $1", json!([tenant])).await?;
        let select = "SELECT kind, id, record FROM records WHERE tenant = $1 ORDER BY rowid";
        Ok((revision.unwrap_or_default(), self.pool.rows(select, json!([tenant])).await?))
    }

    async fn edit_records(&self, tenant: &str, edit: Edit) -> Result<bool> {
        self.edit(tenant, edit).await
    }

    async fn search(&self, tenant: &str, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>> {
        self.find(tenant, &base, &terms, limit).await
    }

    async fn log(&self, tenant: &str, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        self.add_activity(tenant, rows, keep).await
    }

    async fn log_outcome(&self, tenant: &str, row: Activity) -> Result<()> {
        let update = "UPDATE activity SET outcome = $3, details = $4, duration_us = $5 WHERE tenant = $1 AND id = $2";
        self.pool.run(update, json!([tenant, row.id, row.outcome, row.details, row.duration_us])).await
    }

    async fn activity(&self, tenant: &str, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)> {
        self.page(tenant, &filter, page).await
    }

    async fn activity_groups(&self, tenant: &str, filter: Filter, by: GroupBy) -> Result<Vec<Group>> {
        self.groups(tenant, &filter, by).await
    }

    async fn count_calls(&self, tenant: &str, more: u64) -> Result<()> {
        let mut db = self.pool.begin(format!("activity {tenant}")).await?;
        let add = "INSERT INTO tenants (tenant, calls) VALUES ($1, $2) ON CONFLICT (tenant) DO UPDATE SET calls = tenants.calls + $2";
        db.run(add, json!([tenant, more])).await?;
        db.commit().await
    }

    async fn calls(&self, tenant: &str) -> Result<i64> {
        Ok(self.pool.one("SELECT calls FROM tenants WHERE tenant = $1", json!([tenant])).await?.unwrap_or_default())
    }

    async fn stored_ids(&self) -> Result<Vec<String>> {
        let select = "SELECT id FROM blobs UNION ALL SELECT id FROM trash UNION ALL SELECT id FROM packages";
        self.pool.column(select, json!([])).await
    }

    async fn recount_kv(&self, space: &Space) -> Result<()> {
        self.recount(space).await
    }

    async fn is_empty(&self) -> Result<bool> {
        Ok(self.pool.one::<i64>(&Table::any(), json!([])).await?.is_none())
    }

    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()> {
        self.read_all(rows).await
    }

    async fn fill(&self, steps: Receiver<Load>) -> Result<()> {
        self.write_all(steps).await
    }
}

#[async_trait::async_trait]
impl Cluster for Postgres {
    fn bell(&self) -> Arc<Notify> {
        self.node.bell.clone()
    }

    fn reconnections(&self) -> u64 {
        self.node.connections.load(std::sync::atomic::Ordering::Relaxed)
    }

    async fn ask(&self, tenant: &str, question: &str) -> Result<Vec<String>> {
        self.node.ask(&self.pool, tenant, question).await
    }

    async fn shelves(&self) -> Result<Vec<String>> {
        self.pool.column("SELECT name FROM shelves", json!([])).await
    }

    async fn shelf(&self, name: &str, known: Option<&str>) -> Result<(String, Option<Files>)> {
        self.read_shelf(name, known).await
    }

    async fn change_shelf(&self, name: &str, stamp: &str, before: &Files, after: &Files) -> Result<Option<String>> {
        self.write_shelf(name, stamp, before, after).await
    }
}
