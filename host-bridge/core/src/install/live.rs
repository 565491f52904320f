//! Starting installations, and keeping the running ones in step with the store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use witcell_runtime::{Error, ErrorCode, Result, blocking};

use super::record::{Record, State};
use crate::error::invalid_package;
use crate::ids::PluginId;
use crate::package::Package;
use crate::state::compiled::Compiled;
use crate::state::host::Tenant;
use crate::state::live::{LiveEntry, Successor};
use crate::state::plugin::PluginState;

/// What the store gets to answer in, however short a call's time-out is.
const LEAST_STORE_TIME: Duration = Duration::from_millis(500);
const MEND: &str = "an upgrade to the same package mends it";

impl Tenant {
    /// The running installation with this id, started if need be.
    pub async fn open(&self, id: &PluginId) -> Result<Arc<PluginState>> {
        loop {
            let mut running = self.running(id);
            if let Some((_, Some(Successor { expected_by, loading }))) = &mut running {
                // Either way, whichever version is live then serves.
                let _ = Box::pin(tokio::time::timeout(
                    expected_by.saturating_duration_since(Instant::now()),
                    loading.changed(),
                ))
                .await;
                running = self.running(id);
            }
            if let Some((plugin, _)) = running {
                return Ok(plugin);
            }
            // Boxed, so that a caller's future stays small and within the compiler's limit on nesting.
            Box::pin(self.start(id)).await?;
        }
    }

    /// The same for a call with this `timeout`. Compiling may take longer than that, but a store that is silent may not.
    pub(crate) async fn open_within(&self, id: &PluginId, timeout: Option<Duration>) -> Result<Arc<PluginState>> {
        let store_is_silent = async {
            let timeout = timeout?.max(LEAST_STORE_TIME);
            tokio::time::timeout(timeout, self.record(id)).await.err()?;
            let message = format!("the database is not available: it gave no answer within {timeout:?}");
            Some(Error::new(ErrorCode::RequestFailed, message).retryable())
        };
        tokio::select! {
            biased;
            plugin = self.open(id) => plugin,
            Some(error) = store_is_silent => Err(error),
        }
    }

    pub(super) fn running(&self, id: &PluginId) -> Option<(Arc<PluginState>, Option<Successor>)> {
        let plugins = self.host.live.plugins.lock();
        plugins.get(&self.id)?.get(id).map(|entry| (entry.plugin.clone(), entry.successor.clone()))
    }

    fn is_up_to_date(&self, id: &PluginId) -> bool {
        matches!(self.running(id), Some((_, None)))
    }

    /// Makes it live, unless it has changed while it was being compiled.
    pub(super) async fn start(&self, id: &PluginId) -> Result<()> {
        let host = &self.host;
        host.start_watching().await?;
        let (revision, record) = self.installed(id).await?;
        if record.state == State::Disabled {
            return Err(Error::new(ErrorCode::PermissionDenied, format!("{id} is disabled")));
        }
        self.before_load().await?;
        let state = self.shared();
        let _loading = state.loading.lock().await;
        if self.is_up_to_date(id) {
            return Ok(());
        }
        let compiled = match self.compiled(id, &record.digest).await? {
            Some(compiled) => compiled,
            None if self.record(id).await?.0 != revision => return Ok(()),
            None => {
                let message = format!("the stored package of {id} is missing");
                return Err(Error::new(ErrorCode::RequestFailed, message).advise(MEND));
            }
        };
        let (owner, installed) = (record.identity.owner(), (record.identity, record.digest));
        let plugin = PluginState::new(self.clone(), compiled, Default::default(), &owner, Some(installed))?;
        let _turn = host.live.turn.lock().await;
        if !self.is_up_to_date(id)
            && let Some(mut record) = self.record(id).await?.1.filter(|record| plugin.is_from(record))
        {
            self.decrypt_secrets(id, &mut record)?;
            self.settle(id, plugin, record).await?;
        }
        Ok(())
    }

    /// `None` if the store has no such package.
    pub(super) async fn compiled(&self, id: &PluginId, digest: &str) -> Result<Option<Compiled>> {
        if let Some(compiled) = Compiled::recall(self, digest).await {
            return Ok(Some(compiled));
        }
        let Some(package) = self.stored_package(id, digest).await? else { return Ok(None) };
        Compiled::of_installed(self, &package).await.map(Some)
    }

    pub(super) async fn stored_package(&self, id: &PluginId, digest: &str) -> Result<Option<Package>> {
        let host = &self.host;
        let Some(bytes) = host.store.package(digest).await? else { return Ok(None) };
        // Whoever can write to a bucket must not thereby get to run code under a plugin's grants.
        let expected = host.store.cluster().map(|_| digest.to_owned());
        let read = blocking(move || {
            Package::from_archive(&bytes)
                .map(|package| expected.is_none_or(|it| it == package.digest()).then_some(package))
        });
        let package =
            read.await.and_then(|it| it.ok_or_else(|| invalid_package("it is not the one that was installed")));
        package.map(Some).map_err(|cause| cause.about(format_args!("the stored package of {id}")).advise(MEND))
    }

    /// Applies a change of `id` to it, and to the plugins that use its services.
    pub(super) async fn refresh_around(&self, id: &PluginId) -> Result<()> {
        let live = &self.host.live;
        let _turn = live.turn.lock().await;
        let concerned: Vec<_> = (live.plugins.lock().get(&self.id).into_iter().flatten())
            .filter(|(own, entry)| *own == id || entry.providers.contains(&**id))
            .map(|(own, entry)| (own.clone(), entry.plugin.clone()))
            .collect();
        for (id, plugin) in concerned {
            match self.record(&id).await?.1 {
                Some(mut record) if plugin.is_from(&record) => match self.decrypt_secrets(&id, &mut record) {
                    Ok(()) => self.settle(&id, plugin, record).await?,
                    // Its next call gets the error. Other plugins must still hear of their changes.
                    Err(_) => {
                        self.unlist(&id, &plugin);
                        plugin.make_way(plugin.digest.as_deref());
                    }
                },
                record => self.supersede(&id, plugin, record.as_ref()),
            }
        }
        self.stop_replaced(id).await?;
        if let Some(state) = self.host.tenants.lock().get(&self.id) {
            state.changes.send_replace(());
        }
        Ok(())
    }

    /// Gives `plugin` its stored access, and lists it as live.
    async fn settle(&self, id: &PluginId, plugin: Arc<PluginState>, record: Record) -> Result<()> {
        let providers = record.access.providers.values().map(|provider| provider.plugin.clone()).collect();
        let access = self.in_reach(record.access).await?;
        if std::mem::replace(&mut *plugin.access.write(), access.clone()) != access {
            plugin.sessions.announce_context();
        }
        let entry = LiveEntry { plugin: plugin.clone(), successor: None, providers };
        let before = self.host.live.plugins.lock().entry(self.id.clone()).or_default().insert(id.clone(), entry);
        if let Some(before) = before.filter(|before| !Arc::ptr_eq(&before.plugin, &plugin)) {
            before.plugin.make_way(plugin.digest.as_deref());
            // It may have lost something in a change that has not been heard of yet.
            self.stop_replaced(id).await?;
        }
        Ok(())
    }
}

impl PluginState {
    fn is_from(&self, record: &Record) -> bool {
        Some(&record.identity) == self.identity.as_ref()
    }
}
