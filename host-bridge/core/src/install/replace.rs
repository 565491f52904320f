//! What becomes of a running version when its installation changes.
//!
//! After an upgrade it serves until the new version is loaded, and its calls then finish on it. Any change that takes
//! something away from it ends them at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use witcell_runtime::{ErrorCode, Result};

use super::record::{Record, State};
use crate::ids::PluginId;
use crate::state::ending::Ending;
use crate::state::host::Tenant;
use crate::state::live::Successor;
use crate::state::plugin::PluginState;

/// Compiled code that is cached loads within this, so the first call after an upgrade usually gets the new version.
const LOAD_TIME: Duration = Duration::from_secs(1);

impl PluginState {
    /// Why its calls must end now that the store has `record`, if they must.
    fn cause_to_stop(&self, record: Option<&Record>) -> Option<Ending> {
        let lineage = self.identity.as_ref().map(|identity| &identity.lineage);
        let Some(record) = record.filter(|record| Some(&record.identity.lineage) == lineage) else {
            return Some(Ending::Uninstalled);
        };
        let is_held = |grant| self.host().grant_rules().all(|rules| rules.is_held_by_calls(grant));
        match record.state {
            State::Uninstalled => Some(Ending::Uninstalled),
            State::Disabled => Some(Ending::Disabled),
            State::Enabled => {
                let grants = self.access.read().grants.clone();
                let is_upgrade = self.digest.as_ref() != Some(&record.digest);
                let has_lost = grants.difference(&record.access.grants).any(|grant| !is_upgrade || is_held(grant));
                has_lost.then_some(if is_upgrade && !self.sessions.has_expired() {
                    Ending::Upgraded
                } else {
                    Ending::Revoked
                })
            }
        }
    }

    /// Lets its calls finish. `digest` is that of the version which takes its place.
    pub(super) fn make_way(self: &Arc<Self>, digest: Option<&str>) {
        self.host().live.replaced.lock().push(Arc::downgrade(self));
        self.sessions.drain(if self.digest.as_deref() == digest { Ending::Changed } else { Ending::Upgraded });
        self.announce_expiry();
    }

    fn expire(&self, ending: Ending) {
        self.sessions.expire(ending);
        self.announce_expiry();
    }

    fn announce_expiry(&self) {
        self.host().capabilities.iter().for_each(|capability| capability.plugin_expired(self));
    }
}

impl Tenant {
    /// Acts on a `record` that is not the one which the live `plugin` was started from.
    pub(super) fn supersede(&self, id: &PluginId, plugin: Arc<PluginState>, record: Option<&Record>) {
        if let Some(ending) = plugin.cause_to_stop(record) {
            self.unlist(id, &plugin);
            return plugin.expire(ending);
        }
        let (loaded, loading) = watch::channel(());
        match self.host.live.plugins.lock().get_mut(&self.id).and_then(|own| own.get_mut(id)) {
            Some(entry) => entry.successor = Some(Successor { expected_by: Instant::now() + LOAD_TIME, loading }),
            None => return plugin.make_way(None),
        }
        let (tenant, id) = (self.clone(), id.clone());
        self.host.spawn(async move {
            tenant.load_successor(&id, plugin).await;
            drop(loaded);
        });
    }

    async fn load_successor(&self, id: &PluginId, old: Arc<PluginState>) {
        while self.running(id).is_some_and(|(plugin, _)| Arc::ptr_eq(&plugin, &old)) {
            let Err(cause) = Box::pin(self.start(id)).await else { continue };
            if cause.code() == ErrorCode::PackageInvalid {
                let (tenant, version) = (&*self.id, &old.manifest.version);
                return tracing::warn!(
                    tenant,
                    "{id} stays at {version} here, since its upgrade cannot be loaded: {cause}"
                );
            }
            // The cause may pass, or be the room that the old version takes. The next call tries again.
            let _turn = self.host.live.turn.lock().await;
            if self.unlist(id, &old) {
                old.make_way(None);
            }
        }
    }

    /// Returns whether it was the live one.
    pub(super) fn unlist(&self, id: &PluginId, plugin: &Arc<PluginState>) -> bool {
        let mut plugins = self.host.live.plugins.lock();
        let own = plugins.get_mut(&self.id).filter(|own| own.get(id).is_some_and(|it| Arc::ptr_eq(&it.plugin, plugin)));
        own.and_then(|own| own.remove(id)).is_some()
    }

    /// Ends the calls of the replaced versions of `id` from which something has been taken since.
    pub(super) async fn stop_replaced(&self, id: &PluginId) -> Result<()> {
        let mut replaced = self.host.live.replaced();
        replaced.retain(|plugin| plugin.tenant.id == self.id && plugin.manifest.id == **id);
        if !replaced.is_empty() {
            let record = self.record(id).await?.1;
            for plugin in replaced {
                plugin.cause_to_stop(record.as_ref()).into_iter().for_each(|ending| plugin.expire(ending));
            }
        }
        Ok(())
    }

    /// Waits until no other version of `id` is being loaded.
    pub(super) async fn await_successor(&self, id: &PluginId) {
        if let Some(mut successor) = self.running(id).and_then(|(_, successor)| successor) {
            // Nothing is ever sent.
            let _ = successor.loading.changed().await;
        }
    }
}
