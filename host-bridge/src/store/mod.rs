//! Durable state, behind one trait.
//!
//! Each method is one whole transaction and carries its quota in, so that a
//! database shared by several nodes can enforce it. No SQL type crosses this line.

pub(crate) mod sqlite;

use std::sync::Arc;

use crate::{Error, ErrorCode, Result};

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
    /// That package's bytes, if the store may not have them yet.
    pub package: Option<bytes::Bytes>,
    /// Its space is created with a record, and deleted with all its data without one.
    pub owner: String,
}

#[async_trait::async_trait]
pub(crate) trait Store: Send + Sync {
    /// Bytes in KV, and in blobs with open uploads.
    async fn usage(&self, space: &Space) -> Result<(u64, u64)>;

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>>;
    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>>;
    /// Applies all the writes durably if all of `expect` holds, and returns whether it did.
    async fn kv_write(&self, space: &Space, expect: Vec<KvEntry>, writes: Vec<KvEntry>, quota: u64) -> Result<bool>;

    /// Opens an upload under a lease, which shows whether its process is still alive.
    async fn upload_begin(&self, space: &Space, blob: BlobRecord, lease: String, max_count: u64) -> Result<()>;
    /// Reserves room for the upload to be `size` bytes.
    async fn upload_grow(&self, space: &Space, id: String, size: u64, quota: u64) -> Result<()>;
    /// Turns uploads into blobs, all or none.
    async fn upload_commit(&self, ids: Vec<String>) -> Result<()>;
    /// Moves the upload with this id, or those with this lease, to the trash.
    async fn upload_discard(&self, id_or_lease: String) -> Result<()>;
    async fn upload_leases(&self) -> Result<Vec<String>>;

    /// The blob with this id, or all blobs, oldest first.
    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>>;
    /// Moves a blob to the trash.
    async fn blob_delete(&self, space: &Space, id: String) -> Result<()>;
    /// The ids whose bytes are still to be deleted.
    async fn trash(&self) -> Result<Vec<String>>;
    async fn trash_forget(&self, ids: Vec<String>) -> Result<()>;

    async fn installation(&self, tenant: &str, id: &str) -> Result<(Revision, Option<String>)>;
    /// Ids and records, in the order of the ids.
    async fn installations(&self, tenant: &str) -> Result<Vec<(String, String)>>;
    /// Returns false, and changes nothing, if the installation is past the change's revision.
    async fn change_installation(&self, tenant: &str, change: Change) -> Result<bool>;
    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>>;
    async fn latest_revision(&self) -> Result<Revision>;
    /// Revisions, tenants and ids, oldest first.
    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>>;
}

/// A write that frees room always passes, so data over a lowered quota can shrink.
fn check_total(code: ErrorCode, before: i64, after: i64, quota: u64) -> Result<()> {
    if after as u64 > quota && after > before {
        let what = if code == ErrorCode::KvTotalQuotaExceeded { "keys and values" } else { "blobs and open uploads" };
        return Err(Error::new(code, format!("the stored {what} would take {after} bytes, and the limit is {quota}")));
    }
    Ok(())
}
