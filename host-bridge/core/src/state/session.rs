//! A session, as capabilities see it.

use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use witcell_runtime::{Error, ErrorCode, Handles, HostCall, Result, Scope};

use crate::ids::random_id;
use crate::manifest::{Placement, Workspace};
use crate::rate::RateLimit;
use crate::state::call::Call;
use crate::state::client::Client;
use crate::state::ending::Ending;
use crate::state::events::Listeners;
use crate::state::extensions::Extensions;
use crate::state::handles::HandleOwner;
use crate::state::plugin::PluginState;

/// A session, as capabilities see it. Clones are the same session.
#[derive(Clone)]
pub struct Context {
    pub(crate) scope: Arc<Scope>,
}

/// The state of a session.
pub struct SessionState {
    /// The id that the plugin knows as `instance_id`.
    pub id: String,
    /// Its plugin.
    pub plugin: Arc<PluginState>,
    workspace: Option<usize>,
    pub(crate) view: Mutex<View>,
    pub(crate) user: Option<User>,
    /// The plugin whose call of a service the session serves.
    pub(crate) caller: Option<String>,
    pub(crate) extensions: Extensions,
    pub(crate) listeners: Listeners,
    /// Of its handles in its own plugin and in its providers. They end with it.
    pub(super) handle_owners: Mutex<Vec<HandleOwner>>,
    rate: RateLimit,
    ending: OnceLock<Ending>,
    /// Set while it only lets its calls finish, since another version has replaced its plugin.
    draining: OnceLock<Ending>,
    pub(super) outlasts_upgrades: bool,
}

/// What a session starts with.
#[derive(Default)]
pub(crate) struct Setup {
    /// Its position in the manifest.
    pub(crate) workspace: Option<usize>,
    pub(crate) view: View,
    pub(crate) user: Option<User>,
    pub(crate) client: Option<Arc<Client>>,
    /// The plugin whose call of a service the session serves.
    pub(crate) caller: Option<String>,
    /// Handles that outlast it, in place of its own.
    pub(crate) handles: Option<Arc<Handles>>,
    pub(crate) extensions: Extensions,
    pub(crate) outlasts_upgrades: bool,
}

#[derive(Clone)]
pub(crate) struct View {
    pub(crate) theme: Theme,
    /// The host's, which the plugin may have no catalog for.
    pub(crate) locale: String,
    pub(crate) placement: Placement,
    pub(crate) focused: bool,
    pub(crate) title: Option<String>,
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
    pub(crate) user_id: String,
    pub(crate) device_id: String,
}

/// A [`Context`] that does not keep its session alive.
pub struct WeakContext(Weak<Scope>);

impl WeakContext {
    /// The session, unless it was dropped.
    pub fn upgrade(&self) -> Option<Context> {
        self.0.upgrade().map(|scope| Context { scope })
    }
}

impl Context {
    /// The session of a host function's caller.
    #[inline]
    pub fn of(call: &HostCall<'_>) -> Self {
        Self::of_scope(call.scope().clone())
    }

    /// The session that the runtime knows as `scope`.
    #[inline]
    pub fn of_scope(scope: Arc<Scope>) -> Self {
        Self { scope }
    }

    /// For a timer or a task that must not keep the session alive.
    pub fn downgrade(&self) -> WeakContext {
        WeakContext(Arc::downgrade(&self.scope))
    }

    /// Prepares a call of one of the plugin's operations.
    #[inline]
    pub fn call<'a>(&'a self, operation: &'a str) -> Call<'a> {
        Call::new(self, operation)
    }

    /// Whether the session was closed or has expired.
    pub fn is_closed(&self) -> bool {
        self.scope.is_closed()
    }

    /// Waits until it is.
    pub async fn closed(&self) {
        self.scope.closed().await;
    }

    /// Closes the session at its plugin's wish.
    pub fn close_for_plugin(&self) {
        self.end(Ending::ClosedByPlugin);
    }

    /// A session of an expired plugin is closed from the start.
    pub(crate) fn open(plugin: Arc<PluginState>, setup: Setup) -> Self {
        let plan = plugin.tenant.plan();
        let owner = setup.handles.is_none().then(|| HandleOwner::new(&plugin)).flatten();
        let handles = setup.handles.or_else(|| Some(owner.as_ref()?.handles.clone()));
        let state = SessionState {
            handle_owners: Mutex::new(Vec::from_iter(owner)),
            id: random_id(),
            workspace: setup.workspace,
            view: Mutex::new(setup.view),
            user: setup.user,
            caller: setup.caller,
            extensions: setup.extensions,
            listeners: Listeners::new(setup.client),
            rate: RateLimit::new(plan.quotas.frame_rate, Duration::from_secs(1), "requests a second"),
            ending: OnceLock::new(),
            draining: OnceLock::new(),
            outlasts_upgrades: setup.outlasts_upgrades,
            plugin: plugin.clone(),
        };
        let ctx = Self { scope: Scope::remembering(plan.bounds.finished_calls, Box::new(state)) };
        handles.into_iter().for_each(|handles| ctx.scope.use_handles(handles));
        plugin.sessions.admit(&ctx);
        ctx
    }

    pub(crate) fn end(&self, ending: Ending) {
        let is_first = self.ending.set(ending).is_ok();
        match self.ending.get() {
            Some(Ending::Closed) | None => self.scope.close(),
            Some(ending) => self.scope.close_with(ending.cancellation()),
        }
        if is_first {
            self.handle_owners.lock().clear();
            self.plugin.host().capabilities.iter().for_each(|capability| capability.session_closed(self));
            self.listeners.client.iter().for_each(|client| client.closed(&ending.error()));
        }
    }

    /// Refuses new calls, and ends the session once it has answered those that it has.
    pub(crate) fn drain(&self, ending: Ending) {
        self.draining.get_or_init(|| ending);
        let is_busy = |ctx: &Self| ctx.scope.has_calls() || ctx.client().is_some_and(|client| client.awaits_calls());
        if !is_busy(self) {
            return self.end(ending);
        }
        let session = self.downgrade();
        // By looking now and then, so that no call has to announce its end.
        self.plugin.host().spawn(async move {
            while session.upgrade().is_some_and(|ctx| is_busy(&ctx)) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            session.upgrade().inspect(|ctx| ctx.end(ending));
        });
    }

    /// Why it has ended, if it has.
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.ending.get().copied()
    }

    /// Fails if the session has ended, and says why.
    #[inline]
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

    #[cold]
    pub(crate) fn expired(&self) -> Error {
        self.ending.get().expect("it is set before the scope closes").error()
    }

    /// Fails unless the session is open and its plugin has a permission.
    pub fn require(&self, permission: &str) -> Result<()> {
        let plugin = &self.plugin;
        self.check_open()?;
        plugin.check_confirmed()?;
        plugin.check_grant(permission, ErrorCode::PermissionDenied)
    }

    /// Moves the workspace, and sends `host.context`. `by_plugin` says who has asked for that.
    pub fn place(&self, placement: Placement, by_plugin: bool) {
        if std::mem::replace(&mut self.view.lock().placement, placement) != placement {
            self.deliver("host.context", &self.context(), !(by_plugin && self.plugin.sessions.is_handling()));
        }
    }
}

impl Deref for Context {
    type Target = SessionState;

    fn deref(&self) -> &SessionState {
        SessionState::of(&self.scope)
    }
}

impl SessionState {
    /// A capability's state in this session, made on first use.
    pub fn state<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> &T {
        self.extensions.get_or_insert_with(make)
    }

    /// The same, if it was made or the session was [opened with it](crate::SessionBuilder::state).
    pub fn existing_state<T: Any>(&self) -> Option<&T> {
        self.extensions.get()
    }

    /// Its frame client, if it is served as frames.
    pub fn client(&self) -> Option<&Arc<Client>> {
        self.listeners.client.as_ref()
    }

    /// The user whom the host has named.
    pub fn user_id(&self) -> Option<&str> {
        self.user.as_ref().map(|user| &*user.user_id)
    }

    /// Whether its workspace has the user's attention.
    pub fn is_focused(&self) -> bool {
        self.view.lock().focused
    }

    /// Sets its title. An empty one brings the manifest's back.
    pub fn set_title(&self, title: String) {
        self.view.lock().title = Some(title).filter(|title| !title.is_empty());
    }

    /// The state of the session that the runtime knows as `scope`.
    pub fn of(scope: &Scope) -> &Self {
        scope.data().expect("every scope is a session's")
    }

    /// The workspace that it has open.
    pub fn workspace(&self) -> Option<&Workspace> {
        self.workspace.map(|position| &self.plugin.manifest.workspaces[position])
    }

    /// Fails unless its workspace allows a placement.
    pub fn check_placement(&self, placement: Placement) -> Result<()> {
        if self.workspace().is_some_and(|workspace| workspace.allowed_placements.contains(&placement)) {
            return Ok(());
        }
        let message =
            format!("`{}` is not among the `allowed_placements` of this session's workspace", placement.as_str());
        Err(Error::new(ErrorCode::PermissionDenied, message))
    }

    /// Fails unless a call may begin that is no part of a running one.
    #[inline]
    pub(crate) fn check_new_call(&self) -> Result<()> {
        self.draining.get().map_or_else(|| self.plugin.tenant.check_calls(), |ending| Err(ending.error()))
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

/// The host's colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum Theme {
    #[default]
    Light,
    Dark,
}
