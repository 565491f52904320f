//! The capability's settings and stores, and the sweeping of what is left over in them.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use witcell_core::{HostState, Result, Tenant, blocking};

use crate::memory::MemoryStorage;
use crate::store::{BlobStorage, BlobStore, KvStore};

/// The permission for values by key.
pub const STORAGE_KV: &str = "storage.kv";
/// The permission for blobs.
pub const STORAGE_BLOB: &str = "storage.blob";

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// How much one plugin may store in one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StorageQuotas {
    /// Bytes of one key.
    pub kv_key: u64,
    /// Bytes of one value, as compact JSON.
    pub kv_value: u64,
    /// Bytes of all keys and values.
    pub kv_total: u64,
    /// Bytes of one blob.
    pub blob: u64,
    /// Bytes of all blobs and open uploads.
    pub blob_total: u64,
    /// Blobs and open uploads.
    pub blob_count: u64,
    /// Bytes of the keys, values, blobs and open uploads of all of a tenant's plugins.
    pub storage_total: u64,
}

impl Default for StorageQuotas {
    fn default() -> Self {
        Self {
            kv_key: 256,
            kv_value: 64 << 10,
            kv_total: 1 << 20,
            blob: 64 << 20,
            blob_total: 512 << 20,
            blob_count: 10_000,
            storage_total: u64::MAX,
        }
    }
}

impl StorageQuotas {
    /// Those that hold in a tenant now.
    pub fn of(tenant: &Tenant) -> Self {
        tenant.plan_part().or_else(|| Some(tenant.host.capability::<Storage>().ok()?.quotas)).unwrap_or_default()
    }
}

/// The capability. By default it keeps everything in memory.
#[non_exhaustive]
pub struct Storage {
    /// Its quotas, for a tenant whose plan has none.
    pub quotas: StorageQuotas,
    /// Keeps values.
    pub kv: Arc<dyn KvStore>,
    /// Keeps the records of blobs.
    pub blobs: Arc<dyn BlobStore>,
    /// Keeps their bytes.
    pub bytes: Arc<dyn BlobStorage>,
}

impl Default for Storage {
    fn default() -> Self {
        let memory = Arc::new(MemoryStorage::default());
        Self { quotas: StorageQuotas::default(), kv: memory.clone(), blobs: memory.clone(), bytes: memory }
    }
}

/// The bytes of a tenant's deleted blobs that an export has kept from going.
#[derive(Default)]
pub(crate) struct HeldInTrash(pub AtomicU64);

pub(crate) trait HostExt {
    fn storage(&self) -> &Storage;
}

impl HostExt for HostState {
    fn storage(&self) -> &Storage {
        self.capability().expect("only its own imports and methods come here")
    }
}

impl Storage {
    /// Discards the uploads of processes that have died.
    pub async fn sweep_uploads(&self) -> Result<()> {
        let bytes = self.bytes.clone();
        blocking(move || bytes.tidy()).await;
        self.blobs.discard_abandoned().await
    }

    /// What fails here is left for the next time. It must not keep a host from starting, or from reading.
    pub(crate) async fn sweep(&self) {
        if let Err(cause) = self.sweep_uploads().await.and(self.empty_blob_trash(None).await) {
            tracing::warn!("cannot delete abandoned uploads and deleted blobs: {cause}");
        }
    }

    /// Deletes the bytes of all that is in the trash, or of one id if it is. Returns false if an export holds them.
    pub async fn empty_blob_trash(&self, only: Option<&str>) -> Result<bool> {
        let mut ids = self.blobs.trash().await?;
        ids.retain(|id| only.is_none_or(|only| only == id));
        // Read after the trash, so that it covers whatever was deleted after an export began.
        if !ids.is_empty() && self.blobs.is_trash_held().await? {
            return Ok(false);
        }
        for batch in ids.chunks(32) {
            let deleted = join_all(batch.iter().map(async |id| self.bytes.delete(id).await.map(|()| id.clone()))).await;
            // What cannot be deleted now stays in the trash for the next time.
            match Vec::from_iter(deleted.into_iter().flatten()) {
                gone if gone.is_empty() => break,
                gone => self.blobs.trash_forget(gone).await?,
            }
        }
        Ok(true)
    }
}

pub(crate) async fn keep_sweeping(host: Weak<HostState>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(host) = host.upgrade() else { return };
        host.storage().sweep().await;
    }
}
