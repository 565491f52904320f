//! A session, as capabilities see it.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use witcell_runtime::Scope;

use super::events::Listeners;
use super::rate::Bucket;
use super::{Ending, Site, Theme};
use crate::agent::Liaison;
use crate::capability::blobs::Uploads;
use crate::frames::Sink;
use crate::plugin::PluginState;
use crate::shell::NoShell;
use crate::store::BlobRecord;
use crate::{Agent, Error, ErrorCode, Placement, Result, Shell, Workspace, random_id};

/// A session's scope, which owns its state. That is how a running call finds both.
#[derive(Clone)]
pub(crate) struct Ctx {
    pub scope: Arc<Scope>,
}

pub(crate) struct SessionState {
    pub id: String,
    pub plugin: Arc<PluginState>,
    workspace: Option<usize>,
    pub view: Mutex<View>,
    pub user: Option<User>,
    pub shell: Arc<dyn Shell>,
    pub agent: Option<Arc<dyn Agent>>,
    pub liaison: Liaison,
    pub loan: Option<Loan>,
    pub uploads: Uploads,
    pub last_read: Mutex<Option<BlobRecord>>,
    pub site: Option<Site>,
    pub(super) listeners: Listeners,
    rate: Bucket,
    ending: OnceLock<Ending>,
}

/// What a session starts with.
#[derive(Default)]
pub(crate) struct Setup {
    /// Its position in the manifest.
    pub workspace: Option<usize>,
    pub view: View,
    pub user: Option<User>,
    pub shell: Option<Arc<dyn Shell>>,
    pub agent: Option<Arc<dyn Agent>>,
    pub client: Option<Arc<Sink>>,
    pub site: Option<Site>,
    pub loan: Option<Loan>,
}

#[derive(Clone)]
pub(crate) struct View {
    pub theme: Theme,
    /// The host's, which the plugin may have no catalog for.
    pub locale: String,
    pub placement: Placement,
    pub focused: bool,
    pub title: Option<String>,
}

impl Default for View {
    fn default() -> Self {
        Self {
            theme: Theme::default(),
            locale: "en".into(),
            placement: Placement::default(),
            focused: true,
            title: None,
        }
    }
}

pub(crate) struct User {
    pub user_id: String,
    pub device_id: String,
}

/// All that a service's provider gets from its caller, apart from the input.
pub(crate) struct Loan {
    pub caller: String,
    pub blobs: Vec<BlobRecord>,
}

impl Ctx {
    /// A session of an expired plugin is closed from the start.
    pub fn open(plugin: Arc<PluginState>, setup: Setup) -> Self {
        let quotas = &plugin.host().settings.quotas;
        let state = SessionState {
            id: random_id(),
            workspace: setup.workspace,
            view: Mutex::new(setup.view),
            user: setup.user,
            shell: setup.shell.unwrap_or_else(|| Arc::new(NoShell)),
            agent: setup.agent,
            liaison: Liaison::new(quotas),
            loan: setup.loan,
            site: setup.site,
            uploads: Uploads::default(),
            last_read: Mutex::default(),
            listeners: Listeners::new(setup.client),
            rate: Bucket::new(quotas.frame_rate, Duration::from_secs(1), "requests a second"),
            ending: OnceLock::new(),
            plugin: plugin.clone(),
        };
        let ctx = Self { scope: Scope::new(&plugin.host().runtime, state) };
        plugin.sessions.admit(&ctx);
        ctx
    }

    pub fn close(&self, ending: Ending) {
        let is_first = self.ending.set(ending).is_ok();
        self.scope.close();
        if is_first {
            self.uploads.discard_all();
            self.listeners.client.iter().for_each(|client| client.closed(&ending.error()));
            self.shell.closed();
        }
    }

    pub fn check_open(&self) -> Result<()> {
        if self.scope.is_closed() { Err(self.expired()) } else { Ok(()) }
    }

    /// Gives up `work` when the session closes.
    pub async fn while_open<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => done,
            () = self.scope.closed() => Err(self.expired()),
        }
    }

    pub fn expired(&self) -> Error {
        self.ending.get().expect("it is set before the scope closes").error()
    }

    pub fn require(&self, permission: &str) -> Result<()> {
        self.check_open()?;
        self.plugin.check_confirmed()?;
        self.plugin.check_grant(permission, ErrorCode::PermissionDenied)
    }

    pub fn place(&self, placement: Placement, by_plugin: bool) {
        if std::mem::replace(&mut self.view.lock().placement, placement) != placement {
            self.deliver("host.context", &self.context(), !(by_plugin && self.plugin.sessions.is_handling()));
        }
    }
}

impl Deref for Ctx {
    type Target = SessionState;

    fn deref(&self) -> &SessionState {
        SessionState::of(&self.scope)
    }
}

impl SessionState {
    pub fn of(scope: &Scope) -> &Self {
        scope.data().expect("every scope is a session's")
    }

    pub fn workspace(&self) -> Option<&Workspace> {
        self.workspace.map(|position| &self.plugin.manifest.workspaces[position])
    }

    pub fn check_placement(&self, placement: Placement) -> Result<()> {
        if self.workspace().is_some_and(|workspace| workspace.allowed_placements.contains(&placement)) {
            return Ok(());
        }
        let message =
            format!("`{}` is not among the `allowed_placements` of this session's workspace", placement.as_str());
        Err(Error::new(ErrorCode::PermissionDenied, message))
    }

    /// By user and not by session, since a page gets a new session whenever it reloads.
    pub fn pace_trigger(&self) -> Result<()> {
        let (mut buckets, rate) = (self.plugin.triggers.lock(), self.plugin.host().settings.quotas.trigger_rate);
        buckets.retain(|_, bucket| !bucket.is_unused());
        let bucket = buckets.entry(self.user.as_ref().map(|user| user.user_id.clone()));
        bucket.or_insert_with(|| Bucket::new(rate, Duration::from_secs(60), "triggers a minute")).take()
    }

    /// Counts one request against the session's rate.
    pub fn pace(&self) -> Result<()> {
        self.rate.take()
    }
}

impl Drop for SessionState {
    fn drop(&mut self) {
        self.plugin.sessions.forget(&self.id);
    }
}
