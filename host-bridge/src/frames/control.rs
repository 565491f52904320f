//! The `control.*` frames, through which a trusted client is the session's host, shell and Agent.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Sink, Work, method, unknown_method};
use crate::wire::{Bytes, Fields};
use crate::{
    Agent, AgentTool, Capture, Error, ErrorCode, File, FileRequest, Format, JsonText, Notice, Placement, Result,
    Session, Shell, Theme, Trigger, invalid_request, random_id,
};

/// How long a click counts as recent, as in browsers.
const ACTIVATION: Duration = Duration::from_secs(5);

pub(super) struct Control {
    sink: Arc<Sink>,
    /// Has the file dialogs in place of the client.
    dialogs_elsewhere: Option<Arc<dyn Shell>>,
    /// The open dialogs by id, or `None` once the client can answer no more.
    dialogs: Mutex<Option<HashMap<String, oneshot::Sender<GivenFile>>>>,
    activated: Mutex<Option<Instant>>,
    agent_busy: AtomicBool,
    /// Whether the client is on another machine, or may be.
    is_remote: bool,
    /// Held while a file for such a client is in memory.
    saving: tokio::sync::Mutex<()>,
}

/// A file by its `path`, or by its `filename` and `data`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GivenFile {
    path: Option<PathBuf>,
    filename: Option<String>,
    data: Option<Bytes>,
    media_type: Option<String>,
}

impl GivenFile {
    async fn open(self, is_remote: bool) -> Result<File> {
        let file = match (self.path, self.filename, self.data) {
            (Some(_), ..) if is_remote => return Err(invalid_request("this client cannot name a `path`; send `data`")),
            (Some(path), None, None) => File::open(path).await?,
            (None, Some(name), Some(data)) => File::new(name, Cursor::new(data.0)),
            _ => return Err(invalid_request("a file is a `path`, or a `filename` with `data`")),
        };
        Ok(File { media_type: self.media_type.unwrap_or(file.media_type), ..file })
    }
}

/// A capture for a client that cannot read blobs.
#[derive(Serialize)]
struct WithData {
    data: Bytes,
    #[serde(flatten)]
    capture: Capture,
}

impl From<Capture> for WithData {
    fn from(capture: Capture) -> Self {
        Self { data: Bytes(capture.png().into()), capture }
    }
}

impl Control {
    pub fn new(sink: Arc<Sink>, dialogs_elsewhere: Option<Arc<dyn Shell>>, is_remote: bool) -> Self {
        Self {
            sink,
            dialogs_elsewhere,
            dialogs: Mutex::new(Some(HashMap::new())),
            activated: Mutex::default(),
            agent_busy: false.into(),
            is_remote,
            saving: Default::default(),
        }
    }

    pub fn dispatch(
        self: &Arc<Self>,
        session: &Session,
        format: Format,
        name: &str,
        mut params: Fields<'_>,
    ) -> Result<Work> {
        let (control, listener, session) = (self.clone(), session.clone(), session.clone());
        let request = match name {
            "set_theme" => method!(format, params, |theme: Theme| session.set_theme(theme)),
            "set_locale" => method!(format, params, |locale: String| session.set_locale(&locale)),
            "set_focus" => method!(format, params, |focused: bool| session.set_focus(focused)),
            "set_placement" => method!(format, params, |placement: Placement| session.set_placement(placement)?),
            "drop_files" => method!(format, params, |files: Vec<GivenFile>| {
                let files =
                    futures_util::future::try_join_all(files.into_iter().map(|file| file.open(control.is_remote)))
                        .await?;
                json!({ "files": session.drop_files(files).await? })
            }),
            "activate" => method!(format, params, || *control.activated.lock() = Some(Instant::now())),
            "answer_dialog" => method!(format, params, |dialog_id: String, file: Option<GivenFile>| control
                .answer(&dialog_id, file)?),
            "set_agent_busy" => method!(format, params, |busy: bool| control.agent_busy.store(busy, Ordering::Relaxed)),
            "binding" => method!(format, params, || {
                session.settled().await;
                session.binding()
            }),
            "inspect" => method!(format, params, |prefix: Option<String>| {
                super::inspect::inspect(&session.ctx, prefix.unwrap_or_default()).await?
            }),
            "use_tool" => method!(format, params, |tool: AgentTool, arguments: JsonText| {
                session.use_tool(tool, &arguments).await?
            }),
            "capture" => {
                method!(format, params, |provider_id: String| WithData::from(session.capture(&provider_id).await?))
            }
            "ping" => method!(format, params, || control.sink.has_heartbeat.store(true, Ordering::Relaxed)),
            "close" => method!(format, params, || session.close()),
            _ => return Err(unknown_method(&format!("control.{name}"))),
        };
        // The others must not wait for the worker, which may be waiting for them.
        let sends_event =
            matches!(name, "set_theme" | "set_locale" | "set_focus" | "set_placement" | "drop_files" | "close");
        Ok(Box::pin(async move {
            let result = request.await;
            if sends_event {
                listener.settled().await;
            }
            result.into()
        }))
    }

    fn answer(&self, dialog_id: &str, file: Option<GivenFile>) -> Result<()> {
        let dialog =
            self.dialogs.lock().as_mut().and_then(|open| open.remove(dialog_id)).filter(|dialog| !dialog.is_closed());
        let dialog = dialog.ok_or_else(|| invalid_request(format!("no dialog \"{dialog_id:.64}\" is open")))?;
        // With no file it is dropped, which the plugin hears as the user declining.
        file.map(|file| dialog.send(file));
        Ok(())
    }

    pub fn dismiss_dialogs(&self) {
        *self.dialogs.lock() = None;
    }

    async fn ask(&self, kind: &str, mut dialog: Value) -> Option<GivenFile> {
        let (id, (sender, answer)) = (random_id(), oneshot::channel());
        (dialog["dialog_id"], dialog["kind"]) = (id.as_str().into(), kind.into());
        {
            let mut dialogs = self.dialogs.lock();
            let open = dialogs.as_mut()?;
            open.retain(|_, dialog| !dialog.is_closed());
            open.insert(id, sender);
        }
        self.sink.control_event("control.dialog", &dialog);
        drop(dialog);
        answer.await.ok()
    }
}

#[async_trait::async_trait]
impl Shell for Control {
    async fn notify(&self, notice: Notice) -> Result<()> {
        self.sink.control_event("control.notice", &notice);
        Ok(())
    }

    async fn open_file(&self, request: FileRequest) -> Result<Option<File>> {
        if let Some(shell) = &self.dialogs_elsewhere {
            return shell.open_file(request).await;
        }
        match self.ask("open_file", json!(request)).await {
            Some(file) => file.open(self.is_remote).await.map(Some),
            None => Ok(None),
        }
    }

    async fn save_file(&self, mut file: File) -> Result<bool> {
        if let Some(shell) = &self.dialogs_elsewhere {
            return shell.save_file(file).await;
        }
        let mut dialog = json!({ "filename": file.name, "media_type": file.media_type });
        if self.is_remote {
            let (_turn, mut data) = (self.saving.lock().await, Vec::new());
            let unreadable = |cause| Error::new(ErrorCode::RequestFailed, format!("the blob cannot be read: {cause}"));
            let mut memory = self.sink.backlog.tenant.reserve(0)?;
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
        self.sink.control_event("control.open_external", &json!({ "url": url }));
        Ok(())
    }
}

#[async_trait::async_trait]
impl Agent for Control {
    async fn trigger(&self, trigger: Trigger) -> Result<()> {
        #[derive(Serialize)]
        struct Event {
            plugin_id: String,
            instance_id: String,
            message: String,
            capture: Option<WithData>,
        }
        let Trigger { plugin_id, instance_id, message, capture } = trigger;
        self.sink.control_event(
            "control.trigger",
            &Event { plugin_id, instance_id, message, capture: capture.map(Into::into) },
        );
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.agent_busy.load(Ordering::Relaxed)
    }
}
