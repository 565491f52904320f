//! Describing a session before it opens.

use std::sync::Arc;

use super::{Ctx, Session, Setup, Theme, User};
use crate::{Agent, Placement, Plugin, Result, Shell, invalid_request};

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

    /// Gives the session a window and dialogs.
    pub fn shell(mut self, shell: Arc<dyn Shell>) -> Self {
        self.setup.shell = Some(shell);
        self
    }

    /// Gives the session an Agent for its workspace to send messages to.
    pub fn agent(mut self, agent: Arc<dyn Agent>) -> Self {
        self.setup.agent = Some(agent);
        self
    }

    /// Opens the session. A workspace's worker gets `host.context` as its first event.
    pub fn open(self) -> Result<Session> {
        let Self { plugin: Plugin { state, anchor }, workspace, placement, mut setup } = self;
        let workspaces = &state.manifest.workspaces;
        if let Some(id) = workspace {
            let position = workspaces.iter().position(|workspace| workspace.id == id).ok_or_else(|| {
                let ids: Vec<_> = workspaces.iter().map(|workspace| &workspace.id).collect();
                invalid_request(format!("there is no workspace {id:?}; the plugin has {ids:?}"))
            })?;
            setup.workspace = Some(position);
            setup.view.placement = workspaces[position].allowed_placements[0];
        }
        let ctx = Ctx::open(state, setup);
        if let Some(placement) = placement {
            ctx.check_placement(placement)?;
            ctx.view.lock().placement = placement;
        }
        ctx.start_listening();
        Ok(Session { ctx, _anchor: anchor })
    }
}
