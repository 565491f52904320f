//! What only the embedding application has: its window and its dialogs.

use serde::Serialize;
use witcell_core::{Error, ErrorCode, File, JsonText, Placement, Receipt, Result};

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

    /// Called once when the session is closed or expires. It must not block. `Session::closed`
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

impl FileRequest {
    /// The fields in their order.
    pub fn new(extensions: Vec<String>, max_bytes: u64, title: Option<String>) -> Self {
        Self { extensions, max_bytes, title }
    }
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
