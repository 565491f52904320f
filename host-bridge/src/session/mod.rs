//! One connection to a plugin, as its host sees it.

mod builder;
mod ending;
mod errand;
mod events;
mod rate;
mod roster;
mod state;
mod web;

use std::sync::Arc;

pub use builder::SessionBuilder;
pub(crate) use ending::Ending;
pub(crate) use events::HANDLER;
pub(crate) use rate::Bucket;
pub(crate) use roster::Sessions;
use serde::{Deserialize, Serialize};
use serde_json::json;
pub(crate) use state::{Ctx, Loan, SessionState, Setup, User};
pub(crate) use web::Site;

use crate::agent::Captures;
use crate::capability::blobs::Blobs;
use crate::capability::files;
use crate::host::Anchor;
use crate::{
    AgentTool, Binding, Blob, Call, CallState, Capture, Error, File, JsonText, Placement, Result, invalid_request,
};

/// One opened workspace, or a bare connection to a plugin. It sees and cancels only
/// its own calls. Clones are the same session.
#[derive(Clone)]
pub struct Session {
    pub(crate) ctx: Ctx,
    _anchor: Arc<Anchor>,
}

/// The host's colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum Theme {
    #[default]
    Light,
    Dark,
}

impl Session {
    /// The id that the plugin knows as `instance_id`.
    pub fn id(&self) -> &str {
        &self.ctx.id
    }

    /// The title that the plugin has set, or else the manifest's in the session's locale.
    pub fn title(&self) -> String {
        self.ctx.title()
    }

    /// Prepares a call of an operation, by its short or its full name.
    #[inline]
    pub fn call<'a>(&'a self, operation: &'a str) -> Call<'a> {
        Call::new(&self.ctx, operation)
    }

    /// The state of the call that was given this [`Call::request_id`].
    pub fn status(&self, request_id: &str) -> CallState {
        self.ctx.scope.status(request_id)
    }

    /// Cancels a call unless it has finished, and returns its final state.
    pub fn cancel(&self, request_id: &str) -> CallState {
        self.ctx.scope.cancel(request_id)
    }

    /// Changes the theme, and sends `host.theme_changed`.
    pub fn set_theme(&self, theme: Theme) {
        if std::mem::replace(&mut self.ctx.view.lock().theme, theme) != theme {
            self.ctx.announce("host.theme_changed", &json!({ "theme": theme }));
        }
    }

    /// Changes the host's locale, and sends `host.locale_changed` with the plugin's closest.
    pub fn set_locale(&self, locale: &str) {
        if std::mem::replace(&mut self.ctx.view.lock().locale, locale.into()) != locale {
            let (locale, messages) = self.ctx.language();
            self.ctx.announce("host.locale_changed", &json!({ "locale": locale, "messages": messages }));
        }
    }

    /// Says whether the workspace has the user's attention, and sends `host.context`.
    pub fn set_focus(&self, focused: bool) {
        if std::mem::replace(&mut self.ctx.view.lock().focused, focused) != focused {
            self.ctx.announce_context();
        }
    }

    /// Moves the workspace to one of its `allowed_placements`, and sends `host.context`.
    pub fn set_placement(&self, placement: Placement) -> Result<()> {
        self.ctx.check_placement(placement)?;
        self.ctx.place(placement, false);
        Ok(())
    }

    /// Stores files that the user has dropped as blobs, and sends `host.files_dropped`.
    /// If the workspace's `drops` refuses one, none is stored.
    pub async fn drop_files(&self, files: Vec<File>) -> Result<Vec<Blob>> {
        self.ctx.check_open()?;
        let drops = self.ctx.workspace().and_then(|workspace| workspace.drops.as_ref());
        let drops = drops.ok_or_else(|| invalid_request("the session has no workspace that declares `drops`"))?;
        let blobs = files::import(&self.ctx, files, &drops.extensions, drops.max_bytes).await?;
        self.ctx.announce("host.files_dropped", &json!({ "files": blobs }));
        Ok(blobs)
    }

    /// The plugin's blobs, oldest first. It needs `storage.blob`.
    pub async fn blobs(&self) -> Result<Vec<Blob>> {
        Blobs::open(&self.ctx)?.list().await
    }

    /// One of those, with its size.
    pub async fn open_blob(&self, blob_id: &str) -> Result<(File, u64)> {
        Blobs::open(&self.ctx)?;
        self.ctx.blob_file(blob_id).await
    }

    /// Whether the Agent may use the workspace, and what is missing if not.
    pub fn binding(&self) -> Binding {
        self.ctx.binding()
    }

    /// Runs one of the Agent's tools with the arguments that a model gave, and returns what to show it.
    /// Dropping the future cancels the worker's part in it.
    ///
    /// ```no_run
    /// # async fn example(session: witcell::Session) -> witcell::Result<()> {
    /// let arguments = serde_json::json!({ "method": "get_context" }).into();
    /// let context = session.use_tool(witcell::AgentTool::Workspace, &arguments).await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn use_tool(&self, tool: AgentTool, arguments: &JsonText) -> Result<JsonText> {
        tool.run(&self.ctx, arguments).await
    }

    /// Asks the workspace for a picture from one of its `capture_providers`.
    pub async fn capture(&self, provider_id: &str) -> Result<Capture> {
        Captures::open(&self.ctx)?.request(provider_id).await
    }

    /// Waits until the workspace's worker has handled the events sent so far.
    pub async fn settled(&self) {
        self.ctx.settled().await;
    }

    /// Cancels the session's calls, discards its open uploads, and refuses all further requests.
    pub fn close(&self) {
        self.ctx.close(Ending::Closed);
    }

    /// Like [`close`](Self::close), with a word such as `server_stopping` that its clients get as `details.reason`.
    pub fn close_with_reason(&self, reason: &'static str) {
        self.ctx.close(Ending::ClosedFor(reason));
    }

    /// Waits until it is closed or has expired, and returns the error that says why.
    pub async fn closed(&self) -> Error {
        self.ctx.scope.closed().await;
        self.ctx.expired()
    }

    /// Whether it was closed or has expired.
    pub fn is_closed(&self) -> bool {
        self.ctx.scope.is_closed()
    }
}
