//! A trusted frame client as its session's shell.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::time::Instant;
use witcell_core::ids::random_id;
use witcell_core::wire::Bytes;
use witcell_core::{Client, Error, ErrorCode, File, Result, Tenant, invalid_request};

use crate::shell::{FileRequest, Notice, Shell};

/// How long a click counts as recent, as in browsers.
const ACTIVATION: Duration = Duration::from_secs(5);

pub(crate) struct ClientShell {
    client: Arc<Client>,
    tenant: Tenant,
    /// Has the file dialogs in place of the client.
    dialogs_elsewhere: Option<Arc<dyn Shell>>,
    /// The open dialogs by id.
    dialogs: Mutex<HashMap<String, oneshot::Sender<GivenFile>>>,
    activated: Mutex<Option<Instant>>,
    /// Held while a file for a browser is in memory.
    saving: tokio::sync::Mutex<()>,
}

/// A file that a trusted client gives, by its `path`, or by its `filename` and `data`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GivenFile {
    path: Option<PathBuf>,
    filename: Option<String>,
    data: Option<Bytes>,
    media_type: Option<String>,
}

impl GivenFile {
    /// Opens it. A browser may be on another machine, so it can name no path.
    pub async fn open(self, client: &Client) -> Result<File> {
        let file = match (self.path, self.filename, self.data) {
            (Some(_), ..) if client.address().is_some() => {
                return Err(invalid_request("this client cannot name a `path`; send `data`"));
            }
            (Some(path), None, None) => File::open(path).await?,
            (None, Some(name), Some(data)) => File::new(name, Cursor::new(data.0)),
            _ => return Err(invalid_request("a file is a `path`, or a `filename` with `data`")),
        };
        Ok(self.media_type.into_iter().fold(file, File::with_media_type))
    }
}

impl ClientShell {
    pub fn new(client: Arc<Client>, tenant: Tenant, dialogs_elsewhere: Option<Arc<dyn Shell>>) -> Self {
        let (dialogs, activated, saving) = Default::default();
        Self { client, tenant, dialogs_elsewhere, dialogs, activated, saving }
    }

    pub fn activate(&self) {
        *self.activated.lock() = Some(Instant::now());
    }

    pub fn answer(&self, dialog_id: &str, file: Option<GivenFile>) -> Result<()> {
        let dialog = self.dialogs.lock().remove(dialog_id).filter(|dialog| !dialog.is_closed());
        let dialog = dialog.ok_or_else(|| invalid_request(format!("no dialog \"{dialog_id:.64}\" is open")))?;
        // With no file it is dropped, which the plugin hears as the user declining.
        file.map(|file| dialog.send(file));
        Ok(())
    }

    async fn ask(&self, kind: &str, mut dialog: Value) -> Option<GivenFile> {
        let (id, (sender, answer)) = (random_id(), oneshot::channel());
        (dialog["dialog_id"], dialog["kind"]) = (id.as_str().into(), kind.into());
        {
            let mut open = self.dialogs.lock();
            open.retain(|_, dialog| !dialog.is_closed());
            open.insert(id, sender);
        }
        let show = async move {
            self.client.control_event("control.dialog", &dialog);
            drop(dialog);
            std::future::pending().await
        };
        // A client that can answer no more is shown nothing.
        tokio::select! {
            biased;
            answer = answer => answer.ok(),
            () = self.client.input_ended() => None,
            never = show => never,
        }
    }
}

#[async_trait::async_trait]
impl Shell for ClientShell {
    async fn notify(&self, notice: Notice) -> Result<()> {
        self.client.control_event("control.notice", &notice);
        Ok(())
    }

    async fn open_file(&self, request: FileRequest) -> Result<Option<File>> {
        if let Some(shell) = &self.dialogs_elsewhere {
            return shell.open_file(request).await;
        }
        match self.ask("open_file", json!(request)).await {
            Some(file) => file.open(&self.client).await.map(Some),
            None => Ok(None),
        }
    }

    async fn save_file(&self, mut file: File) -> Result<bool> {
        if let Some(shell) = &self.dialogs_elsewhere {
            return shell.save_file(file).await;
        }
        let mut dialog = json!({ "filename": file.name, "media_type": file.media_type });
        if self.client.address().is_some() {
            let (_turn, mut data) = (self.saving.lock().await, Vec::new());
            let unreadable = |cause| Error::new(ErrorCode::RequestFailed, format!("the blob cannot be read: {cause}"));
            let mut memory = self.tenant.reserve(0)?;
            while file.content.as_mut().take(1 << 20).read_to_end(&mut data).await.map_err(unreadable)? > 0 {
                // It is held as bytes and as base64 at once.
                memory.resize(3 * data.len())?;
            }
            dialog["data"] = json!(Bytes(data));
            drop(memory);
            return Ok(self.ask("save_file", dialog).await.is_some());
        }
        match self.ask("save_file", dialog).await {
            Some(GivenFile { path: Some(path), .. }) => file.save(path).await.map(|()| true),
            Some(_) => Err(invalid_request("the host answered the dialog with no `path` to save to")),
            None => Ok(false),
        }
    }

    fn take_user_activation(&self) -> bool {
        self.activated.lock().take().is_some_and(|when| when.elapsed() <= ACTIVATION)
    }

    async fn open_external(&self, url: &str) -> Result<()> {
        self.client.control_event("control.open_external", &json!({ "url": url }));
        Ok(())
    }
}
