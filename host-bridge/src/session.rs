//! One connection to a plugin, as its host sees it.

use std::sync::Arc;

use witcell_agent::{Agent, AgentTool, Binding, Capture};
use witcell_core::{Call, CallState, Error, ErrorKind, File, JsonText, Placement, Result, Theme, invalid_request};
use witcell_storage::{Blob, Blobs, SessionBlobs};
use witcell_ui::Shell;

/// One opened workspace, or a bare connection to a plugin. It sees and cancels only
/// its own calls. Clones are the same session.
#[derive(Clone)]
pub struct Session(pub(crate) witcell_core::Session);

impl Session {
    /// The id that the plugin knows as `instance_id`.
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// The title that the plugin has set, or else the manifest's in the session's locale.
    pub fn title(&self) -> String {
        self.0.title()
    }

    /// Prepares a call of an operation, by its short or its full name.
    #[inline]
    pub fn call<'a>(&'a self, operation: &'a str) -> Call<'a> {
        self.0.call(operation)
    }

    /// The state of the call that was given this [`Call::request_id`].
    pub fn status(&self, request_id: &str) -> CallState {
        self.0.status(request_id)
    }

    /// Cancels a call unless it has finished, and returns its final state.
    pub fn cancel(&self, request_id: &str) -> CallState {
        self.0.cancel(request_id)
    }

    /// Changes the theme, and sends `host.theme_changed`.
    pub fn set_theme(&self, theme: Theme) {
        self.0.set_theme(theme)
    }

    /// Changes the host's locale, and sends `host.locale_changed` with the plugin's closest.
    pub fn set_locale(&self, locale: &str) {
        self.0.set_locale(locale)
    }

    /// Says whether the workspace has the user's attention, and sends `host.context`.
    pub fn set_focus(&self, focused: bool) {
        self.0.set_focus(focused)
    }

    /// Moves the workspace to one of its `allowed_placements`, and sends `host.context`.
    pub fn set_placement(&self, placement: Placement) -> Result<()> {
        self.0.set_placement(placement)
    }

    /// Stores files that the user has dropped as blobs, and sends `host.files_dropped`.
    /// If the workspace's `drops` refuses one, none is stored.
    pub async fn drop_files(&self, files: Vec<File>) -> Result<Vec<Blob>> {
        witcell_files::drop_files(self.0.context(), files).await
    }

    /// The plugin's blobs, oldest first. It needs `storage.blob`.
    pub async fn blobs(&self) -> Result<Vec<Blob>> {
        Blobs::open(self.0.context())?.list().await
    }

    /// One of those, with its size.
    pub async fn open_blob(&self, blob_id: &str) -> Result<(File, u64)> {
        Blobs::open(self.0.context())?;
        self.0.context().blob_file(blob_id).await
    }

    /// What is at `path` below the address of a [`web_bridge`](crate::SessionBuilder::web_bridge): a file of the
    /// package at `files/payload/...`, or the blob of a ref. Its content and its media type are the plugin's choice.
    /// Also returns its size.
    pub async fn web_file(&self, path: &str) -> Result<(File, u64)> {
        self.0.context().check_open()?;
        if let Some(blob) = witcell_storage::web_blob(self.0.context(), path).await {
            return blob;
        }
        let file = path.strip_prefix("files/").and_then(|path| self.0.page_file(path));
        file.ok_or_else(|| invalid_request("the session has no such file").with_kind(ErrorKind::NotFound))
    }

    /// Whether the Agent may use the workspace, and what is missing if not.
    pub fn binding(&self) -> Binding {
        witcell_agent::binding_of(self.0.context())
    }

    /// Runs one of the Agent's tools with the arguments that a model gave, and returns what to show it.
    /// Dropping the future cancels the worker's part in it.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> witcell::Result<()> {
    /// # let home = tempfile::tempdir().unwrap();
    /// # let home = home.path();
    /// # let session = witcell::Host::open(home).await?.load_bytes("empty", "(component)").await?.connect();
    /// let arguments = serde_json::json!({ "method": "get_context" }).into();
    /// match session.use_tool(witcell::AgentTool::Workspace, &arguments).await {
    ///     Ok(context) => println!("{}", context.as_str()),
    ///     Err(refusal) => println!("tell the model: {refusal}"),
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn use_tool(&self, tool: AgentTool, arguments: &JsonText) -> Result<JsonText> {
        witcell_agent::use_tool(self.0.context(), tool, arguments).await
    }

    /// Asks the workspace for a picture from one of its `capture_providers`.
    pub async fn capture(&self, provider_id: &str) -> Result<Capture> {
        witcell_agent::request_capture(self.0.context(), provider_id).await
    }

    /// Waits until the workspace's worker has handled the events sent so far.
    pub async fn settled(&self) {
        self.0.settled().await
    }

    /// Cancels the session's calls, discards its open uploads, and refuses all further requests.
    pub fn close(&self) {
        self.0.close()
    }

    /// Like [`close`](Self::close), with a word such as `server_stopping` that its clients get as `details.reason`.
    pub fn close_with_reason(&self, reason: &'static str) {
        self.0.close_with_reason(reason)
    }

    /// Waits until it is closed or has expired, and returns the error that says why.
    pub async fn closed(&self) -> Error {
        self.0.closed().await
    }

    /// Whether it was closed or has expired.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

/// A session about to be opened. By default it is bare, light, focused and in English.
#[must_use]
pub struct SessionBuilder(pub(crate) witcell_core::SessionBuilder);

impl SessionBuilder {
    /// Opens one of the manifest's workspaces.
    pub fn workspace(self, id: impl Into<String>) -> Self {
        Self(self.0.workspace(id))
    }

    /// Picks one of the workspace's `allowed_placements`, in place of the first.
    pub fn placement(self, placement: Placement) -> Self {
        Self(self.0.placement(placement))
    }

    /// Sets the theme.
    pub fn theme(self, theme: Theme) -> Self {
        Self(self.0.theme(theme))
    }

    /// Sets the host's locale, such as `zh-CN`.
    pub fn locale(self, locale: impl Into<String>) -> Self {
        Self(self.0.locale(locale))
    }

    /// Tells the plugin who is there. Witcell decides nothing by it.
    pub fn user(self, user_id: impl Into<String>, device_id: impl Into<String>) -> Self {
        Self(self.0.user(user_id, device_id))
    }

    /// For a host that opens a session for each call: all sessions of the plugin that are opened so can use each other's
    /// handles to exported resources. Such a handle is dropped once no call has used it for ten minutes.
    pub fn shared_handles(self) -> Self {
        Self(self.0.shared_handles())
    }

    /// For a host that opens a session for each call: an upgrade does not end this one, which goes on with its version
    /// even if the upgrade comes before its call. Taking away a grant that it holds still ends it.
    pub fn outlast_upgrades(self) -> Self {
        Self(self.0.outlast_upgrades())
    }

    /// Gives the session a window and dialogs.
    pub fn shell(self, shell: Arc<dyn Shell>) -> Self {
        Self(witcell_ui::with_shell(self.0, shell))
    }

    /// Gives the session an Agent for its workspace to send messages to.
    pub fn agent(self, agent: Arc<dyn Agent>) -> Self {
        Self(witcell_agent::with_agent(self.0, agent))
    }

    /// Opens the session. A workspace's worker gets `host.context` as its first event.
    pub fn open(self) -> Result<Session> {
        self.0.open().map(Session)
    }
}
