//! The bytes of blobs, each named by the blob's id.
//!
//! A record always exists before its bytes do, and stays in the trash until they
//! are gone. So no crash leaves bytes that the store does not know of.

mod files;
#[cfg(feature = "postgres")]
mod objects;
#[cfg(feature = "postgres")]
mod s3;
#[cfg(feature = "postgres")]
mod transfer;
mod upload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub(crate) use files::BlobFiles;
use futures_util::future::join_all;
#[cfg(feature = "postgres")]
pub(crate) use objects::Objects;
pub(crate) use upload::{Upload, checked_media_type};

use crate::host::Shared;
use crate::{Error, ErrorCode, Result, blocking, invalid_request};

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

type Content = Pin<Box<dyn tokio::io::AsyncRead + Send>>;

/// Where bytes are kept. An id always comes from a record, never from a plugin.
#[async_trait::async_trait]
pub(crate) trait Vault: Send + Sync {
    /// The local file that an upload is written to.
    fn draft(&self, id: &str) -> PathBuf;
    /// Makes a draft the blob's bytes, durably.
    async fn keep(&self, id: &str) -> Result<()>;
    async fn open(&self, id: &str) -> Result<Content>;
    /// The range is within the blob.
    async fn read(&self, id: &str, offset: u64, length: u64) -> Result<Vec<u8>>;
    /// It is no failure if there is nothing to delete.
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

impl Shared {
    /// Discards the uploads of processes that have died.
    pub async fn sweep_uploads(&self) -> Result<()> {
        let vault = self.blobs.clone();
        blocking(move || vault.tidy()).await;
        self.store.discard_abandoned().await
    }

    /// What fails here is left for the next time. It must not keep a host from starting, or from reading.
    pub async fn sweep(&self) {
        if let Err(cause) = self.sweep_uploads().await.and(self.empty_blob_trash(None).await) {
            tracing::warn!("cannot delete abandoned uploads and deleted blobs: {cause}");
        }
    }

    pub fn keep_sweeping(self: &Arc<Self>) {
        self.chores.spawn(keep_sweeping(Arc::downgrade(self)));
    }

    /// Deletes the bytes of all that is in the trash, or of one id if it is. Returns false if an export holds them.
    pub async fn empty_blob_trash(&self, only: Option<&str>) -> Result<bool> {
        let mut ids = self.store.trash().await?;
        ids.retain(|id| only.is_none_or(|only| only == id));
        // Read after the trash, so that it covers whatever was deleted after an export began.
        if !ids.is_empty() && self.store.is_trash_held().await? {
            return Ok(false);
        }
        for batch in ids.chunks(32) {
            let deleted = join_all(batch.iter().map(async |id| self.blobs.delete(id).await.map(|()| id.clone()))).await;
            // What cannot be deleted now stays in the trash for the next time.
            match Vec::from_iter(deleted.into_iter().flatten()) {
                gone if gone.is_empty() => break,
                gone => self.store.trash_forget(gone).await?,
            }
        }
        Ok(true)
    }
}

async fn keep_sweeping(host: Weak<Shared>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(shared) = host.upgrade() else { return };
        shared.sweep().await;
    }
}

/// Whether a name is one that Witcell gives to bytes.
pub(crate) fn is_id(name: &str) -> bool {
    name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn failure(cause: std::io::Error) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the blob's file failed: {cause}"))
}

fn deleted() -> Error {
    invalid_request("the blob has been deleted")
}

pub(crate) fn elsewhere() -> Error {
    invalid_request(
        "this store keeps its blobs in another place; give every node the same one (`--blobs`), or move with export and import",
    )
}
