//! Stored bytes: uploading, listing, reading by range, deleting.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use witcell_core::{Context, Error, ErrorCode, File, Result, invalid_request};

use crate::refs::{Blob, SessionBlobs, id_in, lent};
use crate::storage::{HeldInTrash, HostExt, STORAGE_BLOB};
use crate::store::BlobRecord;
use crate::upload::Upload;

const MAX_READ: u64 = 4 << 20;
const MAX_UPLOADS: usize = 16;
/// An upload that gets no chunk for this long is discarded.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// Reads one blob: a lent one, or with `storage.blob` one of the plugin's own.
pub(crate) async fn read_blob(ctx: Context, name: String, offset: u64, length: u32) -> Result<Vec<u8>> {
    let id = id_in(&ctx, &name)?;
    let size = match lent(&ctx).iter().find(|blob| blob.id == id) {
        Some(lent) => lent.size,
        None => Blobs::open(&ctx)?.size(id).await?,
    };
    let offset = offset.min(size);
    ctx.plugin.host().storage().bytes.read(id, offset, u64::from(length).min(MAX_READ).min(size - offset)).await
}

/// A session's right to use its plugin's blobs.
pub struct Blobs(Context);

impl Blobs {
    /// Fails unless the plugin has `storage.blob`.
    pub fn open(ctx: &Context) -> Result<Self> {
        ctx.require(STORAGE_BLOB)?;
        Ok(Self(ctx.clone()))
    }

    /// Returns the upload's id.
    pub(crate) async fn begin(&self, media_type: Option<String>, filename: Option<String>) -> Result<String> {
        let permit = self.state().permits.clone().try_acquire_owned().map_err(|_| {
            Error::new(ErrorCode::StorageQuotaExceeded, format!("a session has at most {MAX_UPLOADS} open uploads"))
        })?;
        let upload = Upload::begin(&self.0.plugin, media_type, filename).await?;
        let id = upload.blob.id.clone();
        self.park(upload, permit)?;
        Ok(id)
    }

    /// `offset` is where the client believes that the chunk goes.
    pub(crate) async fn chunk(&self, upload_id: &str, data: Vec<u8>, offset: Option<u64>) -> Result<()> {
        let (mut upload, permit) = self.take_at(upload_id, offset)?;
        let reserved = upload.reserve(data.len(), u64::MAX).await;
        if reserved.is_ok() {
            upload = upload.append(data).await?;
        }
        self.park(upload, permit).and(reserved)
    }

    /// `size` is what the client believes that it has sent.
    pub(crate) async fn commit(&self, upload_id: &str, size: Option<u64>) -> Result<Blob> {
        let (upload, _permit) = self.take_at(upload_id, size)?;
        Ok(self.0.describe_blob(Upload::commit(vec![upload]).await?.remove(0)))
    }

    pub(crate) async fn abort(&self, upload_id: &str) -> Result<()> {
        self.take(upload_id)?.0.abort().await
    }

    /// The plugin's blobs, oldest first.
    pub async fn list(&self) -> Result<Vec<Blob>> {
        let blobs = self.0.plugin.host().storage().blobs.blobs(&self.0.plugin.space, None).await?;
        Ok(blobs.into_iter().map(|blob| self.0.describe_blob(blob)).collect())
    }

    /// One of them, by its id or its ref.
    pub async fn resolve(&self, name: &str) -> Result<Blob> {
        Ok(self.0.describe_blob(self.0.own_blob(name).await?))
    }

    /// Deletes one of them.
    pub async fn delete(&self, name: &str) -> Result<()> {
        let host = self.0.plugin.host();
        let id = id_in(&self.0, name)?;
        host.storage().blobs.blob_delete(&self.0.plugin.space, id.into()).await?;
        self.state().last_read.lock().take();
        if !host.storage().empty_blob_trash(Some(id)).await? {
            let size = host.storage().bytes.size(id).await?.unwrap_or(0);
            self.0.plugin.tenant.state::<HeldInTrash>().0.fetch_add(size, Relaxed);
        }
        Ok(())
    }

    /// A blob never changes, and a deleted one has no bytes, so only the first of a run of reads asks the store.
    async fn size(&self, id: &str) -> Result<u64> {
        if let Some(known) = self.state().last_read.lock().as_ref().filter(|blob| blob.id == id) {
            return Ok(known.size);
        }
        let blob = self.0.own_blob(id).await?;
        Ok(self.state().last_read.lock().insert(blob).size)
    }

    fn state(&self) -> &BlobState {
        self.0.state(BlobState::default)
    }

    /// A request owns the upload while it works on it.
    fn take(&self, id: &str) -> Result<(Upload, OwnedSemaphorePermit)> {
        let parked = self.state().parked.lock().remove(id);
        let parked = parked.ok_or_else(|| invalid_request(format!("this session has no open upload \"{id:.64}\"")))?;
        Ok((parked.upload, parked.permit))
    }

    /// Catches a client that has sent on past a refused chunk.
    fn take_at(&self, id: &str, size: Option<u64>) -> Result<(Upload, OwnedSemaphorePermit)> {
        let (upload, permit) = self.take(id)?;
        let actual = upload.blob.size;
        if let Some(size) = size.filter(|size| *size != actual) {
            self.park(upload, permit)?;
            let refusal = invalid_request(format!("the upload has {actual} bytes, not {size}"));
            return Err(refusal.with_details(serde_json::json!({ "size": actual })));
        }
        Ok((upload, permit))
    }

    fn park(&self, upload: Upload, permit: OwnedSemaphorePermit) -> Result<()> {
        let (id, session) = (upload.blob.id.clone(), self.0.downgrade());
        let (mut timer, stale) = (JoinSet::new(), id.clone());
        timer.spawn(async move {
            tokio::time::sleep(UPLOAD_TIMEOUT).await;
            if let Some(ctx) = session.upgrade() {
                Self(ctx).state().parked.lock().remove(&stale);
            }
        });
        let mut parked = self.state().parked.lock();
        // Under the lock, so that closing the session cannot miss it.
        self.0.check_open()?;
        parked.insert(id, Parked { upload, permit, _timer: timer });
        Ok(())
    }
}

/// A session's open uploads, and the blob that it has read last.
pub(crate) struct BlobState {
    parked: Mutex<HashMap<String, Parked>>,
    permits: Arc<Semaphore>,
    last_read: Mutex<Option<BlobRecord>>,
}

struct Parked {
    upload: Upload,
    permit: OwnedSemaphorePermit,
    /// Stops when it is dropped.
    _timer: JoinSet<()>,
}

impl Default for BlobState {
    fn default() -> Self {
        Self { parked: Mutex::default(), last_read: Mutex::default(), permits: Arc::new(Semaphore::new(MAX_UPLOADS)) }
    }
}

impl BlobState {
    pub(crate) fn discard_all(&self) {
        self.parked.lock().clear();
    }
}

const CHUNK: u64 = 1 << 20;

/// Streams files into blobs: all of them, or none. The caller has checked a permission, and the host has
/// [`Storage`](crate::Storage).
pub async fn import_files(
    ctx: &Context,
    files: Vec<File>,
    extensions: &[String],
    max_bytes: Option<u64>,
) -> Result<Vec<Blob>> {
    let fits = |name: String| extensions.iter().any(|extension| name.ends_with(&format!(".{extension}")));
    if let Some(file) = files.iter().find(|file| !fits(file.name.to_lowercase())) {
        return Err(invalid_request(format!("{:?} has none of the extensions {}", file.name, extensions.join(", "))));
    }
    let mut uploads = Vec::new();
    for file in files {
        if let Err(refusal) = copy(ctx, file, max_bytes.unwrap_or(u64::MAX), &mut uploads).await {
            // Dropping them would do too, but later than the answer.
            for upload in uploads {
                upload.abort().await?;
            }
            return Err(refusal);
        }
    }
    Ok(Upload::commit(uploads).await?.into_iter().map(|blob| ctx.describe_blob(blob)).collect())
}

/// Adds the file's upload to `uploads`, even if it is refused on the way.
async fn copy(ctx: &Context, file: File, limit: u64, uploads: &mut Vec<Upload>) -> Result<()> {
    let File { name, media_type, mut content, .. } = file;
    let mut upload = Upload::begin(&ctx.plugin, Some(media_type), Some(name.clone())).await?;
    let copied = loop {
        let mut chunk = Vec::new();
        let reserved = match content.as_mut().take(CHUNK).read_to_end(&mut chunk).await {
            Ok(0) => break Ok(()),
            Ok(size) => upload.reserve(size, limit).await,
            Err(cause) => Err(Error::new(ErrorCode::RequestFailed, format!("it cannot be read: {cause}"))),
        };
        if let Err(refusal) = reserved {
            break Err(refusal.about(name));
        }
        upload = upload.append(chunk).await?;
    };
    uploads.push(upload);
    copied
}
