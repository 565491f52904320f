//! A named stream of bytes.

use std::path::Path;
use std::pin::Pin;

use tokio::io::AsyncRead;
use witcell_runtime::{Error, ErrorCode, Result, blocking};

/// A file on its way to a plugin, or from one.
#[non_exhaustive]
pub struct File {
    /// Its name, without a folder.
    pub name: String,
    /// Such as `text/plain`.
    pub media_type: String,
    /// Its bytes.
    pub content: Pin<Box<dyn AsyncRead + Send>>,
}

impl File {
    /// A file whose media type is guessed from its name.
    pub fn new(name: impl Into<String>, content: impl AsyncRead + Send + 'static) -> Self {
        let name = name.into();
        let media_type = mime_guess::from_path(&name).first_or_octet_stream().to_string();
        Self { name, media_type, content: Box::pin(content) }
    }

    /// The same file with another media type.
    pub fn with_media_type(self, media_type: impl Into<String>) -> Self {
        Self { media_type: media_type.into(), ..self }
    }

    /// Opens a file on disk.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match tokio::fs::File::open(path).await {
            Ok(content) => Ok(Self::new(name, content)),
            // The plugin may hear this, so it has the name and not the path.
            Err(cause) => Err(Error::new(ErrorCode::RequestFailed, format!("cannot open {name}: {cause}"))),
        }
    }

    /// Writes it to `path`. What was there is replaced only once all of it is written.
    pub async fn save(mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let write = async {
            let folder = path.parent().unwrap_or(path).to_owned();
            let partial = blocking(|| tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path)));
            let (file, partial) = partial.await?.into_parts();
            let mut file = tokio::fs::File::from_std(file);
            tokio::io::copy(&mut self.content, &mut file).await?;
            file.sync_all().await?;
            tokio::fs::rename(&partial, path).await
        };
        write.await.map_err(|cause| {
            Error::new(ErrorCode::RequestFailed, format!("cannot save {}: {}", self.name, cause.kind()))
        })
    }
}
