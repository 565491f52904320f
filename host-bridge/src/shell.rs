//! What only the embedding application has: its window and its dialogs.

use std::path::Path;
use std::pin::Pin;

use serde::Serialize;
use tokio::io::AsyncRead;

use crate::{Error, ErrorCode, JsonText, Placement, Receipt, Result, invalid_request};

/// The application around a session. Witcell has checked permissions and arguments
/// before it calls a method. One that is not implemented fails the plugin's request.
///
/// All text that reaches a shell was chosen by a plugin. Show it as text.
#[async_trait::async_trait]
pub trait Shell: Send + Sync {
    /// Shows or passes on what the plugin says. By default an event is dropped, since it needs no listener.
    async fn notify(&self, notice: Notice) -> Result<()> {
        if matches!(notice, Notice::Event { .. }) { Ok(()) } else { Err(absent("window")) }
    }

    /// Lets the user pick a file, or decline. Witcell enforces the request's filters.
    async fn open_file(&self, _request: FileRequest) -> Result<Option<File>> {
        Err(absent("dialog for opening files"))
    }

    /// Lets the user save a file, and returns whether they did. Its name has no folder in it.
    async fn save_file(&self, _file: File) -> Result<bool> {
        Err(absent("dialog for saving files"))
    }

    /// Whether the user has just clicked or typed in the workspace. Answer true once for each time.
    fn take_user_activation(&self) -> bool {
        false
    }

    /// Opens an http or https link in the user's browser.
    async fn open_external(&self, _url: &str) -> Result<()> {
        Err(absent("browser"))
    }

    /// Called once when the session is closed or expires. It must not block. [`Session::closed`](crate::Session::closed)
    /// says why.
    fn closed(&self) {}
}

/// The shell of a session that was given none.
pub(crate) struct NoShell;

impl Shell for NoShell {}

fn absent(what: &str) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("this session's host has no {what}"))
}

/// Something for the shell to show or know. It serializes as `{"kind": ..., ...}`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Notice {
    /// The workspace has set its title.
    Title { title: String },
    /// Whether the workspace has unsaved changes.
    Dirty { dirty: bool },
    /// The workspace asks to move. It has moved once `notify` succeeds.
    Placement { placement: Placement },
    /// The workspace cannot go on.
    Crash { message: String },
    /// The plugin has emitted an event.
    Event { name: String, payload: JsonText },
    /// The workspace's worker logged or failed while handling an event.
    Handled { event: String, error: Option<Error>, receipt: Receipt },
}

/// The file that a plugin asks for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileRequest {
    /// In lower case, without the dot.
    pub extensions: Vec<String>,
    /// The largest size that will be accepted.
    pub max_bytes: u64,
    /// For the dialog.
    pub title: Option<String>,
}

/// A file on its way into a plugin's blobs, or out of them.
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
            let partial =
                crate::blocking(|| tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path)));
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

/// The last part of a name that a plugin or a shell gave, fit for use as a file's.
pub(crate) fn base_name(name: &str) -> Result<String> {
    let base = name.rsplit(['/', '\\']).next().unwrap_or(name);
    if matches!(base, "" | "." | "..") || base.len() > 255 || base.contains(char::is_control) {
        return Err(invalid_request("a file name has 1 to 255 bytes and no control characters"));
    }
    Ok(base.into())
}
