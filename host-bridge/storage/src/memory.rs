//! Values and blobs that last as long as their host.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::io::Cursor;
use std::sync::Arc;

use parking_lot::Mutex;
use witcell_core::Result;
use witcell_core::ids::TenantId;
use witcell_core::store::Space;

use crate::store::{
    BlobRecord, BlobStorage, BlobStore, Content, KvBatch, KvStore, TenantQuota, TrashHold, check_blob_count,
    check_blob_total, deleted, not_open,
};

/// A [`KvStore`], a [`BlobStore`] and a [`BlobStorage`] in memory.
#[derive(Default)]
pub struct MemoryStorage {
    spaces: Mutex<HashMap<(TenantId, Arc<str>), Contents>>,
    /// Held from adding up a tenant's bytes until the write that depends on them.
    growing: Mutex<()>,
    trash: Mutex<BTreeSet<String>>,
    /// Each hold on the trash is a clone.
    holds: Arc<()>,
    bytes: Mutex<HashMap<String, Arc<[u8]>>>,
    drafts: Mutex<HashMap<String, Vec<u8>>>,
}

#[derive(Default)]
struct Contents {
    values: BTreeMap<String, String>,
    kv_bytes: i64,
    /// Oldest first, each with whether it is still an upload.
    blobs: Vec<(BlobRecord, bool)>,
    is_purged: bool,
}

impl Contents {
    fn blob_bytes(&self) -> u64 {
        self.blobs.iter().map(|(blob, _)| blob.size).sum()
    }
}

impl MemoryStorage {
    fn with<T>(&self, space: &Space, work: impl FnOnce(&mut Contents) -> T) -> T {
        work(self.spaces.lock().entry((space.tenant.clone(), space.owner.clone())).or_default())
    }

    fn write<T>(&self, space: &Space, work: impl FnOnce(&mut Contents) -> Result<T>) -> Result<T> {
        self.with(space, |contents| if contents.is_purged { Err(Space::purged()) } else { work(contents) })
    }

    /// The same for a write that may add bytes. It also gets those of all of the tenant's spaces, if `is_capped`.
    fn grow<T>(&self, space: &Space, is_capped: bool, work: impl FnOnce(&mut Contents, i64) -> Result<T>) -> Result<T> {
        let _turn = is_capped.then(|| self.growing.lock());
        let sum = || {
            let spaces = self.spaces.lock();
            let own = spaces.iter().filter(|((tenant, _), _)| *tenant == space.tenant);
            own.map(|(_, contents)| contents.kv_bytes + contents.blob_bytes() as i64).sum()
        };
        let total = if is_capped { sum() } else { 0 };
        self.write(space, |contents| work(contents, total))
    }

    fn move_to_trash(&self, space: &Space, is_gone: impl Fn(&BlobRecord, bool) -> bool) {
        self.with(space, |contents| {
            let gone = contents.blobs.extract_if(.., |(blob, is_upload)| is_gone(blob, *is_upload));
            self.trash.lock().extend(gone.map(|(blob, _)| blob.id));
        });
    }

    fn content(&self, id: &str) -> Result<Arc<[u8]>> {
        self.bytes.lock().get(id).cloned().ok_or_else(deleted)
    }
}

#[async_trait::async_trait]
impl KvStore for MemoryStorage {
    async fn kv_usage(&self, space: &Space) -> Result<u64> {
        Ok(self.with(space, |contents| contents.kv_bytes as u64))
    }

    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>> {
        Ok(self.with(space, |contents| contents.values.get(&key).cloned()))
    }

    async fn kv_keys(&self, space: &Space, prefix: String, after: String, limit: u32) -> Result<Vec<String>> {
        Ok(self.with(space, |contents| {
            let keys = contents
                .values
                .range(prefix.clone().max(after.clone())..)
                .map(|(key, _)| key)
                .filter(|key| **key != after);
            keys.take_while(|key| key.starts_with(&prefix)).take(limit as usize).cloned().collect()
        }))
    }

    async fn kv_write(&self, space: &Space, batch: KvBatch) -> Result<bool> {
        self.grow(space, batch.tenant_quota.is_some(), |Contents { values, kv_bytes, .. }, total| {
            if !batch.holds(|key| Result::<_>::Ok(values.get(key).cloned()))? {
                return Ok(false);
            }
            let after = batch.total_after(*kv_bytes, |key| values.get(key).map(String::len))?;
            batch.tenant_quota.map_or(Ok(()), |quota| quota.check(total, after - *kv_bytes))?;
            *kv_bytes = after;
            for (key, value) in batch.writes {
                match value {
                    Some(value) => values.insert(key, value),
                    None => values.remove(&key),
                };
            }
            Ok(true)
        })
    }

    async fn kv_purge(&self, space: &Space) -> Result<()> {
        self.with(space, |contents| {
            (contents.values, contents.kv_bytes, contents.is_purged) = (BTreeMap::new(), 0, true)
        });
        Ok(())
    }
}

#[async_trait::async_trait]
impl BlobStore for MemoryStorage {
    async fn blob_usage(&self, space: &Space) -> Result<u64> {
        Ok(self.with(space, |contents| contents.blob_bytes()))
    }

    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()> {
        self.write(space, |contents| {
            check_blob_count(contents.blobs.len() as i64, max_count).map(|()| contents.blobs.push((blob, true)))
        })
    }

    async fn upload_grow(
        &self,
        space: &Space,
        id: String,
        size: u64,
        (quota, tenant_quota): (u64, Option<TenantQuota>),
    ) -> Result<()> {
        self.grow(space, tenant_quota.is_some(), |contents, total| {
            let before = contents.blob_bytes();
            let (upload, _) =
                contents.blobs.iter_mut().find(|(blob, is_upload)| *is_upload && blob.id == id).ok_or_else(not_open)?;
            tenant_quota.map_or(Ok(()), |quota| quota.check(total, size as i64 - upload.size as i64))?;
            check_blob_total(before as i64, (before - upload.size + size) as i64, quota).map(|()| upload.size = size)
        })
    }

    async fn upload_commit(&self, ids: Vec<String>) -> Result<()> {
        let mut spaces = self.spaces.lock();
        let all = spaces.values_mut().flat_map(|contents| &mut contents.blobs);
        let uploads = Vec::from_iter(all.filter(|(blob, is_upload)| *is_upload && ids.contains(&blob.id)));
        if uploads.len() != ids.len() {
            return Err(not_open());
        }
        uploads.into_iter().for_each(|(_, is_upload)| *is_upload = false);
        Ok(())
    }

    async fn upload_discard(&self, space: &Space, id: String) -> Result<()> {
        self.move_to_trash(space, |blob, is_upload| is_upload && blob.id == id);
        Ok(())
    }

    /// No other process has uploads here.
    async fn discard_abandoned(&self) -> Result<()> {
        Ok(())
    }

    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>> {
        Ok(self.with(space, |contents| {
            let found = contents
                .blobs
                .iter()
                .filter(|(blob, is_upload)| !is_upload && id.as_ref().is_none_or(|id| *id == blob.id));
            found.map(|(blob, _)| blob.clone()).collect()
        }))
    }

    async fn blob_delete(&self, space: &Space, id: String) -> Result<()> {
        self.move_to_trash(space, |blob, is_upload| !is_upload && blob.id == id);
        Ok(())
    }

    async fn trash(&self) -> Result<Vec<String>> {
        Ok(self.trash.lock().iter().cloned().collect())
    }

    async fn trash_forget(&self, ids: Vec<String>) -> Result<()> {
        self.trash.lock().retain(|id| !ids.contains(id));
        Ok(())
    }

    async fn hold_trash(&self) -> Result<TrashHold> {
        Ok(Box::new(self.holds.clone()))
    }

    async fn is_trash_held(&self) -> Result<bool> {
        Ok(Arc::strong_count(&self.holds) > 1)
    }

    async fn blob_purge(&self, space: &Space) -> Result<()> {
        self.with(space, |contents| contents.is_purged = true);
        self.move_to_trash(space, |_, _| true);
        Ok(())
    }
}

#[async_trait::async_trait]
impl BlobStorage for MemoryStorage {
    fn create_draft(&self, id: &str) -> io::Result<()> {
        self.drafts.lock().insert(id.into(), Vec::new());
        Ok(())
    }

    fn append(&self, id: &str, bytes: &[u8]) -> io::Result<()> {
        self.drafts.lock().get_mut(id).map(|draft| draft.extend(bytes)).ok_or(io::ErrorKind::NotFound.into())
    }

    fn delete_draft(&self, id: &str) {
        self.drafts.lock().remove(id);
    }

    async fn keep(&self, id: &str) -> Result<()> {
        let draft = self.drafts.lock().remove(id).ok_or_else(not_open)?;
        self.bytes.lock().insert(id.into(), draft.into());
        Ok(())
    }

    async fn open(&self, id: &str) -> Result<Content> {
        Ok(Box::pin(Cursor::new(self.content(id)?)))
    }

    async fn read(&self, id: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        Ok(self.content(id)?[offset as usize..][..length as usize].into())
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.delete_draft(id);
        self.bytes.lock().remove(id);
        Ok(())
    }

    async fn size(&self, id: &str) -> Result<Option<u64>> {
        Ok(self.bytes.lock().get(id).map(|bytes| bytes.len() as u64))
    }

    async fn list(&self) -> Result<BTreeMap<String, u64>> {
        Ok(self.bytes.lock().iter().map(|(id, bytes)| (id.clone(), bytes.len() as u64)).collect())
    }
}
