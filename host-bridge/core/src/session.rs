//! One connection to a plugin, as its host sees it.

use std::any::Any;
use std::io::Cursor;
use std::sync::Arc;

use witcell_runtime::{CallState, Error, Result};

use crate::error::invalid_request;
use crate::file::File;
use crate::fs;
use crate::manifest::Placement;
use crate::plugin::Plugin;
use crate::state::call::Call;
use crate::state::ending::Ending;
use crate::state::host::HostGuard;
use crate::state::session::{Context, Setup, Theme, User};

/// One opened workspace, or a bare connection to a plugin. It sees and cancels only
/// its own calls. Clones are the same session.
#[derive(Clone)]
pub struct Session {
    pub(crate) ctx: Context,
    _guard: Arc<HostGuard>,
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

    /// A file of the package of a plugin that has a page, by a path that begins with `payload/`, with its size.
    pub fn page_file(&self, path: &str) -> Option<(File, u64)> {
        let path = Some(fs::composed(path)).filter(|path| path.starts_with("payload/"))?;
        let bytes = self.ctx.plugin.pages.as_ref()?.shared_file(&path)?;
        let size = bytes.len() as u64;
        Some((File::new(path.rsplit('/').next()?, Cursor::new(bytes)), size))
    }

    /// The session as capabilities see it.
    pub fn context(&self) -> &Context {
        &self.ctx
    }

    /// Changes the theme, and sends `host.theme_changed`.
    pub fn set_theme(&self, theme: Theme) {
        self.ctx.set_theme(theme)
    }

    /// Changes the host's locale, and sends `host.locale_changed` with the plugin's closest.
    pub fn set_locale(&self, locale: &str) {
        self.ctx.set_locale(locale)
    }

    /// Says whether the workspace has the user's attention, and sends `host.context`.
    pub fn set_focus(&self, focused: bool) {
        self.ctx.set_focus(focused)
    }

    /// Moves the workspace to one of its `allowed_placements`, and sends `host.context`.
    pub fn set_placement(&self, placement: Placement) -> Result<()> {
        self.ctx.set_placement(placement)
    }

    /// Waits until the workspace's worker has handled the events sent so far.
    pub async fn settled(&self) {
        self.ctx.settled().await;
    }

    /// Cancels the session's calls and refuses all further requests.
    pub fn close(&self) {
        self.ctx.end(Ending::Closed);
    }

    /// Like [`close`](Self::close), with a word such as `server_stopping` that its clients get as `details.reason`.
    pub fn close_with_reason(&self, reason: &'static str) {
        self.ctx.end(Ending::ClosedFor(reason));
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

impl Plugin {
    /// Opens a bare session: one with no workspace.
    pub fn connect(&self) -> Session {
        self.session().open().expect("only a workspace or a placement can be refused")
    }

    /// Starts describing a session.
    pub fn session(&self) -> SessionBuilder {
        SessionBuilder::new(self.clone())
    }
}

/// A session about to be opened. By default it is bare, light, focused and in English.
#[must_use]
pub struct SessionBuilder {
    pub(crate) plugin: Plugin,
    workspace: Option<String>,
    placement: Option<Placement>,
    pub(crate) setup: Setup,
}

impl SessionBuilder {
    pub(crate) fn new(plugin: Plugin) -> Self {
        Self { plugin, workspace: None, placement: None, setup: Setup::default() }
    }

    /// Opens one of the manifest's workspaces.
    pub fn workspace(self, id: impl Into<String>) -> Self {
        Self { workspace: Some(id.into()), ..self }
    }

    /// Picks one of the workspace's `allowed_placements`, in place of the first.
    pub fn placement(self, placement: Placement) -> Self {
        Self { placement: Some(placement), ..self }
    }

    /// Sets the theme.
    pub fn theme(mut self, theme: Theme) -> Self {
        self.setup.view.theme = theme;
        self
    }

    /// Sets the host's locale, such as `zh-CN`.
    pub fn locale(mut self, locale: impl Into<String>) -> Self {
        self.setup.view.locale = locale.into();
        self
    }

    /// Tells the plugin who is there. Witcell decides nothing by it.
    pub fn user(mut self, user_id: impl Into<String>, device_id: impl Into<String>) -> Self {
        self.setup.user = Some(User { user_id: user_id.into(), device_id: device_id.into() });
        self
    }

    /// For a host that opens a session for each call: all sessions of the plugin that are opened so can use each other's
    /// handles to exported resources. Such a handle is dropped once no call has used it for ten minutes.
    pub fn shared_handles(mut self) -> Self {
        self.setup.handles = self.plugin.state.shared_handles();
        self
    }

    /// For a host that opens a session for each call: an upgrade does not end this one, which goes on with its version
    /// even if the upgrade comes before its call. Taking away a grant that it holds still ends it.
    pub fn outlast_upgrades(mut self) -> Self {
        self.setup.outlasts_upgrades = true;
        self
    }

    /// Gives the session a capability's [state](crate::SessionState::existing_state) to begin with.
    pub fn state(mut self, value: impl Any + Send + Sync) -> Self {
        self.setup.extensions.insert(value);
        self
    }

    /// Opens the session. A workspace's worker gets `host.context` as its first event.
    pub fn open(self) -> Result<Session> {
        let Self { plugin: Plugin { state, guard }, workspace, placement, mut setup } = self;
        let workspaces = &state.manifest.workspaces;
        if let Some(id) = workspace {
            let position = workspaces.iter().position(|workspace| workspace.id == id).ok_or_else(|| {
                let ids: Vec<_> = workspaces.iter().map(|workspace| &workspace.id).collect();
                invalid_request(format!("there is no workspace {id:?}; the plugin has {ids:?}"))
            })?;
            setup.workspace = Some(position);
            setup.view.placement = workspaces[position].allowed_placements[0];
        }
        let ctx = Context::open(state, setup);
        if let Some(placement) = placement {
            ctx.check_placement(placement)?;
            ctx.view.lock().placement = placement;
        }
        ctx.start_listening();
        Ok(Session { ctx, _guard: guard })
    }
}
