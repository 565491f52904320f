//! Where values and blobs are kept. Each method is one whole transaction and carries its quota in, so that a database
//! which several nodes share can enforce it.
//!
//! A blob's record exists before its bytes do, and stays in the trash until they are gone. So no crash leaves bytes that
//! the store does not know of.

mod rules;

use std::collections::BTreeMap;
use std::io;
use std::pin::Pin;

pub use rules::{KvBatch, KvEntry, TenantQuota, check_blob_count, check_blob_total, not_open};
use witcell_core::store::Space;
use witcell_core::{Error, ErrorCode, ErrorKind, Result, invalid_request};

/// Keeps JSON values by key.
#[async_trait::async_trait]
pub trait KvStore: Send + Sync {
    /// The bytes of a space's keys and values.
    async fn kv_usage(&self, space: &Space) -> Result<u64>;

    /// A value's JSON text.
    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>>;

    /// The first `limit` keys that begin with `prefix` and come after `after`, in the order of their bytes.
    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>>;

    /// The same keys with their values. By default it reads one at a time.
    async fn kv_scan(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<(String, String)>> {
        let mut entries = Vec::new();
        for key in self.kv_keys(space, prefix, after, limit).await? {
            entries.extend(self.kv_get(space, key.clone()).await?.map(|value| (key, value)));
        }
        Ok(entries)
    }

    /// Applies all of a batch durably if it [holds](KvBatch::holds), and returns whether it did.
    async fn kv_write(&self, space: &Space, batch: KvBatch) -> Result<bool>;

    /// Deletes the values of an installation that was purged, and refuses later writes. A store that also keeps the
    /// installation has done that in the same transaction.
    async fn kv_purge(&self, _space: &Space) -> Result<()> {
        Ok(())
    }
}

/// What is known of a blob besides its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlobRecord {
    /// Names its bytes.
    pub id: String,
    /// In bytes.
    pub size: u64,
    /// Such as `text/plain`.
    pub media_type: String,
    /// Its name, without a folder.
    pub filename: Option<String>,
}

/// While one exists, no host of the store empties the trash. It ends when it is dropped, or with its process.
pub type TrashHold = Box<dyn Send + Sync>;

/// Keeps the records of blobs and of open uploads.
#[async_trait::async_trait]
pub trait BlobStore: Send + Sync {
    /// The bytes of a space's blobs and open uploads.
    async fn blob_usage(&self, space: &Space) -> Result<u64>;

    /// Opens an upload under this host's lease, which shows whether its process is still alive.
    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()>;

    /// Reserves room for the upload to be `size` bytes, within the quotas of its space and of its tenant.
    async fn upload_grow(&self, space: &Space, id: String, size: u64, quotas: (u64, Option<TenantQuota>))
    -> Result<()>;

    /// Turns uploads into blobs, all or none.
    async fn upload_commit(&self, ids: Vec<String>) -> Result<()>;

    /// Moves an upload to the trash.
    async fn upload_discard(&self, space: &Space, id: String) -> Result<()>;

    /// The same for those of processes that have died.
    async fn discard_abandoned(&self) -> Result<()>;

    /// The blob with this id, or all blobs, oldest first.
    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>>;

    /// Those whose file name is `name`, or with `is_prefix` begins with it, oldest first. By default it reads all.
    async fn blobs_named(&self, space: &Space, name: String, is_prefix: bool) -> Result<Vec<BlobRecord>> {
        let mut blobs = self.blobs(space, None).await?;
        blobs.retain(|blob| {
            blob.filename.as_ref().is_some_and(|own| *own == name || is_prefix && own.starts_with(&name))
        });
        Ok(blobs)
    }

    /// Moves a blob to the trash.
    async fn blob_delete(&self, space: &Space, id: String) -> Result<()>;

    /// The ids whose bytes are still to be deleted.
    async fn trash(&self) -> Result<Vec<String>>;

    /// Forgets ids in the trash, whose bytes are gone.
    async fn trash_forget(&self, ids: Vec<String>) -> Result<()>;

    /// Keeps the bytes in the trash from being deleted.
    async fn hold_trash(&self) -> Result<TrashHold>;

    /// Whether any host of the store has such a hold.
    async fn is_trash_held(&self) -> Result<bool>;

    /// Like [`KvStore::kv_purge`]. The blobs go to the trash.
    async fn blob_purge(&self, _space: &Space) -> Result<()> {
        Ok(())
    }
}

/// The bytes of a blob as a stream.
pub type Content = Pin<Box<dyn tokio::io::AsyncRead + Send>>;

/// Where bytes are kept. An id always comes from a record, never from a plugin.
#[async_trait::async_trait]
pub trait BlobStorage: Send + Sync {
    /// Makes an empty draft for an upload. It blocks.
    fn create_draft(&self, id: &str) -> io::Result<()>;

    /// Adds bytes to a draft. It blocks.
    fn append(&self, id: &str, bytes: &[u8]) -> io::Result<()>;

    /// Deletes a draft if there is one. It blocks.
    fn delete_draft(&self, id: &str);
    /// Makes a draft the blob's bytes, durably.
    async fn keep(&self, id: &str) -> Result<()>;
    /// Fails with [`deleted`] if there are no such bytes.
    async fn open(&self, id: &str) -> Result<Content>;
    /// The same for a range, which is within the blob.
    async fn read(&self, id: &str, offset: u64, length: u64) -> Result<Vec<u8>>;
    /// Deletes bytes. It is no failure if there is nothing to delete.
    async fn delete(&self, id: &str) -> Result<()>;
    /// `None` if there are no such bytes.
    async fn size(&self, id: &str) -> Result<Option<u64>>;
    /// The ids and sizes of all that it has.
    async fn list(&self) -> Result<BTreeMap<String, u64>>;
    /// Whether it shows no sign of ever having been used, as when its disk is not mounted.
    async fn is_blank(&self) -> bool {
        false
    }
    /// Deletes drafts that no record will lead to. It blocks.
    fn tidy(&self) {}
}

/// Whether a name is one that Witcell gives to bytes.
pub fn is_id(name: &str) -> bool {
    name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The error for a blob's file that cannot be read or written.
pub fn file_failure(cause: io::Error) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the blob's file failed: {cause}")).with_source(cause)
}

/// The error for bytes that do not exist.
pub fn deleted() -> Error {
    invalid_request("the blob has been deleted").with_kind(ErrorKind::NotFound)
}
