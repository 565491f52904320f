//! The store as one SQLite file, which several processes may share.

mod activity;
mod blobs;
mod installations;
mod kv;
mod leases;
mod schema;
mod tables;
mod threads;
mod workspace;

use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params, Row};
use tokio::sync::mpsc::{Receiver, Sender};

use self::leases::Leases;
use self::threads::Threads;
use super::activity::{Activity, Filter, Group, GroupBy, Page};
use super::tables::{Cells, Load, Table};
use super::{BlobRecord, Change, Edit, Hit, KvEntry, Revision, Space, Store, StoredRecord, purged};
use crate::{Error, ErrorCode, Result, blocking, private_file};

pub(crate) struct Sqlite {
    threads: Threads,
    file: PathBuf,
    leases: Leases,
}

impl Sqlite {
    pub fn open(home: &Path) -> Result<Self> {
        let file = home.join("witcell.db");
        // It holds secrets, so it is not left to SQLite to create. If this fails, so will opening it.
        let _ = private_file(&file);
        let threads = Threads::start(&file).map_err(|abort| Error::from(abort).about(file.display()))?;
        Ok(Self { threads, file, leases: Leases::new(home.join("blobs/leases")) })
    }

    /// For a write that may replace a secret. What it deletes is overwritten, and if it returns
    /// true, SQLite's log is emptied of it too.
    async fn write_and_erase(
        &self,
        work: impl FnOnce(&Connection) -> Result<bool, Abort> + Send + 'static,
    ) -> Result<bool> {
        let written = self.threads.write(move |db| {
            db.pragma_update(None, "secure_delete", true)?;
            let written = work(db);
            db.pragma_update(None, "secure_delete", false)?;
            written
        });
        let written = written.await?;
        if written
            && let Err(cause) = self.threads.read(|db| Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)).await
        {
            tracing::warn!("cannot empty the database's log: {cause}");
        }
        Ok(written)
    }
}

#[async_trait::async_trait]
impl Store for Sqlite {
    async fn usage(&self, space: &Space) -> Result<(u64, u64)> {
        let space = space.clone();
        self.threads.read(move |db| blobs::usage(db, &space)).await
    }

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>> {
        let space = space.clone();
        self.threads.read(move |db| kv::get(db, &space, &key)).await
    }

    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>> {
        let space = space.clone();
        self.threads.read(move |db| kv::keys(db, &space, &prefix, &after, limit)).await
    }

    async fn kv_write(&self, space: &Space, expect: Vec<KvEntry>, writes: Vec<KvEntry>, quota: u64) -> Result<bool> {
        let space = space.clone();
        self.threads.write(move |db| kv::write(db, &space, &expect, &writes, quota)).await
    }

    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()> {
        let (space, lease) = (space.clone(), self.leases.own().await?);
        self.threads.write(move |db| blobs::begin(db, &space, &blob, &lease, max_count)).await
    }

    async fn upload_grow(&self, space: &Space, id: String, size: u64, quota: u64) -> Result<()> {
        let space = space.clone();
        self.threads.write(move |db| blobs::grow(db, &space, &id, size, quota)).await
    }

    async fn upload_commit(&self, ids: Vec<String>) -> Result<()> {
        self.threads.write(move |db| blobs::commit(db, &ids)).await
    }

    async fn upload_discard(&self, _: &Space, id: String) -> Result<()> {
        self.threads.write(move |db| blobs::discard(db, &id)).await
    }

    async fn discard_abandoned(&self) -> Result<()> {
        let in_use =
            self.threads.read(|db| column(db, "SELECT DISTINCT lease FROM blobs WHERE lease NOT NULL")).await?;
        for lease in self.leases.dead(in_use).await {
            self.threads.write(move |db| blobs::discard(db, &lease)).await?;
        }
        Ok(())
    }

    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>> {
        let space = space.clone();
        self.threads.read(move |db| blobs::select(db, &space, id.as_deref())).await
    }

    async fn blob_delete(&self, space: &Space, id: String) -> Result<()> {
        let space = space.clone();
        self.threads.write(move |db| blobs::delete(db, &space, &id)).await
    }

    async fn trash(&self) -> Result<Vec<String>> {
        self.threads.read(|db| column(db, "SELECT id FROM trash")).await
    }

    async fn trash_forget(&self, ids: Vec<String>) -> Result<()> {
        self.threads.write(move |db| blobs::forget(db, &ids)).await
    }

    #[cfg(feature = "postgres")]
    async fn mark_vault(&self, mark: String) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO settings SELECT '', 'vault', ? WHERE NOT EXISTS (SELECT 1 FROM blobs)";
        self.threads.write(move |db| Ok(run(db, insert, [mark])?)).await
    }

    async fn installation(&self, tenant: &str, id: &str) -> Result<(Revision, Option<String>)> {
        let (tenant, id) = (tenant.to_owned(), id.to_owned());
        self.threads.read(move |db| installations::get(db, &tenant, &id)).await
    }

    async fn installations(&self, tenant: &str) -> Result<Vec<(String, String)>> {
        let (select, tenant) = (
            "SELECT id, record FROM installations WHERE tenant = ? AND record NOT NULL ORDER BY id",
            tenant.to_owned(),
        );
        self.threads.read(move |db| rows(db, select, [tenant])).await
    }

    async fn change_installation(&self, tenant: &str, change: Change) -> Result<bool> {
        let tenant = tenant.to_owned();
        self.write_and_erase(move |db| installations::change(db, &tenant, &change)).await
    }

    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let (select, digest) = ("SELECT bytes FROM packages WHERE digest = ?", digest.to_owned());
        Ok(self.threads.read(move |db| rows(db, select, [digest])).await?.pop().map(|(bytes,)| bytes))
    }

    async fn latest_revision(&self) -> Result<Revision> {
        self.threads.read(installations::latest_revision).await
    }

    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>> {
        let select = "SELECT revision, tenant, id FROM installations WHERE revision > ? ORDER BY revision";
        self.threads.read(move |db| rows(db, select, [revision])).await
    }

    async fn setting(&self, tenant: &str, name: &'static str) -> Result<Option<String>> {
        let (select, tenant) = ("SELECT value FROM settings WHERE tenant = ? AND name = ?", tenant.to_owned());
        Ok(self.threads.read(move |db| rows(db, select, [&*tenant, name])).await?.pop().map(|(value,)| value))
    }

    async fn set_setting(&self, tenant: &str, name: &'static str, value: Option<String>) -> Result<()> {
        let tenant = tenant.to_owned();
        let write = move |db: &Connection| workspace::set_setting(db, &tenant, name, value.as_deref()).map(|()| true);
        self.write_and_erase(write).await.map(drop)
    }

    async fn records(&self, tenant: &str) -> Result<(Revision, Vec<StoredRecord>)> {
        let tenant = tenant.to_owned();
        self.threads.read(move |db| workspace::records(db, &tenant)).await
    }

    async fn edit_records(&self, tenant: &str, edit: Edit) -> Result<bool> {
        let tenant = tenant.to_owned();
        self.threads.write(move |db| workspace::edit(db, &tenant, &edit)).await
    }

    async fn search(&self, tenant: &str, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>> {
        let tenant = tenant.to_owned();
        self.threads.search(move |db| workspace::search(db, &tenant, &base, &terms, limit)).await
    }

    async fn log(&self, tenant: &str, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        let tenant = tenant.to_owned();
        self.threads.write(move |db| activity::add(db, &tenant, &rows, keep)).await
    }

    async fn log_outcome(&self, tenant: &str, row: Activity) -> Result<()> {
        let tenant = tenant.to_owned();
        self.threads.write(move |db| activity::settle(db, &tenant, &row)).await
    }

    async fn activity(&self, tenant: &str, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)> {
        let tenant = tenant.to_owned();
        self.threads.read(move |db| activity::select(db, &tenant, &filter, page)).await
    }

    async fn activity_groups(&self, tenant: &str, filter: Filter, by: GroupBy) -> Result<Vec<Group>> {
        let tenant = tenant.to_owned();
        self.threads.read(move |db| activity::groups(db, &tenant, &filter, by)).await
    }

    async fn count_calls(&self, tenant: &str, more: u64) -> Result<()> {
        let tenant = tenant.to_owned();
        self.threads.write(move |db| activity::count_calls(db, &tenant, more)).await
    }

    async fn calls(&self, tenant: &str) -> Result<i64> {
        let tenant = tenant.to_owned();
        self.threads.read(move |db| activity::calls(db, &tenant)).await
    }

    async fn is_empty(&self) -> Result<bool> {
        self.threads.read(tables::is_empty).await
    }

    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()> {
        let file = self.file.clone();
        Ok(blocking(move || tables::dump(&file, &rows)).await?)
    }

    async fn fill(&self, steps: Receiver<Load>) -> Result<()> {
        let file = self.file.clone();
        Ok(blocking(move || tables::fill(&file, steps)).await?)
    }
}

/// All the rows of a query, as tuples.
fn rows<T>(db: &Connection, select: &str, params: impl Params) -> Result<Vec<T>, Abort>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    Ok(db.prepare_cached(select)?.query_map(params, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

fn run(db: &Connection, statement: &str, params: impl Params) -> rusqlite::Result<()> {
    db.prepare_cached(statement)?.execute(params).map(drop)
}

fn column(db: &Connection, select: &str) -> Result<Vec<String>, Abort> {
    Ok(rows(db, select, [])?.into_iter().map(|(text,)| text).collect())
}

/// The space's row, for writing to it.
fn space_id(db: &Connection, space: &Space) -> Result<i64, Abort> {
    let key = [&space.tenant, &space.owner];
    match rows(db, "SELECT id FROM spaces WHERE tenant = ? AND owner = ?", key)?.pop() {
        Some((id,)) => Ok(id),
        None if space.is_installed => Err(purged().into()),
        None => Ok(db.prepare_cached("INSERT INTO spaces (tenant, owner) VALUES (?, ?)")?.insert(key)?),
    }
}

/// Why a piece of database work stopped.
enum Abort {
    /// By our own rules. Only its own changes are undone.
    Refused(Error),
    /// SQLite failed, and may have undone the whole transaction.
    Failed(rusqlite::Error),
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<rusqlite::Error> for Abort {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Abort> for Error {
    fn from(abort: Abort) -> Self {
        match abort {
            Abort::Refused(error) => error,
            Abort::Failed(cause) => failure(cause),
        }
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the database failed: {cause}"))
}
