//! A blob on its way to disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::failure;
use crate::host::{Shared, Tenant};
use crate::plugin::PluginState;
use crate::store::{BlobRecord, Space};
use crate::{Error, ErrorCode, Result, blocking, invalid_request, private_file, random_id};

/// Dropping one that is not committed discards it. Steps that must not be left half
/// done take it by value, so that cancelling them does just that.
pub(crate) struct Upload {
    host: Arc<Shared>,
    space: Space,
    pub blob: BlobRecord,
    open: bool,
    /// Whether the store was asked to commit it. If that failed it may yet be a blob, whose bytes must stay.
    may_be_committed: bool,
}

pub(crate) fn checked_media_type(given: Option<String>) -> Result<String> {
    let media_type = given.filter(|text| !text.is_empty()).unwrap_or_else(|| "application/octet-stream".into());
    if media_type.len() > 255 || media_type.parse::<mime_guess::Mime>().is_err() || !media_type.is_ascii() {
        return Err(invalid_request("a media type has at most 255 bytes, and looks like \"text/plain\""));
    }
    Ok(media_type)
}

impl Upload {
    pub async fn begin(plugin: &PluginState, media_type: Option<String>, filename: Option<String>) -> Result<Self> {
        let media_type = checked_media_type(media_type)?;
        let filename = filename.as_deref().map(crate::shell::base_name).transpose()?;
        let (host, space) = (plugin.host().clone(), plugin.space.clone());
        let blob = BlobRecord { id: random_id(), size: 0, media_type, filename };
        let upload = Self { host, space, blob, open: true, may_be_committed: false };
        let Self { host, space, blob, .. } = &upload;
        host.store.upload_begin(space, blob.clone(), host.settings.quotas.blob_count).await?;
        upload.on_disk(|path| private_file(path).map(drop)).await
    }

    /// Makes room for `more` bytes. A refusal changes nothing.
    pub async fn reserve(&mut self, more: usize, limit: u64) -> Result<()> {
        let Self { host, space, blob, .. } = &*self;
        let (size, quotas) = (blob.size + more as u64, &host.settings.quotas);
        let limit = limit.min(quotas.blob);
        if size > limit {
            return Err(Error::new(
                ErrorCode::BlobItemTooLarge,
                format!("the blob would have more than {limit} bytes"),
            ));
        }
        self.check_held_bytes().await?;
        let grow = || host.store.upload_grow(space, blob.id.clone(), size, quotas.blob_total);
        match grow().await {
            // The room may be held by a process that has died.
            Err(full) if full.code() == ErrorCode::BlobTotalQuotaExceeded => {
                host.sweep_uploads().await?;
                grow().await?;
            }
            grown => grown?,
        }
        self.blob.size = size;
        Ok(())
    }

    /// Deleted blobs keep their bytes during an export, so uploading and deleting could fill the disk meanwhile.
    async fn check_held_bytes(&self) -> Result<()> {
        let tenant = Tenant { shared: self.host.clone(), id: self.space.tenant.clone() }.state();
        if tenant.held_in_trash.load(Relaxed) < self.host.settings.quotas.blob_total {
            return Ok(());
        }
        if !self.host.empty_blob_trash(None).await? {
            let message = "the tenant's deleted blobs keep their bytes until an export has ended, and they take a whole `blob_total`";
            return Err(Error::new(ErrorCode::BlobTotalQuotaExceeded, message).retryable());
        }
        tenant.held_in_trash.store(0, Relaxed);
        Ok(())
    }

    /// Writes bytes that were reserved.
    pub async fn append(self, bytes: Vec<u8>) -> Result<Self> {
        self.on_disk(move |path| File::options().append(true).open(path)?.write_all(&bytes)).await
    }

    /// Makes them blobs, durably, and all or none.
    pub async fn commit(uploads: Vec<Self>) -> Result<Vec<BlobRecord>> {
        let mut synced = Vec::new();
        for upload in uploads {
            // The task owns the upload meanwhile, so a discard never overtakes its work.
            let host = upload.host.clone();
            let kept = host.chores.spawn(async move { upload.host.blobs.keep(&upload.blob.id).await.map(|()| upload) });
            synced.push(kept.await.map_err(|cause| failure(cause.into()))??);
        }
        synced.iter_mut().for_each(|upload| upload.may_be_committed = true);
        if let Some(first) = synced.first() {
            first.host.store.upload_commit(synced.iter().map(|upload| upload.blob.id.clone()).collect()).await?;
        }
        Ok(synced.iter_mut().map(Self::close).collect())
    }

    pub async fn abort(mut self) -> Result<()> {
        delete_draft(&self.host, &self.blob.id).await;
        discard(&self.host, &self.space, &self.blob.id).await?;
        self.close();
        Ok(())
    }

    fn close(&mut self) -> BlobRecord {
        self.open = false;
        self.blob.clone()
    }

    /// The thread owns the upload meanwhile, so a discard never overtakes its work.
    async fn on_disk(self, work: impl FnOnce(&Path) -> io::Result<()> + Send + 'static) -> Result<Self> {
        let work = move || {
            let draft = self.host.blobs.draft(&self.blob.id);
            // At once, since a full disk fails everybody's writes.
            work(&draft).inspect_err(|_| drop(std::fs::remove_file(&draft))).map(|()| self)
        };
        blocking(work).await.map_err(failure)
    }
}

/// It needs no room, and no export can want these bytes. If it fails, emptying the trash tries again.
async fn delete_draft(host: &Shared, id: &str) {
    let _ = tokio::fs::remove_file(host.blobs.draft(id)).await;
}

async fn discard(host: &Shared, space: &Space, id: &str) -> Result<()> {
    host.store.upload_discard(space, id.into()).await?;
    host.empty_blob_trash(Some(id)).await.map(drop)
}

impl Drop for Upload {
    fn drop(&mut self) {
        if self.open {
            let (host, space, id) = (self.host.clone(), self.space.clone(), self.blob.id.clone());
            let may_be_committed = self.may_be_committed;
            self.host.chores.spawn(async move {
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
