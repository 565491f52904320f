//! Containers of named objects, kept among a plugin's blobs.
//!
//! An object is a blob whose file name is `CONTAINER%%OBJECT`, and a container is an empty one called `CONTAINER%%`. An
//! object is replaced by writing a newer blob and then deleting the older, so the newest of a name counts.

use std::time::SystemTime;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use witcell_core::wire::check_length;
use witcell_core::{Context, Result, invalid_request};

use crate::blobs::Blobs;
use crate::storage::{HostExt, Storage};
use crate::store::BlobRecord;
use crate::upload::Upload;

/// What would not be plain in a file's name.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'/').add(b'\\').add(b':');
const SEPARATOR: &str = "%%";
/// The seconds since 1970 follow.
const MEDIA_TYPE: &str = "application/octet-stream; created-at=";
const MAX_CONTAINER_NAME: usize = 255;
const MAX_OBJECT_NAME: usize = 1024;
const CHUNK: u64 = 4 << 20;

/// A container, and an object's name in it.
pub(super) type Place = (String, String);

#[derive(Serialize, Deserialize)]
pub(super) struct Facts {
    pub created_at: u64,
    pub size: u64,
}

pub(super) struct Objects {
    ctx: Context,
    blobs: Blobs,
}

impl Objects {
    pub fn open(ctx: &Context) -> Result<Self> {
        Ok(Self { blobs: Blobs::open(ctx)?, ctx: ctx.clone() })
    }

    pub async fn create_container(&self, name: &str) -> Result<()> {
        if self.container(name).await?.is_some() {
            return Err(invalid_request(format!("the container {name:?} exists already")));
        }
        self.put(prefix(name)?, async |upload| Ok(upload)).await
    }

    pub async fn container(&self, name: &str) -> Result<Option<Facts>> {
        Ok(self.named(&prefix(name)?, false).await?.last().map(facts))
    }

    pub async fn existing_container(&self, name: &str) -> Result<Facts> {
        self.container(name).await?.ok_or_else(|| invalid_request(format!("there is no container {name:?}")))
    }

    pub async fn clear(&self, container: &str) -> Result<()> {
        let prefix = prefix(container)?;
        let objects = self.named(&prefix, true).await?;
        self.delete_all(objects.iter().filter(|blob| blob.filename.as_ref() != Some(&prefix))).await
    }

    pub async fn delete_container(&self, name: &str) -> Result<()> {
        self.clear(name).await?;
        self.delete_all(&self.named(&prefix(name)?, false).await?).await
    }

    /// In the order of their bytes.
    pub async fn names(&self, container: &str) -> Result<Vec<String>> {
        let prefix = prefix(container)?;
        let blobs = self.named(&prefix, true).await?;
        let escaped =
            blobs.iter().filter_map(|blob| blob.filename.as_ref()?.strip_prefix(&prefix)).filter(|it| !it.is_empty());
        let names =
            std::collections::BTreeSet::from_iter(escaped.map(|name| percent_decode_str(name).decode_utf8_lossy()));
        Ok(names.into_iter().map(String::from).collect())
    }

    pub async fn has(&self, place: &Place) -> Result<bool> {
        Ok(!self.named(&file_name(place)?, false).await?.is_empty())
    }

    pub async fn facts(&self, place: &Place) -> Result<Facts> {
        self.existing(place).await.map(|blob| facts(&blob))
    }

    /// The bytes from `first` to `last`, both included.
    pub async fn read(&self, place: &Place, first: u64, last: u64) -> Result<Vec<u8>> {
        loop {
            let blob = self.existing(place).await?;
            let end = last.saturating_add(1).min(blob.size);
            let length = end.saturating_sub(first);
            let _memory = self.ctx.plugin.tenant.reserve(length as usize)?;
            match self.storage().bytes.read(&blob.id, first.min(end), length).await {
                // It was replaced meanwhile.
                Err(_) if self.existing(place).await?.id != blob.id => {}
                read => return read,
            }
        }
    }

    pub async fn write(&self, place: &Place, bytes: Vec<u8>) -> Result<()> {
        self.existing_container(&place.0).await?;
        self.put(file_name(place)?, async |upload| append(upload, bytes).await).await
    }

    pub async fn copy(&self, from: &Place, to: &Place) -> Result<()> {
        let source = self.existing(from).await?;
        self.existing_container(&to.0).await?;
        let fill = async |mut upload| {
            for offset in (0..source.size).step_by(CHUNK as usize) {
                let chunk = self.storage().bytes.read(&source.id, offset, CHUNK.min(source.size - offset)).await?;
                upload = append(upload, chunk).await?;
            }
            Ok(upload)
        };
        self.put(file_name(to)?, fill).await
    }

    pub async fn delete(&self, place: &Place) -> Result<()> {
        self.delete_all(&self.named(&file_name(place)?, false).await?).await
    }

    async fn put(&self, file_name: String, fill: impl AsyncFnOnce(Upload) -> Result<Upload>) -> Result<()> {
        let media_type = format!("{MEDIA_TYPE}{}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        let upload = Upload::begin_unchecked(&self.ctx.plugin, media_type, Some(file_name.clone())).await?;
        Upload::commit(vec![fill(upload).await?]).await?;
        let versions = self.named(&file_name, false).await?;
        self.delete_all(versions.split_last().map_or(&[][..], |(_, older)| older)).await
    }

    async fn existing(&self, place @ (container, name): &Place) -> Result<BlobRecord> {
        let newest = self.named(&file_name(place)?, false).await?.pop();
        newest.ok_or_else(|| invalid_request(format!("the container {container:?} has no object {name:?}")))
    }

    async fn named(&self, name: &str, is_prefix: bool) -> Result<Vec<BlobRecord>> {
        self.storage().blobs.blobs_named(&self.ctx.plugin.space, name.into(), is_prefix).await
    }

    /// Oldest first, so that no older version shows in between.
    async fn delete_all<'a>(&self, blobs: impl IntoIterator<Item = &'a BlobRecord>) -> Result<()> {
        for id in Vec::from_iter(blobs.into_iter().map(|blob| &blob.id)) {
            self.blobs.delete(id).await?;
        }
        Ok(())
    }

    fn storage(&self) -> &Storage {
        self.ctx.plugin.host().storage()
    }
}

async fn append(mut upload: Upload, bytes: Vec<u8>) -> Result<Upload> {
    match upload.reserve(bytes.len(), u64::MAX).await {
        Ok(()) => upload.append(bytes).await,
        // Dropping it would do too, but later than the answer.
        Err(refusal) => upload.abort().await.and(Err(refusal)),
    }
}

fn prefix(container: &str) -> Result<String> {
    check_length("a container's name", container, MAX_CONTAINER_NAME)?;
    Ok(format!("{}{SEPARATOR}", utf8_percent_encode(container, ESCAPED)))
}

fn file_name((container, name): &Place) -> Result<String> {
    check_length("an object's name", name, MAX_OBJECT_NAME)?;
    if name.is_empty() {
        return Err(invalid_request("an object's name cannot be empty"));
    }
    Ok(format!("{}{}", prefix(container)?, utf8_percent_encode(name, ESCAPED)))
}

fn facts(blob: &BlobRecord) -> Facts {
    let created_at = blob.media_type.strip_prefix(MEDIA_TYPE).and_then(|seconds| seconds.parse().ok());
    Facts { created_at: created_at.unwrap_or(0), size: blob.size }
}
