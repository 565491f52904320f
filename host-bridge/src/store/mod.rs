//! Durable state, behind one trait.
//!
//! Each method is one whole transaction and carries its quota in, so that a
//! database shared by several nodes can enforce it. No SQL type crosses this line.

pub(crate) mod activity;
pub(crate) mod cluster;
mod place;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod stems;
pub(crate) mod tables;

use std::sync::Arc;

pub(crate) use place::Place;
use tokio::sync::mpsc::{Receiver, Sender};

use self::activity::{Activity, Filter, Group, GroupBy, Page};
use self::cluster::Cluster;
use self::tables::{Cells, Load, Table};
use crate::{Error, ErrorCode, Result, invalid_request};

/// Whose data it is. Every query is confined to one.
#[derive(Clone)]
pub(crate) struct Space {
    pub tenant: Arc<str>,
    pub owner: Arc<str>,
    /// Then it is created with its installation, so that a late write cannot bring it back after a purge.
    pub is_installed: bool,
}

/// A key with its compact JSON, or with `None` for no value.
pub(crate) type KvEntry = (String, Option<String>);

#[derive(Clone)]
pub(crate) struct BlobRecord {
    pub id: String,
    pub size: u64,
    pub media_type: String,
    pub filename: Option<String>,
}

/// Counts changes of installations, across all tenants. 0 is before any.
pub(crate) type Revision = i64;

/// A write of one installation.
#[derive(Default)]
pub(crate) struct Change {
    pub id: String,
    /// The revision that it was based on.
    pub revision: Revision,
    /// `None` frees the id.
    pub record: Option<String>,
    /// The package that the record needs. One that no record needs is deleted.
    pub digest: Option<String>,
    /// That package's bytes, if the store may not have them yet. They replace a copy that is damaged.
    pub package: Option<bytes::Bytes>,
    /// Its space is created with a record, and deleted with all its data without one.
    pub owner: String,
}

/// The kind, the id and the JSON of a record in a local workspace.
pub(crate) type StoredRecord = (String, String, String);

/// A write to a tenant's local workspace.
#[derive(Default)]
pub(crate) struct Edit {
    /// The revision of the workspace that it was based on.
    pub revision: Revision,
    /// Kinds, ids and JSON. `None` deletes a record, and the passages of a file with its id.
    pub records: Vec<(String, String, Option<String>)>,
    pub document: Option<Document>,
}

/// A file of a knowledge base.
pub(crate) struct Document {
    pub base: String,
    pub file: String,
    /// Each one's text, and the terms that it is found by, with spaces between.
    pub passages: Vec<(String, String)>,
}

pub(crate) struct Hit {
    pub file: String,
    pub position: i64,
    pub text: String,
    pub score: f64,
}

/// While one exists, no host of the store empties the trash. It ends when it is dropped, or with its process.
pub(crate) type TrashHold = Box<dyn Send + Sync>;

#[async_trait::async_trait]
pub(crate) trait Store: Send + Sync {
    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }

    /// Bytes in KV, and in blobs with open uploads.
    async fn usage(&self, space: &Space) -> Result<(u64, u64)>;

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>>;
    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>>;
    /// Applies all the writes durably if all of `expect` holds, and returns whether it did.
    async fn kv_write(&self, space: &Space, expect: Vec<KvEntry>, writes: Vec<KvEntry>, quota: u64) -> Result<bool>;

    /// Opens an upload under this host's lease, which shows whether its process is still alive.
    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()>;
    /// Reserves room for the upload to be `size` bytes.
    async fn upload_grow(&self, space: &Space, id: String, size: u64, quota: u64) -> Result<()>;
    /// Turns uploads into blobs, all or none.
    async fn upload_commit(&self, ids: Vec<String>) -> Result<()>;
    /// Moves an upload to the trash.
    async fn upload_discard(&self, space: &Space, id: String) -> Result<()>;
    /// The same for those of processes that have died.
    async fn discard_abandoned(&self) -> Result<()>;

    /// The blob with this id, or all blobs, oldest first.
    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>>;
    /// Moves a blob to the trash.
    async fn blob_delete(&self, space: &Space, id: String) -> Result<()>;
    /// The ids whose bytes are still to be deleted.
    async fn trash(&self) -> Result<Vec<String>>;
    async fn trash_forget(&self, ids: Vec<String>) -> Result<()>;
    async fn hold_trash(&self) -> Result<TrashHold>;
    async fn is_trash_held(&self) -> Result<bool>;

    /// What shows that a vault outside the home folder is this store's, if it has one.
    async fn vault_mark(&self) -> Result<Option<String>> {
        self.setting("", "vault").await
    }
    /// It has no effect on a store that has a mark, or blobs elsewhere.
    #[cfg(feature = "postgres")]
    async fn mark_vault(&self, mark: String) -> Result<()>;

    async fn installation(&self, tenant: &str, id: &str) -> Result<(Revision, Option<String>)>;
    /// Ids and records, in the order of the ids.
    async fn installations(&self, tenant: &str) -> Result<Vec<(String, String)>>;
    /// Returns false, and changes nothing, if the installation is past the change's revision.
    async fn change_installation(&self, tenant: &str, change: Change) -> Result<bool>;
    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>>;
    async fn latest_revision(&self) -> Result<Revision>;
    /// Revisions, tenants and ids, oldest first.
    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>>;

    async fn setting(&self, tenant: &str, name: &'static str) -> Result<Option<String>>;
    async fn set_setting(&self, tenant: &str, name: &'static str, value: Option<String>) -> Result<()>;

    /// The local workspace's revision, and its records, oldest first.
    async fn records(&self, tenant: &str) -> Result<(Revision, Vec<StoredRecord>)>;
    /// Returns false, and changes nothing, if the workspace is past the edit's revision.
    async fn edit_records(&self, tenant: &str, edit: Edit) -> Result<bool>;
    /// The passages of a knowledge base that have any of the terms, best first.
    async fn search(&self, tenant: &str, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>>;

    /// Adds rows, keeps the newest `keep` of each owner and class, and returns the last one's id.
    async fn log(&self, tenant: &str, rows: Vec<Activity>, keep: u64) -> Result<i64>;
    /// Sets a row's outcome, details and duration.
    async fn log_outcome(&self, tenant: &str, row: Activity) -> Result<()>;
    /// A page of rows, and how many pass the filter.
    async fn activity(&self, tenant: &str, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)>;
    /// The group with the newest row comes first.
    async fn activity_groups(&self, tenant: &str, filter: Filter, by: GroupBy) -> Result<Vec<Group>>;
    /// Adds to the number of calls that the tenant's workers have ever had.
    async fn count_calls(&self, tenant: &str, more: u64) -> Result<()>;
    async fn calls(&self, tenant: &str) -> Result<i64>;

    /// Fails if its disk is full or read-only. A server is left to say so at each write.
    async fn check_writable(&self) -> Result<()> {
        Ok(())
    }
    /// What the database's own checks find. A server does those as it reads.
    async fn check_integrity(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// The bytes that [`Store::shrink`] would give back. A server vacuums by itself.
    async fn unused_bytes(&self) -> Result<u64> {
        Ok(0)
    }
    async fn shrink(&self) -> Result<()> {
        Ok(())
    }
    /// The ids of all bytes in the vault that a record accounts for, as of one moment.
    async fn stored_ids(&self) -> Result<Vec<String>>;
    /// Makes the count of a space's keys and values true again.
    async fn recount_kv(&self, space: &Space) -> Result<()>;

    async fn is_empty(&self) -> Result<bool>;
    /// Sends the rows of all tables, in their order, as of one moment.
    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()>;
    /// Fills an empty store, with all or nothing.
    async fn fill(&self, steps: Receiver<Load>) -> Result<()>;
}

pub(crate) fn newer_format(version: usize, known: usize) -> Error {
    let message = format!("it has format {version}, and this Witcell reads up to format {known}; use a newer Witcell");
    Error::new(ErrorCode::RequestFailed, message)
}

fn purged() -> Error {
    crate::session::Ending::Uninstalled.error()
}

fn not_open() -> Error {
    invalid_request("the upload is no longer open")
}

fn check_count(blobs: i64, most: u64) -> Result<()> {
    if blobs as u64 >= most {
        return Err(Error::new(ErrorCode::StorageQuotaExceeded, format!("a plugin has at most {most} blobs")));
    }
    Ok(())
}

/// A write that frees room always passes, so data over a lowered quota can shrink.
fn check_total(code: ErrorCode, before: i64, after: i64, quota: u64) -> Result<()> {
    if after as u64 > quota && after > before {
        let what = if code == ErrorCode::KvTotalQuotaExceeded { "keys and values" } else { "blobs and open uploads" };
        return Err(Error::new(code, format!("the stored {what} would take {after} bytes, and the limit is {quota}")));
    }
    Ok(())
}
