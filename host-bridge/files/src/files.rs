//! Files that the user opens, saves or drops. A plugin only ever sees them as blobs.

use std::io::Cursor;

use fs::base_name;
use serde_json::json;
use witcell_core::wire::check_length;
use witcell_core::{Context, Error, ErrorCode, File, Result, Workspace, fs, invalid_request};
use witcell_storage::{Blob, SessionBlobs, Storage, StorageQuotas, checked_media_type, import_files};
use witcell_ui::{FileRequest, MAX_TITLE, shell_of};

pub(crate) const FILES_DIALOG: &str = "files.dialog";
const MAX_EXTENSIONS: usize = 64;

pub(crate) struct Files(Context);

impl Files {
    pub fn open(ctx: &Context) -> Result<Self> {
        ctx.require(FILES_DIALOG)?;
        Ok(Self(ctx.clone()))
    }

    pub async fn open_file(
        &self,
        extensions: Vec<String>,
        max_bytes: Option<u64>,
        title: Option<String>,
    ) -> Result<Option<Blob>> {
        let extensions = Some(extensions)
            .filter(|extensions| (1..=MAX_EXTENSIONS).contains(&extensions.len()))
            .and_then(|extensions| extensions.iter().map(|text| fs::extension(text)).collect::<Option<Vec<_>>>())
            .ok_or_else(|| {
                invalid_request(format!("`extensions` lists 1 to {MAX_EXTENSIONS} endings of file names, like \"md\""))
            })?;
        check_length("a title", title.as_deref().unwrap_or_default(), MAX_TITLE)?;
        let max_bytes = max_bytes.unwrap_or(u64::MAX).min(StorageQuotas::of(&self.0.plugin.tenant).blob);
        let picked = shell_of(&self.0).open_file(FileRequest::new(extensions.clone(), max_bytes, title)).await?;
        Ok(import_files(&self.0, picked.into_iter().collect(), &extensions, Some(max_bytes)).await?.pop())
    }

    /// Returns whether the user saved it.
    pub async fn export_blob(&self, blob: &str, suggested_filename: Option<String>) -> Result<bool> {
        let blob = self.0.own_blob(blob).await?;
        let name = base_name(&suggested_filename.or(blob.filename).unwrap_or_else(|| blob.id.clone()))?;
        let content = self.0.plugin.host().capability::<Storage>()?.bytes.open(&blob.id).await?;
        shell_of(&self.0).save_file(File::new(name, content).with_media_type(blob.media_type)).await
    }

    /// The same for bytes that are not stored, so that nothing is left if the session ends meanwhile.
    pub async fn export_data(&self, data: Vec<u8>, media_type: Option<String>, name: Option<String>) -> Result<bool> {
        let most = StorageQuotas::of(&self.0.plugin.tenant).blob;
        if data.len() as u64 > most {
            return Err(Error::new(ErrorCode::BlobItemTooLarge, format!("a file has at most {most} bytes")));
        }
        let name = base_name(name.as_deref().unwrap_or("export"))?;
        let file = File::new(name, Cursor::new(data)).with_media_type(checked_media_type(media_type)?);
        shell_of(&self.0).save_file(file).await
    }
}

/// Stores files that the user has dropped as blobs, and sends `host.files_dropped`.
/// If the workspace's `drops` refuses one, none is stored.
pub async fn drop_files(ctx: &Context, files: Vec<File>) -> Result<Vec<Blob>> {
    ctx.check_open()?;
    let drops = ctx.workspace().and_then(Workspace::drops);
    let (extensions, max_bytes) =
        drops.ok_or_else(|| invalid_request("the session has no workspace that declares `drops`"))?;
    let blobs = import_files(ctx, files, extensions, max_bytes).await?;
    ctx.announce_kept("host.files_dropped", &json!({ "files": blobs }));
    Ok(blobs)
}
