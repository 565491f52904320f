//! The installations that are running in this process, kept in step with the store.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::record::{Record, State};
use crate::host::{Shared, Tenant};
use crate::plugin::{Compiled, PluginState};
use crate::store::Revision;
use crate::{Error, ErrorCode, Package, Result, blocking};

/// How often to look for changes that other processes have made.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Live {
    /// By tenant, then by id.
    plugins: Mutex<HashMap<Arc<str>, HashMap<String, Entry>>>,
    /// Makes refreshes take turns, so that an older reading never lands on a newer one.
    turn: tokio::sync::Mutex<()>,
    watching: OnceCell<()>,
}

#[derive(Clone)]
struct Entry {
    plugin: Arc<PluginState>,
    /// The plugins that its services are bound to, whether they can be called or not.
    providers: BTreeSet<String>,
}

impl Live {
    pub fn clear(&self) {
        let plugins = std::mem::take(&mut *self.plugins.lock());
        drop(plugins);
    }
}

impl Tenant {
    /// The running installation with this id, started if need be.
    pub async fn open(&self, id: &str) -> Result<Arc<PluginState>> {
        loop {
            if let Some(plugin) = self.running(id) {
                return Ok(plugin);
            }
            self.start(id).await?;
        }
    }

    fn running(&self, id: &str) -> Option<Arc<PluginState>> {
        Some(self.shared.live.plugins.lock().get(&self.id)?.get(id)?.plugin.clone())
    }

    /// Makes it live, unless it has changed while it was being compiled.
    async fn start(&self, id: &str) -> Result<()> {
        let shared = &self.shared;
        let watch = async || {
            shared
                .store
                .latest_revision()
                .await
                .map(|seen| drop(shared.chores.spawn(watch(Arc::downgrade(shared), seen))))
        };
        shared.live.watching.get_or_try_init(watch).await?;
        let (revision, record) = self.installed(id).await?;
        if record.state == State::Disabled {
            return Err(Error::new(ErrorCode::PermissionDenied, format!("{id} is disabled")));
        }
        let Some(bytes) = shared.store.package(&record.digest).await? else {
            let lost = Error::new(ErrorCode::RequestFailed, format!("the stored package of {id} is missing"));
            return if self.record(id).await?.0 == revision { Err(lost) } else { Ok(()) };
        };
        let compiled = Compiled::of(shared, &blocking(move || Package::from_archive(&bytes)).await?).await?;
        let owner = record.identity.owner();
        let plugin = PluginState::new(self.clone(), compiled, Default::default(), &owner, Some(record.identity))?;
        let _turn = shared.live.turn.lock().await;
        if self.running(id).is_none() {
            self.settle(id, plugin).await?;
        }
        Ok(())
    }

    /// Applies a change of `id` to it, and to the plugins that use its services.
    pub(super) async fn refresh_around(&self, id: &str) -> Result<()> {
        let live = &self.shared.live;
        let _turn = live.turn.lock().await;
        let concerned: Vec<_> = (live.plugins.lock().get(&self.id).into_iter().flatten())
            .filter(|(own, entry)| *own == id || entry.providers.contains(id))
            .map(|(own, entry)| (own.clone(), entry.plugin.clone()))
            .collect();
        for (id, plugin) in concerned {
            self.settle(&id, plugin).await?;
        }
        Ok(())
    }

    /// Gives `plugin` its stored access and lists it as live, or else expires it.
    async fn settle(&self, id: &str, plugin: Arc<PluginState>) -> Result<()> {
        let plugins = &self.shared.live.plugins;
        let is_current = |record: &Record| Some(&record.identity) == plugin.identity.as_ref();
        let record = self.record(id).await?.1;
        let is_disabled = record.as_ref().is_some_and(|record| record.state == State::Disabled);
        let Some(record) = record.filter(is_current) else {
            plugin.is_disabled.store(is_disabled, Ordering::Relaxed);
            plugins.lock().get_mut(&self.id).map(|tenant| tenant.remove(id));
            plugin.sessions.expire();
            return Ok(());
        };
        let providers = record.access.providers.values().map(|provider| provider.plugin.clone()).collect();
        let access = self.in_reach(record.access).await?;
        if std::mem::replace(&mut *plugin.access.write(), access.clone()) != access {
            plugin.sessions.announce_context();
        }
        plugins.lock().entry(self.id.clone()).or_default().insert(id.into(), Entry { plugin, providers });
        Ok(())
    }
}

async fn watch(host: Weak<Shared>, mut seen: Revision) {
    loop {
        tokio::time::sleep(WATCH_INTERVAL).await;
        let Some(shared) = host.upgrade() else { return };
        if let Err(cause) = catch_up(shared, &mut seen).await {
            tracing::warn!("cannot look for changed grants: {cause}");
        }
    }
}

async fn catch_up(shared: Arc<Shared>, seen: &mut Revision) -> Result<()> {
    for (revision, tenant, id) in shared.store.changes_after(*seen).await? {
        Tenant { shared: shared.clone(), id: tenant.into() }.refresh_around(&id).await?;
        *seen = revision;
    }
    Ok(())
}
