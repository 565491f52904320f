//! The store as one SQLite file, which several processes may share.

mod activity;
mod blobs;
mod file;
mod holds;
mod installations;
mod kv;
mod leases;
mod open;
mod schema;
mod space;
mod tables;
mod threads;
mod workspace;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
use rusqlite::{Connection, Params, Row};
use tokio::sync::mpsc::{Receiver, Sender};

use self::leases::Leases;
use self::open::Access;
use self::space::Reserve;
use self::threads::Threads;
use super::activity::{Activity, Filter, Group, GroupBy, Page};
use super::tables::{Cells, Load, Table};
use super::{BlobRecord, Change, Edit, Hit, KvEntry, Revision, Space, Store, StoredRecord, TrashHold, purged};
use crate::{Error, ErrorCode, Result, Risk, blocking};

pub(crate) struct Sqlite {
    threads: Threads,
    home: PathBuf,
    access: Access,
    reserve: Arc<Reserve>,
    leases: Leases,
}

impl Sqlite {
    pub fn open(home: &Path) -> Result<Self> {
        let open = || {
            crate::plumbing::private_folder(home).map_err(failure)?;
            let (reserve, leases) = (Arc::new(Reserve::new(home)), Leases::new(home.join("blobs/leases")));
            let (access, writer) = Access::open(home, &reserve, &leases)?;
            let threads = Threads::start(&access, writer, reserve.clone())?;
            reserve.refill_if_short();
            Ok(Self { threads, home: home.into(), access, reserve, leases })
        };
        open().map_err(|abort: Abort| Error::from(abort).about(home.join("witcell.db").display()))
    }

    /// For a write that may replace a secret. What it deletes is overwritten, and if it returns
    /// true, SQLite's log is emptied of it too.
    async fn write_and_erase(
        &self,
        frees_space: bool,
        work: impl Fn(&Connection) -> Result<bool, Abort> + Send + Sync + 'static,
    ) -> Result<bool> {
        let work = Arc::new(work);
        let write = |erasure: &'static str| {
            let work = work.clone();
            self.threads.write_or_free(frees_space, move |db| {
                db.pragma_update(None, "secure_delete", erasure)?;
                let written = work(db);
                db.pragma_update(None, "secure_delete", false)?;
                written
            })
        };
        let written = match write("ON").await {
            // Overwriting a package takes its size in the log. This overwrites only pages that change anyway.
            Err(_) if frees_space => write("FAST").await?,
            written => written?,
        };
        if written
            && let Err(cause) = self.threads.read(|db| Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)).await
        {
            tracing::warn!("cannot empty the database's log: {cause}");
        }
        Ok(written)
    }

    async fn give_space_back(&self, may_rebuild: bool) -> Result<()> {
        self.access.read_only.clone().map_or(Ok(()), Err)?;
        let (file, reserve) = (self.access.file.clone(), self.reserve.clone());
        Ok(blocking(move || space::shrink(&file, &reserve, may_rebuild)).await?)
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
        let (space, only_deletes) = (space.clone(), writes.iter().all(|(_, value)| value.is_none()));
        self.threads.write_or_free(only_deletes, move |db| kv::write(db, &space, &expect, &writes, quota)).await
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
        self.threads.free(move |db| blobs::discard(db, &id)).await
    }

    async fn discard_abandoned(&self) -> Result<()> {
        let in_use =
            self.threads.read(|db| column(db, "SELECT DISTINCT lease FROM blobs WHERE lease NOT NULL")).await?;
        let leases = self.leases.clone();
        for lease in blocking(move || leases.dead(in_use)).await {
            self.threads.free(move |db| blobs::discard(db, &lease)).await?;
        }
        Ok(())
    }

    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>> {
        let space = space.clone();
        self.threads.read(move |db| blobs::select(db, &space, id.as_deref())).await
    }

    async fn blob_delete(&self, space: &Space, id: String) -> Result<()> {
        let space = space.clone();
        self.threads.free(move |db| blobs::delete(db, &space, &id)).await
    }

    async fn trash(&self) -> Result<Vec<String>> {
        self.threads.read(|db| column(db, "SELECT id FROM trash")).await
    }

    async fn trash_forget(&self, ids: Vec<String>) -> Result<()> {
        self.threads.free(move |db| blobs::forget(db, &ids)).await
    }

    async fn hold_trash(&self) -> Result<TrashHold> {
        let home = self.home.clone();
        Ok(Box::new(blocking(move || holds::take(&home)).await.map_err(failure)?))
    }

    async fn is_trash_held(&self) -> Result<bool> {
        let home = self.home.clone();
        blocking(move || holds::exist(&home)).await.map_err(failure)
    }

    #[cfg(feature = "postgres")]
    async fn mark_vault(&self, mark: String) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO settings SELECT '', 'vault', ? WHERE NOT EXISTS (SELECT 1 FROM blobs)";
        self.threads.write(move |db| Ok(run(db, insert, [&mark])?)).await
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
        let (tenant, may_free) = (tenant.to_owned(), change.digest.is_none() || change.package.is_some());
        // Revoking and disabling must not wait for room either.
        let takes_no_room = change.package.is_none();
        let changed =
            self.write_and_erase(takes_no_room, move |db| installations::change(db, &tenant, &change)).await?;
        if changed
            && may_free
            && let Err(cause) = self.give_space_back(false).await
        {
            tracing::warn!("the database keeps its unused space for now: {cause}");
        }
        Ok(changed)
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
        let (tenant, deletes) = (tenant.to_owned(), value.is_none());
        let write = move |db: &Connection| workspace::set_setting(db, &tenant, name, value.as_deref()).map(|()| true);
        self.write_and_erase(deletes, write).await.map(drop)
    }

    async fn records(&self, tenant: &str) -> Result<(Revision, Vec<StoredRecord>)> {
        let tenant = tenant.to_owned();
        self.threads.read(move |db| workspace::records(db, &tenant)).await
    }

    async fn edit_records(&self, tenant: &str, edit: Edit) -> Result<bool> {
        let (tenant, deletes) = (tenant.to_owned(), edit.records.iter().any(|(.., record)| record.is_none()));
        self.threads.write_or_free(deletes, move |db| workspace::edit(db, &tenant, &edit)).await
    }

    async fn search(&self, tenant: &str, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>> {
        let tenant = tenant.to_owned();
        self.threads.search(move |db| workspace::search(db, &tenant, &base, &terms, limit)).await
    }

    async fn log(&self, tenant: &str, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        // A deletion in the workspace is not run until it is logged.
        let is_deletion = |row: &Activity| row.class == Risk::Dangerous.as_str();
        let (tenant, deletes) = (tenant.to_owned(), rows.iter().any(is_deletion));
        self.threads.write_or_free(deletes, move |db| activity::add(db, &tenant, &rows, keep)).await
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

    async fn check_writable(&self) -> Result<()> {
        self.access.read_only.clone().map_or(Ok(()), Err)?;
        let reserve = self.reserve.clone();
        let unwritable =
            |cause| Error::new(ErrorCode::RequestFailed, format!("the home folder cannot be written: {cause}"));
        blocking(move || reserve.check()).await.map_err(|cause| unwritable(cause).retryable())
    }

    async fn check_integrity(&self) -> Result<Vec<String>> {
        let access = self.access.clone();
        Ok(blocking(move || tables::check_integrity(&access)).await?)
    }

    async fn unused_bytes(&self) -> Result<u64> {
        self.threads.read(space::unused).await
    }

    async fn shrink(&self) -> Result<()> {
        self.give_space_back(true).await
    }

    async fn stored_ids(&self) -> Result<Vec<String>> {
        self.threads.read(|db| column(db, "SELECT id FROM blobs UNION ALL SELECT id FROM trash")).await
    }

    async fn recount_kv(&self, space: &Space) -> Result<()> {
        let update = "UPDATE spaces SET kv_bytes =
                          (SELECT coalesce(sum(octet_length(key) + octet_length(value)), 0) FROM kv WHERE space = id)
                      WHERE tenant = ? AND owner = ?";
        let space = space.clone();
        self.threads.free(move |db| Ok(run(db, update, [&space.tenant, &space.owner])?)).await
    }

    async fn is_empty(&self) -> Result<bool> {
        self.threads.read(tables::is_empty).await
    }

    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()> {
        let access = self.access.clone();
        Ok(blocking(move || tables::dump(&access, &rows)).await?)
    }

    async fn fill(&self, steps: Receiver<Load>) -> Result<()> {
        self.access.read_only.clone().map_or(Ok(()), Err)?;
        let access = self.access.clone();
        Ok(blocking(move || tables::fill(&access, steps)).await?)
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

impl Abort {
    /// Only a write to the database or its log reports a full disk as such. Other files and quotas give the others.
    fn is_lack_of_room(&self) -> bool {
        matches!(self, Self::Failed(cause) if matches!(cause.sqlite_error_code(), Some(DiskFull | SystemIoFailure | CannotOpen)))
    }

    fn is_read_only(&self) -> bool {
        matches!(self, Self::Failed(cause) if cause.sqlite_error_code() == Some(ReadOnly))
    }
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
