//! Files that the user opens, saves or drops. A plugin only ever sees them as blobs.

use std::io::Cursor;

use tokio::io::AsyncReadExt;

use crate::blobs::{Upload, checked_media_type};
use crate::permission::FILES_DIALOG;
use crate::session::Ctx;
use crate::shell::base_name;
use crate::{Blob, Error, ErrorCode, File, FileRequest, Result, invalid_request, manifest};

const CHUNK: u64 = 1 << 20;
const MAX_EXTENSIONS: usize = 64;

pub(crate) struct Files(Ctx);

impl Files {
    pub fn open(ctx: &Ctx) -> Result<Self> {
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
            .and_then(|extensions| extensions.iter().map(|text| manifest::extension(text)).collect::<Option<Vec<_>>>())
            .ok_or_else(|| {
                invalid_request(format!("`extensions` lists 1 to {MAX_EXTENSIONS} endings of file names, like \"md\""))
            })?;
        super::check_length("a title", title.as_deref().unwrap_or_default(), super::ui::MAX_TITLE)?;
        let max_bytes = max_bytes.unwrap_or(u64::MAX).min(self.0.plugin.host().settings.quotas.blob);
        let picked = self.0.shell.open_file(FileRequest { extensions: extensions.clone(), max_bytes, title }).await?;
        Ok(import(&self.0, picked.into_iter().collect(), &extensions, Some(max_bytes)).await?.pop())
    }

    /// Returns whether the user saved it.
    pub async fn export_blob(&self, blob: &str, suggested_filename: Option<String>) -> Result<bool> {
        let blob = self.0.own_blob(blob).await?;
        let name = base_name(&suggested_filename.or(blob.filename).unwrap_or_else(|| blob.id.clone()))?;
        let content = self.0.plugin.host().blobs.open(&blob.id).await?;
        self.0.shell.save_file(File { name, media_type: blob.media_type, content }).await
    }

    /// The same for bytes that are not stored, so that nothing is left if the session ends meanwhile.
    pub async fn export_data(&self, data: Vec<u8>, media_type: Option<String>, name: Option<String>) -> Result<bool> {
        let most = self.0.plugin.host().settings.quotas.blob;
        if data.len() as u64 > most {
            return Err(Error::new(ErrorCode::BlobItemTooLarge, format!("a file has at most {most} bytes")));
        }
        let name = base_name(name.as_deref().unwrap_or("export"))?;
        let file = File { name, media_type: checked_media_type(media_type)?, content: Box::pin(Cursor::new(data)) };
        self.0.shell.save_file(file).await
    }
}

/// Streams files into blobs: all of them, or none.
pub(crate) async fn import(
    ctx: &Ctx,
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
    Ok(Upload::commit(uploads).await?.into_iter().map(|blob| ctx.describe(blob)).collect())
}

/// Adds the file's upload to `uploads`, even if it is refused on the way.
async fn copy(ctx: &Ctx, file: File, limit: u64, uploads: &mut Vec<Upload>) -> Result<()> {
    let File { name, media_type, mut content } = file;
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
