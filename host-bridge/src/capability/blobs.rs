//! Stored bytes: uploading, listing, reading by range, deleting.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use crate::blobs::Upload;
use crate::permission::STORAGE_BLOB;
use crate::session::{Ctx, SessionState};
use crate::store::BlobRecord;
use crate::{Error, ErrorCode, File, Result, invalid_request};

const MAX_READ: u64 = 4 << 20;
const MAX_UPLOADS: usize = 16;
/// An upload that gets no chunk for this long is discarded.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(600);
/// Without a web server, a ref is this, the session's id, `/`, and the blob's id.
const REF: &str = "witcell-blob:";

/// A stored blob, as a session sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Blob {
    /// Lasts until the blob is deleted.
    pub blob_id: String,
    /// Names the blob in this session only.
    #[serde(rename = "ref")]
    pub reference: String,
    /// In bytes.
    pub size: u64,
    /// Such as `text/plain`.
    pub media_type: String,
    /// Its name, without a folder.
    pub filename: Option<String>,
}

impl SessionState {
    pub fn describe(&self, blob: BlobRecord) -> Blob {
        let BlobRecord { id, size, media_type, filename } = blob;
        let reference = self.site.as_ref().map_or_else(|| format!("{REF}{}/{id}", self.id), |site| site.reference(&id));
        Blob { reference, blob_id: id, size, media_type, filename }
    }

    /// The id in `name`, which is an id or one of this session's refs.
    fn blob_id<'a>(&self, name: &'a str) -> Result<&'a str> {
        super::check_length("a blob's id or ref", name, 512)?;
        let id = match &self.site {
            _ if !name.contains(':') => Some(name),
            Some(site) => name.strip_prefix(&site.address).and_then(|path| site.blob_id(path)),
            None => name.strip_prefix(REF).and_then(|rest| rest.strip_prefix(&self.id)?.strip_prefix('/')),
        };
        id.ok_or_else(|| invalid_request("the ref is not of this session; resolve its `blob_id` again"))
    }

    /// One of the plugin's own blobs. The caller checks a permission first.
    pub async fn own_blob(&self, name: &str) -> Result<BlobRecord> {
        let id = self.blob_id(name)?;
        let found = self.plugin.host().store.blobs(&self.plugin.space, Some(id.into())).await?.pop();
        found.ok_or_else(|| invalid_request(format!("there is no blob {id:?}")))
    }

    /// The same as a file, with its size.
    pub async fn blob_file(&self, name: &str) -> Result<(File, u64)> {
        let BlobRecord { id, size, media_type, filename } = self.own_blob(name).await?;
        let content = self.plugin.host().blobs.open(&id).await?;
        Ok((File { name: filename.unwrap_or(id), media_type, content }, size))
    }

    pub fn lent_blobs(&self) -> &[BlobRecord] {
        self.loan.as_ref().map_or(&[], |loan| &loan.blobs)
    }
}

/// Reads one blob: a lent one, or with `storage.blob` one of the plugin's own.
pub(crate) async fn read(ctx: Ctx, name: String, offset: u64, length: u32) -> Result<Vec<u8>> {
    let id = ctx.blob_id(&name)?;
    let size = match ctx.lent_blobs().iter().find(|blob| blob.id == id) {
        Some(lent) => lent.size,
        None => Blobs::open(&ctx)?.size(id).await?,
    };
    let offset = offset.min(size);
    ctx.plugin.host().blobs.read(id, offset, u64::from(length).min(MAX_READ).min(size - offset)).await
}

pub(crate) struct Blobs(Ctx);

impl Blobs {
    pub fn open(ctx: &Ctx) -> Result<Self> {
        ctx.require(STORAGE_BLOB)?;
        Ok(Self(ctx.clone()))
    }

    /// Returns the upload's id.
    pub async fn begin(&self, media_type: Option<String>, filename: Option<String>) -> Result<String> {
        let place = self.0.uploads.places.clone().try_acquire_owned().map_err(|_| {
            Error::new(ErrorCode::StorageQuotaExceeded, format!("a session has at most {MAX_UPLOADS} open uploads"))
        })?;
        let upload = Upload::begin(&self.0.plugin, media_type, filename).await?;
        let id = upload.blob.id.clone();
        self.park(upload, place)?;
        Ok(id)
    }

    /// `offset` is where the client believes that the chunk goes.
    pub async fn chunk(&self, upload_id: &str, data: Vec<u8>, offset: Option<u64>) -> Result<()> {
        let (mut upload, place) = self.take_at(upload_id, offset)?;
        let reserved = upload.reserve(data.len(), u64::MAX).await;
        if reserved.is_ok() {
            upload = upload.append(data).await?;
        }
        self.park(upload, place).and(reserved)
    }

    /// `size` is what the client believes that it has sent.
    pub async fn commit(&self, upload_id: &str, size: Option<u64>) -> Result<Blob> {
        let (upload, _place) = self.take_at(upload_id, size)?;
        Ok(self.0.describe(Upload::commit(vec![upload]).await?.remove(0)))
    }

    pub async fn abort(&self, upload_id: &str) -> Result<()> {
        self.take(upload_id)?.0.abort().await
    }

    pub async fn list(&self) -> Result<Vec<Blob>> {
        let blobs = self.0.plugin.host().store.blobs(&self.0.plugin.space, None).await?;
        Ok(blobs.into_iter().map(|blob| self.0.describe(blob)).collect())
    }

    pub async fn resolve(&self, name: &str) -> Result<Blob> {
        Ok(self.0.describe(self.0.own_blob(name).await?))
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        let host = self.0.plugin.host();
        let id = self.0.blob_id(name)?;
        host.store.blob_delete(&self.0.plugin.space, id.into()).await?;
        self.0.last_read.lock().take();
        if !host.empty_blob_trash(Some(id)).await? {
            let size = host.blobs.size(id).await?.unwrap_or(0);
            self.0.plugin.tenant.state().held_in_trash.fetch_add(size, Relaxed);
        }
        Ok(())
    }

    /// A blob never changes, and a deleted one has no bytes, so only the first of a run of reads asks the store.
    async fn size(&self, id: &str) -> Result<u64> {
        if let Some(known) = self.0.last_read.lock().as_ref().filter(|blob| blob.id == id) {
            return Ok(known.size);
        }
        let blob = self.0.own_blob(id).await?;
        Ok(self.0.last_read.lock().insert(blob).size)
    }

    /// A request owns the upload while it works on it.
    fn take(&self, id: &str) -> Result<(Upload, OwnedSemaphorePermit)> {
        let parked = self.0.uploads.parked.lock().remove(id);
        let parked = parked.ok_or_else(|| invalid_request(format!("this session has no open upload \"{id:.64}\"")))?;
        Ok((parked.upload, parked.place))
    }

    /// Catches a client that has sent on past a refused chunk.
    fn take_at(&self, id: &str, size: Option<u64>) -> Result<(Upload, OwnedSemaphorePermit)> {
        let (upload, place) = self.take(id)?;
        let actual = upload.blob.size;
        if let Some(size) = size.filter(|size| *size != actual) {
            self.park(upload, place)?;
            let refusal = invalid_request(format!("the upload has {actual} bytes, not {size}"));
            return Err(refusal.with_details(serde_json::json!({ "size": actual })));
        }
        Ok((upload, place))
    }

    fn park(&self, upload: Upload, place: OwnedSemaphorePermit) -> Result<()> {
        let (id, session) = (upload.blob.id.clone(), Arc::downgrade(&self.0.scope));
        let (mut timer, stale) = (JoinSet::new(), id.clone());
        timer.spawn(async move {
            tokio::time::sleep(UPLOAD_PATIENCE).await;
            if let Some(scope) = session.upgrade() {
                SessionState::of(&scope).uploads.parked.lock().remove(&stale);
            }
        });
        let mut parked = self.0.uploads.parked.lock();
        // Under the lock, so that closing the session cannot miss it.
        self.0.check_open()?;
        parked.insert(id, Parked { upload, place, _timer: timer });
        Ok(())
    }
}

/// A session's open uploads.
pub(crate) struct Uploads {
    parked: Mutex<HashMap<String, Parked>>,
    places: Arc<Semaphore>,
}

struct Parked {
    upload: Upload,
    place: OwnedSemaphorePermit,
    /// Stops when it is dropped.
    _timer: JoinSet<()>,
}

impl Default for Uploads {
    fn default() -> Self {
        Self { parked: Mutex::default(), places: Arc::new(Semaphore::new(MAX_UPLOADS)) }
    }
}

impl Uploads {
    pub fn discard_all(&self) {
        self.parked.lock().clear();
    }
}
