//! `wit/blobs.wit`.

use witcell_runtime::Imports;

use super::types::record;
use super::{Door, anyone, session};
use crate::capability::blobs::{self, Blobs};

const BLOBS: &str = "witcell:host/blobs@1.0.0";

record!(Blob {
    #[component(name = "blob-id")]
    blob_id: String,
    #[component(name = "ref")]
    reference: String,
    size: u64,
    #[component(name = "media-type")]
    media_type: String,
    filename: Option<String>,
});

impl From<crate::Blob> for Blob {
    fn from(crate::Blob { blob_id, reference, size, media_type, filename }: crate::Blob) -> Self {
        Self { blob_id, reference, size, media_type, filename }
    }
}

pub(super) fn define(imports: &mut Imports) {
    let mut door = Door { imports, interface: BLOBS, open: Blobs::open };
    door.func("begin", |blobs, (media_type, filename)| async move { blobs.begin(media_type, filename).await });
    door.func("chunk", |blobs, (upload, data): (String, _)| async move { blobs.chunk(&upload, data, None).await });
    door.func("commit", |blobs, (upload,): (String,)| async move { blobs.commit(&upload, None).await.map(Blob::from) });
    door.func("abort", |blobs, (upload,): (String,)| async move { blobs.abort(&upload).await });
    door.func("list", |blobs, ()| async move { Ok(Vec::from_iter(blobs.list().await?.into_iter().map(Blob::from))) });
    door.func("resolve", |blobs, (blob,): (String,)| async move { blobs.resolve(&blob).await.map(Blob::from) });
    door.func("delete", |blobs, (blob,): (String,)| async move { blobs.delete(&blob).await });
    Door { imports, interface: BLOBS, open: anyone }
        .func("read", |ctx, (blob, offset, length)| blobs::read(ctx, blob, offset, length));
    imports.func(BLOBS, "lent", |call, ()| {
        let session = session(&call);
        (Vec::from_iter(session.lent_blobs().iter().map(|blob| Blob::from(session.describe(blob.clone())))),)
    });
}
