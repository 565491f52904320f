//! A blob on its way to disk.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use witcell_core::ids::random_id;
use witcell_core::store::Space;
use witcell_core::{Error, ErrorCode, HostState, PluginState, Result, Tenant, blocking, fs, invalid_request};

use crate::storage::StorageQuotas;
use crate::storage::{HeldInTrash, HostExt};
use crate::store::{BlobRecord, BlobStorage, TenantQuota, file_failure};

/// Dropping one that is not committed discards it. Steps that must not be left half
/// done take it by value, so that cancelling them does just that.
pub(crate) struct Upload {
    tenant: Tenant,
    space: Space,
    pub blob: BlobRecord,
    open: bool,
    /// Whether the store was asked to commit it. If that failed it may yet be a blob, whose bytes must stay.
    may_be_committed: bool,
}

/// A media type that a plugin has given, or else `application/octet-stream`.
pub fn checked_media_type(given: Option<String>) -> Result<String> {
    let media_type = given.filter(|text| !text.is_empty()).unwrap_or_else(|| "application/octet-stream".into());
    if media_type.len() > 255 || media_type.parse::<mime_guess::Mime>().is_err() || !media_type.is_ascii() {
        return Err(invalid_request("a media type has at most 255 bytes, and looks like \"text/plain\""));
    }
    Ok(media_type)
}

impl Upload {
    pub async fn begin(plugin: &PluginState, media_type: Option<String>, filename: Option<String>) -> Result<Self> {
        let media_type = checked_media_type(media_type)?;
        Self::begin_unchecked(plugin, media_type, filename.as_deref().map(fs::base_name).transpose()?).await
    }

    /// For a media type and a name that the host has made.
    pub async fn begin_unchecked(plugin: &PluginState, media_type: String, filename: Option<String>) -> Result<Self> {
        let (tenant, space) = (plugin.tenant.clone(), plugin.space.clone());
        let blob = BlobRecord { id: random_id(), size: 0, media_type, filename };
        let upload = Self { tenant, space, blob, open: true, may_be_committed: false };
        let Self { tenant: Tenant { host, .. }, space, blob, .. } = &upload;
        host.storage().blobs.upload_begin(space, blob.clone(), StorageQuotas::of(&plugin.tenant).blob_count).await?;
        upload.on_disk(|bytes, id| bytes.create_draft(id)).await
    }

    /// Makes room for `more` bytes. A refusal changes nothing.
    pub async fn reserve(&mut self, more: usize, limit: u64) -> Result<()> {
        let Self { tenant: Tenant { host, .. }, space, blob, .. } = &*self;
        let (size, quotas) = (blob.size + more as u64, StorageQuotas::of(&self.tenant));
        let limit = limit.min(quotas.blob);
        if size > limit {
            return Err(Error::new(
                ErrorCode::BlobItemTooLarge,
                format!("the blob would have more than {limit} bytes"),
            ));
        }
        self.check_held_bytes().await?;
        let totals = (quotas.blob_total, TenantQuota::new(quotas.storage_total));
        let grow = || host.storage().blobs.upload_grow(space, blob.id.clone(), size, totals);
        match grow().await {
            // The room may be held by a process that has died.
            Err(full) if matches!(full.code(), ErrorCode::BlobTotalQuotaExceeded | ErrorCode::StorageQuotaExceeded) => {
                host.storage().sweep_uploads().await?;
                grow().await?;
            }
            grown => grown?,
        }
        self.blob.size = size;
        Ok(())
    }

    /// Deleted blobs keep their bytes during an export, so uploading and deleting could fill the disk meanwhile.
    async fn check_held_bytes(&self) -> Result<()> {
        let HeldInTrash(held) = self.tenant.state();
        if held.load(Relaxed) < StorageQuotas::of(&self.tenant).blob_total {
            return Ok(());
        }
        if !self.tenant.host.storage().empty_blob_trash(None).await? {
            let message = "the tenant's deleted blobs keep their bytes until an export has ended, and they take a whole `blob_total`";
            return Err(Error::new(ErrorCode::BlobTotalQuotaExceeded, message).retryable());
        }
        held.store(0, Relaxed);
        Ok(())
    }

    /// Writes bytes that were reserved.
    pub async fn append(self, bytes: Vec<u8>) -> Result<Self> {
        self.on_disk(move |storage, id| storage.append(id, &bytes)).await
    }

    /// Makes them blobs, durably, and all or none.
    pub async fn commit(uploads: Vec<Self>) -> Result<Vec<BlobRecord>> {
        let mut synced = Vec::new();
        for upload in uploads {
            // The task owns the upload meanwhile, so a discard never overtakes its work.
            let host = upload.tenant.host.clone();
            let kept = host
                .spawn(async move { upload.tenant.host.storage().bytes.keep(&upload.blob.id).await.map(|()| upload) });
            synced.push(kept.await.map_err(|cause| file_failure(cause.into()))??);
        }
        synced.iter_mut().for_each(|upload| upload.may_be_committed = true);
        if let Some(first) = synced.first() {
            first
                .tenant
                .host
                .storage()
                .blobs
                .upload_commit(synced.iter().map(|upload| upload.blob.id.clone()).collect())
                .await?;
        }
        Ok(synced.iter_mut().map(Self::close).collect())
    }

    pub async fn abort(mut self) -> Result<()> {
        delete_draft(&self.tenant.host, &self.blob.id).await;
        discard(&self.tenant.host, &self.space, &self.blob.id).await?;
        self.close();
        Ok(())
    }

    fn close(&mut self) -> BlobRecord {
        self.open = false;
        self.blob.clone()
    }

    /// The thread owns the upload meanwhile, so a discard never overtakes its work.
    async fn on_disk(
        self,
        work: impl FnOnce(&dyn BlobStorage, &str) -> io::Result<()> + Send + 'static,
    ) -> Result<Self> {
        let work = move || {
            let (bytes, id) = (&*self.tenant.host.storage().bytes, &self.blob.id);
            // At once, since a full disk fails everybody's writes.
            work(bytes, id).inspect_err(|_| bytes.delete_draft(id)).map(|()| self)
        };
        blocking(work).await.map_err(file_failure)
    }
}

/// It needs no room, and no export can want these bytes.
async fn delete_draft(host: &HostState, id: &str) {
    let (bytes, id) = (host.storage().bytes.clone(), id.to_owned());
    blocking(move || bytes.delete_draft(&id)).await;
}

async fn discard(host: &HostState, space: &Space, id: &str) -> Result<()> {
    host.storage().blobs.upload_discard(space, id.into()).await?;
    host.storage().empty_blob_trash(Some(id)).await.map(drop)
}

impl Drop for Upload {
    fn drop(&mut self) {
        if self.open {
            let (host, space, id) = (self.tenant.host.clone(), self.space.clone(), self.blob.id.clone());
            let may_be_committed = self.may_be_committed;
            self.tenant.host.spawn(async move {
                if !may_be_committed {
                    delete_draft(&host, &id).await;
                }
                let weak = Arc::downgrade(&host);
                let mut discarded = discard(&host, &space, &id).await;
                drop(host);
                // It counts against the quota, so it must not outlast an outage of the store, or a full disk.
                while let Err(cause) = discarded {
                    tracing::debug!("an abandoned upload stays for now: {cause}");
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                    let Some(host) = weak.upgrade() else { return };
                    discarded = discard(&host, &space, &id).await;
                }
            });
        }
    }
}
