//! How a session names blobs: by their ids, or by refs that hold in that session only.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use witcell_core::ids::{hex, random_bytes};
use witcell_core::wire::check_length;
use witcell_core::{ErrorKind, File, Result, SessionState, invalid_request};

use crate::storage::HostExt;
use crate::store::BlobRecord;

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

impl From<Blob> for crate::bindings::blobs::Blob {
    fn from(Blob { blob_id, reference, size, media_type, filename }: Blob) -> Self {
        Self { blob_id, reference, size, media_type, filename }
    }
}

/// A blob by its id or ref, or as the object that other methods return.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a blob, its `blob_id` or its `ref`")]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum BlobName {
    Name(String),
    Id { blob_id: String },
    Ref { r#ref: String },
}

impl From<BlobName> for String {
    fn from(blob: BlobName) -> Self {
        let (BlobName::Name(name) | BlobName::Id { blob_id: name } | BlobName::Ref { r#ref: name }) = blob;
        name
    }
}

/// The blobs that the caller of a service has lent to its provider.
pub(crate) struct LentBlobs(pub Vec<BlobRecord>);

/// Signs the refs of a session that a web server has. Knowing a blob's id is then not enough to read it.
struct RefKey([u8; 16]);

fn signature(session: &SessionState, blob_id: &str) -> String {
    let RefKey(key) = session.state(|| RefKey(random_bytes()));
    hex(&Sha256::digest([key, blob_id.as_bytes()].concat())[..16])
}

fn web_address(session: &SessionState) -> Option<&str> {
    session.client()?.address()
}

/// The id in the part of a ref that follows the web address.
fn signed_id<'a>(session: &SessionState, path: &'a str) -> Option<&'a str> {
    let (id, given) = path.strip_prefix("blobs/")?.split_once('/')?;
    (Sha256::digest(given) == Sha256::digest(signature(session, id))).then_some(id)
}

/// The blob at `path` below the session's web address, with its size, if that is one of its refs.
pub async fn web_blob(session: &SessionState, path: &str) -> Option<Result<(File, u64)>> {
    Some(session.blob_file(signed_id(session, path)?).await)
}

/// The id in `name`, which is an id or one of the session's refs.
pub(crate) fn id_in<'a>(session: &SessionState, name: &'a str) -> Result<&'a str> {
    check_length("a blob's id or ref", name, 512)?;
    let id = match web_address(session) {
        _ if !name.contains(':') => Some(name),
        Some(address) => name.strip_prefix(address).and_then(|path| signed_id(session, path)),
        None => name.strip_prefix(REF).and_then(|rest| rest.strip_prefix(&session.id)?.strip_prefix('/')),
    };
    id.ok_or_else(|| invalid_request("the ref is not of this session; resolve its `blob_id` again"))
}

pub(crate) fn lent(session: &SessionState) -> &[BlobRecord] {
    session.existing_state().map_or(&[], |LentBlobs(blobs)| blobs)
}

/// A session's blobs, for a capability that has checked a permission of its own. The host must have
/// [`Storage`](crate::Storage).
pub trait SessionBlobs {
    /// A blob with its ref in this session.
    fn describe_blob(&self, blob: BlobRecord) -> Blob;

    /// One of the plugin's own blobs, by its id or its ref.
    fn own_blob(&self, name: &str) -> impl Future<Output = Result<BlobRecord>> + Send;

    /// The same as a file, with its size.
    fn blob_file(&self, name: &str) -> impl Future<Output = Result<(File, u64)>> + Send;
}

impl SessionBlobs for SessionState {
    fn describe_blob(&self, BlobRecord { id, size, media_type, filename }: BlobRecord) -> Blob {
        let reference = match web_address(self) {
            Some(address) => format!("{address}blobs/{id}/{}", signature(self, &id)),
            None => format!("{REF}{}/{id}", self.id),
        };
        Blob { reference, blob_id: id, size, media_type, filename }
    }

    async fn own_blob(&self, name: &str) -> Result<BlobRecord> {
        let id = id_in(self, name)?;
        let found = self.plugin.host().storage().blobs.blobs(&self.plugin.space, Some(id.into())).await?.pop();
        found.ok_or_else(|| invalid_request(format!("there is no blob {id:?}")).with_kind(ErrorKind::NotFound))
    }

    async fn blob_file(&self, name: &str) -> Result<(File, u64)> {
        let BlobRecord { id, size, media_type, filename } = self.own_blob(name).await?;
        let content = self.plugin.host().storage().bytes.open(&id).await?;
        Ok((File::new(filename.unwrap_or(id), content).with_media_type(media_type), size))
    }
}
