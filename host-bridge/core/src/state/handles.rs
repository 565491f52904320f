//! Who holds the handles to a plugin's exported resources, and when those are dropped.

use std::sync::Arc;
use std::time::Duration;

use witcell_runtime::Handles;

use crate::state::plugin::PluginState;
use crate::state::session::{Context, Setup};

/// A handle that a plugin's short sessions share is dropped once no call has used it for this long.
const SHARED_IDLE_TIME: Duration = Duration::from_secs(600);

/// Handles that last for as long as somebody has this.
pub(crate) struct HandleOwner {
    pub handles: Arc<Handles>,
    pub plugin: Arc<PluginState>,
}

impl HandleOwner {
    /// `None` for a plugin that exports no resources.
    pub fn new(plugin: &Arc<PluginState>) -> Option<Self> {
        plugin.has_resources().then(|| Self { handles: Arc::default(), plugin: plugin.clone() })
    }
}

impl Drop for HandleOwner {
    fn drop(&mut self) {
        if self.handles.is_used() {
            self.plugin.host().spawn(drop_handles(self.plugin.clone(), self.handles.clone(), Duration::ZERO));
        }
    }
}

/// The destructors run in a session of their own, since a closed one may use no import.
async fn drop_handles(plugin: Arc<PluginState>, handles: Arc<Handles>, unused_for: Duration) {
    let ctx = Context::open(plugin, Setup { handles: Some(handles), ..Setup::default() });
    for worker in ctx.plugin.workers.iter().filter(|worker| worker.component.has_resources()) {
        worker.runner.drop_handles(&ctx.scope, worker.limits(), unused_for).await;
    }
}

impl PluginState {
    fn has_resources(&self) -> bool {
        self.workers.iter().any(|worker| worker.component.has_resources())
    }

    /// The handles of all its sessions that were opened to share them.
    pub(crate) fn shared_handles(self: &Arc<Self>) -> Option<Arc<Handles>> {
        let make = || {
            let (handles, plugin) = (Arc::<Handles>::default(), Arc::downgrade(self));
            let own = Arc::downgrade(&handles);
            self.host().spawn(async move {
                loop {
                    tokio::time::sleep(SHARED_IDLE_TIME / 10).await;
                    let Some((plugin, handles)) = plugin.upgrade().zip(own.upgrade()) else { return };
                    drop_handles(plugin, handles, SHARED_IDLE_TIME).await;
                }
            });
            handles
        };
        self.has_resources().then(|| self.shared_handles.get_or_init(make).clone())
    }
}

impl Context {
    /// The handles that this session has from the services of `provider`, each call of which has a session of its own.
    pub(crate) fn handles_in(&self, provider: &Arc<PluginState>) -> Option<Arc<Handles>> {
        let mut owners = self.handle_owners.lock();
        if let Some(owner) = owners.iter().find(|owner| Arc::ptr_eq(&owner.plugin, provider)) {
            return Some(owner.handles.clone());
        }
        let owner = HandleOwner::new(provider)?;
        Some(owners.push_mut(owner).handles.clone())
    }
}
