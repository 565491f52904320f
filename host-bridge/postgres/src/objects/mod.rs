//! Blobs and packages as objects, in S3 or a shared folder. An upload is gathered on this node, and sent when it is whole.

mod s3;
mod transfer;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt};
use rustls::pki_types::CertificateDer;
use tokio::io::AsyncWriteExt;
use url::Url;
use witcell_core::fs::private_folder;
use witcell_core::ids::random_id;
use witcell_core::{Error, ErrorCode, Result, Threads, invalid_request};
use witcell_storage::Drafts;
use witcell_storage::store::{BlobStorage, Content, deleted, file_failure, is_id};
use witcell_store::{Database, elsewhere};

use self::s3::bucket;

/// An open upload is written to far more often, so a draft this old was left by a crash.
const DRAFT_AGE: Duration = Duration::from_secs(3600);

/// A [`BlobStorage`] in S3 or in a shared folder.
pub struct Objects {
    store: Arc<dyn ObjectStore>,
    /// The folder of the store that they belong to, so that a store which was filled from its export shares none.
    mark: OnceLock<String>,
    drafts: Drafts,
    _threads: Arc<Threads>,
}

impl Objects {
    /// Without a URL, they are in the home folder. No message quotes the URL, which may hold a key.
    pub fn open(
        url: Option<&str>,
        home: &Path,
        roots: Vec<CertificateDer<'static>>,
        threads: Arc<Threads>,
    ) -> Result<Self> {
        let wrong = || invalid_request("the place for blobs is s3://BUCKET/PREFIX, file:///FOLDER or a folder's path");
        let store = match url {
            None => folder(&home.join("objects")),
            Some(path) if !path.contains("://") => folder(path.as_ref()),
            Some(url) => match Url::parse(url).map_err(|_| wrong())? {
                url if url.scheme() == "s3" => bucket(&url, roots, &threads),
                url if url.scheme() == "file" => folder(&url.to_file_path().map_err(|()| wrong())?),
                _ => Err(wrong()),
            },
        };
        Ok(Self { store: store?, mark: OnceLock::new(), drafts: Drafts(home.join("uploads")), _threads: threads })
    }

    /// Ties `store` to these objects on first use, and ever after refuses any others.
    pub async fn pair(&self, store: &dyn Database) -> Result<()> {
        let marker = |mark: &str| Key::from_iter([mark, "store"]);
        if store.storage_mark().await?.is_none() {
            let mark = random_id();
            self.store.put(&marker(&mark), "1".into()).await.map_err(unusable)?;
            store.mark_storage(mark.clone()).await?;
            if store.storage_mark().await?.as_ref() != Some(&mark) {
                self.store.delete(&marker(&mark)).await.map_err(unusable)?;
            }
        }
        let mark = store.storage_mark().await?.ok_or_else(elsewhere)?;
        match self.store.get(&marker(self.mark.get_or_init(|| mark))).await {
            Err(object_store::Error::NotFound { .. }) => Err(elsewhere()),
            found => found.map(drop).map_err(unusable),
        }
    }

    fn key(&self, id: &str) -> Key {
        Key::from_iter([self.mark.get().expect("paired before it is used"), id])
    }

    pub(crate) async fn put(&self, id: &str, bytes: Bytes) -> Result<()> {
        self.store.put(&self.key(id), bytes.into()).await.map(drop).map_err(away)
    }

    pub(crate) async fn get(&self, id: &str) -> Result<Option<Vec<u8>>> {
        match self.store.get(&self.key(id)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found.map_err(away)?.bytes().await.map_err(away)?.into())),
        }
    }
}

#[async_trait::async_trait]
impl BlobStorage for Objects {
    fn create_draft(&self, id: &str) -> std::io::Result<()> {
        self.drafts.create(id)
    }

    fn append(&self, id: &str, bytes: &[u8]) -> std::io::Result<()> {
        self.drafts.append(id, bytes)
    }

    fn delete_draft(&self, id: &str) {
        self.drafts.delete(id);
    }

    async fn keep(&self, id: &str) -> Result<()> {
        let file = tokio::fs::File::open(self.drafts.path(id)).await.map_err(file_failure)?;
        let mut object = BufWriter::new(self.store.clone(), self.key(id)).with_max_concurrency(2);
        if let Err(cause) =
            tokio::io::copy_buf(&mut tokio::io::BufReader::with_capacity(1 << 20, file), &mut object).await
        {
            // If this fails too, the parts are left to the bucket's own expiry.
            let _ = object.abort().await;
            return Err(away(cause));
        }
        object.shutdown().await.map_err(away)?;
        tokio::fs::remove_file(self.drafts.path(id)).await.map_err(file_failure)
    }

    async fn open(&self, id: &str) -> Result<Content> {
        let stream = self.store.get(&self.key(id)).await.map_err(read_failure)?.into_stream();
        Ok(Box::pin(tokio_util::io::StreamReader::new(stream.map_err(std::io::Error::other))))
    }

    async fn read(&self, id: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let read = match length {
            // A range cannot be empty.
            0 => self.store.head(&self.key(id)).await.map(|_| Bytes::new()),
            _ => self.store.get_range(&self.key(id), offset..offset + length).await,
        };
        read.map(Vec::from).map_err(read_failure)
    }

    async fn delete(&self, id: &str) -> Result<()> {
        // Only the node that has received an upload has its draft.
        let _ = tokio::fs::remove_file(self.drafts.path(id)).await;
        match self.store.delete(&self.key(id)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(cause) => Err(away(cause)),
        }
    }

    async fn size(&self, id: &str) -> Result<Option<u64>> {
        match self.store.head(&self.key(id)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found.map_err(away)?.size)),
        }
    }

    async fn list(&self) -> Result<BTreeMap<String, u64>> {
        let objects = self.store.list(self.key("any").parent().as_ref()).map_err(away);
        let sized = |object: object_store::ObjectMeta| {
            let id = object.location.filename().filter(|name| is_id(name));
            std::future::ready(Ok(id.map(|id| (id.to_owned(), object.size))))
        };
        objects.try_filter_map(sized).try_collect().await
    }

    fn tidy(&self) {
        for draft in std::fs::read_dir(&self.drafts.0).into_iter().flatten().flatten() {
            let age = draft.metadata().and_then(|draft| draft.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(DRAFT_AGE) {
                // Another process may have been quicker.
                let _ = std::fs::remove_file(draft.path());
            }
        }
    }
}

fn folder(path: &Path) -> Result<Arc<dyn ObjectStore>> {
    private_folder(path).map_err(|cause| unusable(cause).about(path.display()))?;
    Ok(Arc::new(LocalFileSystem::new_with_prefix(path).map_err(unusable)?.with_fsync(true)))
}

/// For whoever starts the host.
fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the object store failed: {:.600}", cause.to_string())).retryable()
}

/// For a plugin or a client, which must not learn the bucket's address or the id of its key.
fn away(cause: impl std::fmt::Display) -> Error {
    tracing::warn!("{}", unusable(cause).message());
    unusable("the host's log has the cause")
}

fn read_failure(cause: object_store::Error) -> Error {
    if let object_store::Error::NotFound { .. } = cause { deleted() } else { away(cause) }
}
